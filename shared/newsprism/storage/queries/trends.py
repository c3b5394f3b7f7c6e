"""Trends and share of voice: the matches of several queries over time."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import pairwise
from operator import itemgetter
from statistics import median

from msgspec import Struct, field
from sqlalchemy import select

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import InvalidInput
from newsprism.storage.copies import INDEPENDENT_PUBLISHER
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.entities import EntityCount, rank_co_mentions
from newsprism.storage.queries.filter import EMPTY_FILTER, MAX_QUERIES, Filter
from newsprism.storage.queries.monitoring import get_previous_start, is_comparable
from newsprism.storage.queries.periods import (
    get_day_range,
    get_default_period_end,
    subtract_clamped,
)
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.search import explain_query
from newsprism.storage.queries.sql import build_in_condition
from newsprism.storage.queries.steps import STEP_DAYS, StepRange, list_steps
from newsprism.storage.queries.steps import Step as Step
from newsprism.storage.queries.text_extents import PartialTexts
from newsprism.storage.queries.tones import ToneCounts, count_tones_by_interval, read_article_tones
from newsprism.storage.queries.views import Count
from newsprism.storage.queries.volumes import get_time_range
from newsprism.storage.schema import articles, stories
from newsprism.storage.statements import AnyRow
from newsprism.text.query.parser import parse_query

MAX_LEADING_STEPS = 366  # without `since`, unless a query has earlier matches
TOP_COUNT = 5  # stories, sources, countries and languages
MAX_PEAKS = 3
MIN_PEAK_RATIO = 2  # to the median step, for every peak but the highest


class StoryCount(Struct):
    id: str
    name: str
    articles: int


class TrendPoint(Struct):
    """One day, week or month of one query."""

    start: date
    articles: int
    sources: int  # independent sources
    share: float = 0.0  # fraction of all queries' articles in this step
    partial: bool = False  # True if part of the step is outside the period or the monitored time
    tone: ToneCounts = field(default_factory=ToneCounts)


class Peak(Struct):
    start: date
    articles: int  # of the whole step
    story: StoryCount  # the story with the most of these articles


class Series(Struct):
    """The matches of one query."""

    query: str
    read_as: str
    spellings: dict[str, list[str]]
    complete: bool
    articles: int
    sources: int
    share: float
    previous_articles: int  # from `Trends.previous_since` to `Trends.since`
    change: float | None  # 0.5 means +50%; None if `previous_articles` is 0 or not comparable
    points: list[TrendPoint]
    peaks: list[Peak]
    top_stories: list[StoryCount]
    top_sources: list[Count]
    top_countries: list[Count]
    top_languages: list[Count]
    unknown: dict[str, int]  # The articles without a "source", a "country" or a "language".
    partial_texts: PartialTexts  # among `articles`
    tone: ToneCounts  # towards the query's names; an article that tags none has no tone
    co_mentions: list[EntityCount]


class Trends(Struct):
    by: Step
    timezone: str
    since: datetime
    until: datetime
    series: list[Series]
    previous_since: datetime  # the start of the preceding period
    comparable: bool  # True if both periods were monitored


def compute_trends(
    reader: Reader,
    queries: Sequence[str],
    filter: Filter = EMPTY_FILTER,
    by: Step = "day",
    zone: tzinfo = UTC,
) -> Trends:
    """Count each of `queries` among the articles of `filter`. Weeks start on Monday in `zone`.

    An article that matches two queries counts for both, so the shares sum to one.
    """
    if by not in STEP_DAYS:
        raise InvalidInput(f"by must be day, week or month, not {by!r}")
    queries = list(dict.fromkeys(parse_query(query).text for query in queries))
    if not 1 <= len(queries) <= MAX_QUERIES:
        raise InvalidInput(f"a trend needs 1 to {MAX_QUERIES} queries, not {len(queries)}")
    until = _get_period_end(reader, filter)
    filters = [replace(filter, queries=(query, *filter.queries), until=until) for query in queries]
    matches = [_read_matches(reader, query_filter) for query_filter in filters]
    since = filter.since or _get_period_start(reader, matches, until, by, zone)
    steps = list_steps(reader, since, until, by, zone)
    previous_since = get_previous_start(since, until, zone)
    comparable = is_comparable(reader, previous_since, since, until)
    all_series = []
    for query_filter, rows in zip(filters, matches, strict=True):
        series = _compute_series(reader, query_filter, rows, steps)
        if filter.since:
            previous = replace(query_filter, since=previous_since, until=since)
            series.previous_articles = count_articles(reader, previous)
        if comparable and series.previous_articles:
            series.change = round(series.articles / series.previous_articles - 1, 4)
        all_series.append(series)
    _set_shares(all_series)
    for points in zip(*(series.points for series in all_series), strict=True):
        _set_shares(points)
    return Trends(by, str(zone), since, until, all_series, previous_since, comparable)


def _get_period_end(reader: Reader, filter: Filter) -> datetime:
    if filter.since and filter.until and filter.since >= filter.until:
        raise InvalidInput("since must be before until")
    until = filter.until or get_default_period_end(reader, filter.up_to_number)
    return max(until, filter.since + timedelta(seconds=1)) if filter.since else until


def _get_period_start(
    reader: Reader, matches: Iterable[list[AnyRow]], until: datetime, by: Step, zone: tzinfo
) -> datetime:
    """Return the midnight before the stored articles. Of old articles, only `matches` count."""
    min_since = subtract_clamped(until, timedelta(MAX_LEADING_STEPS * STEP_DAYS[by]))
    time_range = get_time_range(reader, Filter(since=min_since, until=until))
    times = [time_range[0] if time_range else until - timedelta(seconds=1)]
    times += [timestamp_to_datetime(rows[0].time) for rows in matches if rows]
    return get_day_range(min(times).astimezone(zone).date(), None, zone)[0]


def _read_matches(reader: Reader, filter: Filter) -> list[AnyRow]:
    """Return the rows in time order. Each SQL grouping would evaluate the query again."""
    statement = select(
        INDEPENDENT_PUBLISHER,
        *articles.c["time", "story", "source", "country", "language", "text_extent"],
    ).where(reader.build_condition(filter))
    return sorted(reader.connection.execute(statement).all(), key=itemgetter(1))


def _compute_series(
    reader: Reader, filter: Filter, rows: list[AnyRow], steps: list[StepRange]
) -> Series:
    """Aggregate the `rows` of the first query of `filter`, without a share or a comparison."""
    publishers, times, story_ids, sources, countries, languages, extents = (
        zip(*rows, strict=True) if rows else [()] * 7
    )
    offsets = [0, *(bisect_left(times, step.until) for step in steps)]
    slices = [slice(start, end) for start, end in pairwise(offsets)]
    points = [
        TrendPoint(
            step.start, len(times[part]), len(set(publishers[part]) - {None}), partial=step.partial
        )
        for step, part in zip(steps, slices, strict=True)
    ]
    tones = read_article_tones(reader, filter).values()
    edges = [-math.inf, *(step.until for step in steps)]
    for point, tone in zip(points, count_tones_by_interval(tones, edges), strict=True):
        point.tone = tone
    counts = [point.articles for point in points]
    peaks = [
        Peak(steps[index].start, counts[index], _rank_stories(reader, story_ids[slices[index]])[0])
        for index in find_peaks(counts)
    ]
    explanation = explain_query(reader, reader.parse_query(filter.queries[0]), filter)
    return Series(
        query=filter.queries[0],
        read_as=explanation.read_as,
        spellings=explanation.spellings,
        complete=explanation.complete,
        articles=len(rows),
        sources=len(set(publishers) - {None}),
        share=0.0,
        previous_articles=0,
        change=None,
        points=points,
        peaks=peaks,
        top_stories=_rank_stories(reader, story_ids),
        top_sources=_rank_values(sources),
        top_countries=_rank_values(countries),
        top_languages=_rank_values(languages),
        unknown={
            facet: sum(not value for value in values)
            for facet, values in (
                ("source", sources),
                ("country", countries),
                ("language", languages),
            )
        },
        partial_texts=PartialTexts.from_extents(extents),
        tone=ToneCounts.from_labels(tone.label for tone in tones),
        co_mentions=rank_co_mentions(reader, filter, TOP_COUNT),
    )


def find_peaks(counts: list[int]) -> list[int]:
    """Return the indexes of the highest local maxima, in descending order of count."""
    padded, min_count = [0, *counts, 0], max(MIN_PEAK_RATIO * median(counts), 2)
    maxima = [
        index for index, count in enumerate(counts) if padded[index] < count >= padded[index + 2]
    ]
    maxima.sort(key=lambda index: -counts[index])
    return maxima[:1] + [index for index in maxima[1:MAX_PEAKS] if counts[index] >= min_count]


def _rank_stories(reader: Reader, ids: Iterable[str]) -> list[StoryCount]:
    counts = _rank_values(ids)
    has_id = build_in_condition(reader.connection, stories.c.id, [count.value for count in counts])
    query = select(stories.c.id, stories.c.name).where(has_id)
    names = {row.id: row.name for row in reader.connection.execute(query)}
    return [StoryCount(count.value, names[count.value], count.articles) for count in counts]


def _rank_values(values: Iterable[str | None]) -> list[Count]:
    return [Count(*pair) for pair in Counter(filter(None, values)).most_common(TOP_COUNT)]


def _set_shares(items: Sequence[Series | TrendPoint]) -> None:
    total = sum(item.articles for item in items)
    for item in items:
        item.share = round(item.articles / total, 4) if total else 0.0
