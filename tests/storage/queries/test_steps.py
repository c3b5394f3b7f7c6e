"""The steps of a trend, and comparisons with the preceding period."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import update

from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.monitoring import get_previous_start
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.trends import compute_trends
from newsprism.storage.schema import article_texts
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.digests import compile_digest
from newsprism.usecases.search import compare_queries
from newsprism.usecases.selection import Selection


def create_rows(start, count, **interval):
    times = [
        datetime.fromisoformat(start) + index * timedelta(**interval) for index in range(count)
    ]
    return [{"title": f"Tesla report {time}", "published_at": time.isoformat()} for time in times]


@pytest.fixture(scope="module")
def reader(shared_state, add_articles):
    """Yield a reader of an article in 2022, and four a day from 1 February to 12 March 2026."""
    rows = create_rows("2026-02-01T00:30Z", 159, hours=6)
    add_articles(shared_state, create_rows("2022-01-05T10:00Z", 1, hours=1) + rows)
    with open_reader(shared_state) as reader:
        yield reader


def test_the_first_and_last_step_of_a_rolling_period_are_partial(reader):
    (series,) = compare_queries(reader, ["Tesla"], Selection(days=7), UTC).series
    assert [point.partial for point in series.points] == [True, *[False] * 6, True]
    assert [point.articles for point in series.points] == [1, *[4] * 6, 3]


def test_a_month_that_outlasts_the_stored_news_is_partial(reader):
    period = Filter.parse(since="2026-02-01", until="2026-04-01")
    (series,) = compute_trends(reader, ["Tesla"], period, "month").series
    assert [(point.start, point.articles, point.partial) for point in series.points] == [
        (date(2026, 2, 1), 112, False),
        (date(2026, 3, 1), 47, True),
    ]


@pytest.mark.parametrize("by", ["day", "week", "month"])
def test_all_time_has_the_same_total_for_every_step(reader, by):
    (series,) = compute_trends(reader, ["Tesla"], by=by, zone=ZoneInfo("Asia/Seoul")).series
    assert series.articles == sum(point.articles for point in series.points)
    assert series.articles == count_articles(reader) == 160


@pytest.mark.parametrize(
    ("since", "until", "previous_count"),
    [
        ("2026-02-01", "2026-02-02", None),
        ("2026-02-02", "2026-02-03", 4),
        ("2026-02-06", "2026-03-08", None),
        ("2026-02-15", "2026-03-01", 56),
    ],
)
def test_only_monitored_periods_are_compared(reader, since, until, previous_count):
    selection = Selection.parse(since=since, until=until)
    trends = compare_queries(reader, ["Tesla"], selection, UTC)
    (chapter,) = compile_digest(reader, Subjects(queries=("Tesla",)), selection).chapters
    assert chapter.articles_before == previous_count
    assert trends.comparable == (previous_count is not None)
    assert trends.series[0].change == (0 if previous_count else None)


def test_an_unfinished_day_and_a_feed_backlog_are_not_compared(state, add_articles):
    add_articles(state, create_rows("2026-03-01T00:00Z", 300, minutes=13))

    def is_day_comparable(day):
        period = Filter.parse(since=date(2026, 3, day), until=date(2026, 3, day + 1))
        with open_reader(state) as reader:
            return compute_trends(reader, ["Tesla"], period).comparable

    assert (is_day_comparable(2), is_day_comparable(3)) == (True, False)
    first_poll = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
    with state.database.write() as connection:
        connection.execute(update(article_texts).values(from_feed=True, received_at=first_poll))
    assert not is_day_comparable(2)


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        ("2026-02-01", "2026-03-01", "2026-01-01"),
        ("2026-01-01", "2026-04-01", "2025-10-01"),
        ("2026-03-30", "2026-04-06", "2026-03-23"),
        ("2026-03-10T06:00", "2026-03-10T09:00", "2026-03-10T03:00"),
    ],
)
def test_the_preceding_period_follows_the_local_calendar(since, until, expected):
    zone = ZoneInfo("Europe/Paris")
    period = Filter.parse(since=since, until=until, zone=zone)
    start = get_previous_start(period.since, period.until, zone)
    assert start == Filter.parse(since=expected, zone=zone).since
