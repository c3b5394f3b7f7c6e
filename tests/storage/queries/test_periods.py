"""The latest article time, periods and trends."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from newsprism.errors import BadRecord
from newsprism.storage.queries.articles import count_articles, list_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.periods import (
    get_day_range,
    get_latest_article_time,
    restrict_to_last_days,
)
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.trends import compute_trends
from newsprism.storage.queries.views import Count
from newsprism.text.query.excerpts import create_excerpt


def create_row(title, published_at=None, source=None, **fields):
    id = f"{title} {published_at} {source}"
    return {"id": id, "title": title, "published_at": published_at, "source": source, **fields}


def test_latest_article_time_ignores_undated_and_future_articles(state, add_articles):
    add_articles(
        state, [create_row(f"Old {day}", f"2014-03-{day}T10:00:00Z") for day in (10, 11, 12)]
    )
    add_articles(state, [create_row("Undated"), create_row("Tonight", "2026-09-21T23:00:00Z")])
    with open_reader(state) as reader:
        assert get_latest_article_time(reader) == datetime(2014, 3, 12, 10, tzinfo=UTC)
        assert count_articles(reader, restrict_to_last_days(reader, Filter(), 1.5)) == 2
    add_articles(state, [create_row(f"A feed without dates {number}") for number in range(5)])
    with open_reader(state) as reader:
        assert get_latest_article_time(reader).date() == date(2026, 9, 21)


def test_articles_of_one_date_are_paged_once_each(state, add_articles):
    add_articles(state, [create_row(f"Report {number}", "2014-03-10") for number in range(50)])
    with open_reader(state) as reader:
        pages = [list_articles(reader, skip=skip, limit=7) for skip in range(0, 50, 7)]
    assert [view.number for page in pages for view in page.items] == list(range(50, 0, -1))


def test_day_range_follows_daylight_saving_time():
    since, until = get_day_range(date(2026, 3, 29), None, ZoneInfo("Europe/Paris"))
    assert (since, until - since) == (datetime(2026, 3, 28, 23, tzinfo=UTC), timedelta(hours=23))


def test_an_excerpt_goes_past_a_dateline_in_text_without_spaces():
    text = create_excerpt("新华社北京电 " + "国务院今天发布了新的经济政策" * 40)
    assert 250 < len(text) <= 280 and text.endswith("…")


@pytest.fixture(scope="module")
def trend_reader(shared_state, add_articles):
    rows = [
        create_row("Markets open", "2026-02-28T02:00:00Z", "Wire"),
        create_row("Tesla opens a plant", "2026-03-01T12:00:00Z", "Wire"),
        create_row("Tesla hires", "2026-03-02T12:00:00Z", "Wire"),
        create_row(
            "Tesla recalls cars", "2026-03-03T23:30:00Z", "Wire", story="recall", country="US"
        ),
        create_row(
            "Tesla recalls cars", "2026-03-04T08:00:00Z", "Echo", story="recall", copy_of="x"
        ),
        create_row(
            "Тесла отзывает", "2026-03-04T09:00:00Z", "Газета", story="recall", language="ru"
        ),
        create_row("Ford and Tesla cut prices", "2026-03-05T09:00:00Z", "Wire", country="US"),
    ]
    add_articles(shared_state, rows)
    with open_reader(shared_state) as reader:
        yield reader


def test_a_trend_has_counts_shares_change_and_the_story_behind_its_peak(trend_reader):
    zone = ZoneInfo("Europe/Paris")
    since, until = get_day_range(date(2026, 3, 3), date(2026, 3, 5), zone)
    trends = compute_trends(
        trend_reader, ["Tesla", "Ford", "Kia"], Filter(since=since, until=until), "day", zone
    )
    tesla, ford, kia = trends.series
    assert [
        (point.start.day, point.articles, point.sources, point.share) for point in tesla.points
    ] == [
        (3, 0, 0, 0),
        (4, 3, 2, 1),
        (5, 1, 1, 0.5),
    ]
    assert (tesla.articles, tesla.sources, tesla.share, tesla.change) == (4, 2, 0.8, 1)
    assert [(peak.start.day, peak.story.id) for peak in tesla.peaks] == [(4, "recall")]
    assert (tesla.top_sources[0], tesla.top_countries) == (Count("Wire", 2), [Count("US", 2)])
    assert tesla.top_languages == [Count("en", 3), Count("ru", 1)]
    assert (ford.share, ford.change, kia.articles, kia.peaks) == (0.2, None, 0, [])


def test_weeks_start_on_monday_and_cover_all_the_news_by_default(trend_reader):
    (tesla,) = compute_trends(trend_reader, ["Tesla"], by="week").series
    assert [(point.start, point.articles) for point in tesla.points] == [
        (date(2026, 2, 23), 1),
        (date(2026, 3, 2), 5),
    ]


@pytest.mark.parametrize(
    ("period", "message"),
    [
        ({"since": "0001-01-01"}, "at most 40,000 days"),
        ({"since": "2026-01-02", "until": "2026-01-01"}, "before"),
    ],
)
def test_invalid_period_is_rejected(trend_reader, period, message):
    with pytest.raises(BadRecord, match=message):
        compute_trends(trend_reader, ["Tesla"], Filter.parse(**period))
