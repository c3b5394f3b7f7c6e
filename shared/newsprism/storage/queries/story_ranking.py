"""Ranking and counting of a filter's stories, without grouping all of its articles."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import ColumnElement, distinct, exists, func, select, true

from newsprism.storage.copies import INDEPENDENT_PUBLISHER
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader, is_period_filter
from newsprism.storage.queries.sql import (
    Condition,
    build_in_condition,
    datetime_to_timestamp,
    disable_index,
)
from newsprism.storage.schema import articles, stories
from newsprism.storage.statements import AnyRow, AnySelect

MAX_CANDIDATES = 10_000  # The threshold algorithm falls back to a full ranking beyond this.
MAX_SHORT_PERIOD = timedelta(days=2)  # Its articles are fewer than the stories of all time.
MIN_BROAD_MATCHES = 20_000  # Fewer matching articles are simply grouped by story.

INDEPENDENT_SOURCES = func.count(distinct(INDEPENDENT_PUBLISHER))


def rank_story_ids(reader: Reader, filter: Filter, emerging: bool, limit: int) -> list[str]:
    """Return the first `limit` story ids by independent sources, then article count, then id."""
    if _is_broad_filter(reader, filter):
        ids = _rank_by_threshold(reader, filter, emerging, limit)
        if ids is not None:
            return ids
    query = _select_ranking(disable_index(reader.connection, articles.c.story), limit)
    query = query.where(reader.build_condition(filter), _build_emerged_condition(filter, emerging))
    return list(reader.connection.scalars(query))


def count_stories(reader: Reader, filter: Filter, emerging: bool) -> int:
    """Count the stories that have articles that match `filter`."""
    connection, has_emerged = reader.connection, _build_emerged_condition(filter, emerging)
    story_ids = select(disable_index(connection, articles.c.story)).distinct()
    if not is_period_filter(replace(filter, muted=True)):
        return reader.count_rows(story_ids.where(reader.build_condition(filter), has_emerged))
    # It is faster to count the whole period, and recheck the few stories with excluded articles.
    affected_ids = connection.scalars(
        story_ids.where(reader.build_excluded_condition(filter), has_emerged)
    ).all()
    is_affected = build_in_condition(connection, articles.c.story, affected_ids)
    kept_count = reader.count_rows(story_ids.where(reader.build_condition(filter, is_affected)))
    period = Filter(since=filter.since, until=filter.until)
    return _count_period_stories(reader, period, emerging) - len(affected_ids) + kept_count


def _rank_by_threshold(
    reader: Reader, filter: Filter, emerging: bool, limit: int
) -> list[str] | None:
    """Count the largest stories until no smaller one can rank (Fagin's threshold algorithm).

    A story's size bounds its source count. Return None after `MAX_CANDIDATES` stories.
    """
    by_size = select(stories.c.id).order_by(stories.c.size.desc())
    ranking: list[AnyRow] = []
    counted_ids: set[str] = set()
    candidate_limit = limit + 1
    while candidate_limit <= MAX_CANDIDATES:
        threshold = ranking[-1].sources if ranking and len(ranking) == limit else 0
        query = by_size.where(*_build_overlap_conditions(filter, emerging, threshold))
        candidates = reader.connection.scalars(query.limit(candidate_limit)).all()
        new_ids = set(candidates) - counted_ids
        within = build_in_condition(reader.connection, articles.c.story, new_ids)
        ranking += reader.connection.execute(
            _select_ranking(articles.c.story, limit).where(reader.build_condition(filter, within))
        )
        ranking = sorted(ranking, key=lambda row: (-row.sources, -row.articles, row.id))[:limit]
        if len(candidates) < candidate_limit:
            return [row.id for row in ranking]
        counted_ids |= new_ids
        candidate_limit *= 3
    return None


def _select_ranking(story: ColumnElement[str], limit: int) -> AnySelect:
    sources, count = INDEPENDENT_SOURCES.label("sources"), func.count().label("articles")
    query = select(story.label("id"), sources, count).group_by(story)
    return query.order_by(sources.desc(), count.desc(), story).limit(limit)


def _count_period_stories(reader: Reader, period: Filter, emerging: bool) -> int:
    overlapping = select(stories.c.size).where(*_build_overlap_conditions(period, emerging))
    if not (period.since and period.until):
        return reader.count_rows(overlapping)
    if not emerging and period.until - period.since <= MAX_SHORT_PERIOD:
        story_ids = select(disable_index(reader.connection, articles.c.story)).distinct()
        return reader.count_rows(story_ids.where(reader.build_condition(period)))
    # Only a story that starts before the period and ends after it may have no article in it.
    # PostgreSQL would evaluate EXISTS here by hashing the whole period.
    article_times = select(articles.c.time).where(
        articles.c.story == stories.c.id, *reader.build_bounds(period, articles)
    )
    return reader.count_rows(
        overlapping.where(
            (stories.c.first >= datetime_to_timestamp(period.since))
            | (stories.c.last < datetime_to_timestamp(period.until))
            | article_times.limit(1).scalar_subquery().is_not(None)
        )
    )


def _build_emerged_condition(filter: Filter, emerging: bool) -> Condition:
    """With `emerging`, select the articles of stories that emerged in the period of `filter`."""
    if not emerging:
        return true()
    conditions = _build_overlap_conditions(filter, emerging)
    return exists().where(stories.c.id == articles.c.story, *conditions)


def _is_broad_filter(reader: Reader, filter: Filter) -> bool:
    """Return whether `filter` is likely to keep enough of the largest stories."""
    filter = replace(filter, copies=True, muted=True)
    if is_period_filter(filter):
        return True
    if not is_period_filter(replace(filter, sections=(), languages=(), countries=())):
        return False
    matches = select(reader.select_timeline(filter)).limit(MIN_BROAD_MATCHES)
    return reader.count_rows(matches) == MIN_BROAD_MATCHES


def _build_overlap_conditions(filter: Filter, emerging: bool, min_size: int = 1) -> list[Condition]:
    conditions = [stories.c.merged_into.is_(None), stories.c.size >= max(min_size, 1)]
    conditions += [stories.c.emerged.is_not(None)] * emerging
    if filter.since:
        since = datetime_to_timestamp(filter.since)
        # `+ 0` stops PostgreSQL from choosing an index that does not cover the query.
        conditions += [stories.c.last + 0 >= since] + [stories.c.emerged >= since] * emerging
    if filter.until:
        until = datetime_to_timestamp(filter.until)
        conditions += [stories.c.first < until] + [stories.c.emerged < until] * emerging
    return conditions
