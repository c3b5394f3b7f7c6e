"""Article counts over time."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from sqlalchemy import ColumnElement, func, select, true

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.reader import Reader, is_period_filter
from newsprism.storage.queries.sql import (
    Condition,
    build_in_condition,
    build_mapping_columns,
    datetime_to_timestamp,
)
from newsprism.storage.schema import article_topics, articles, topics
from newsprism.storage.statements import AnySelect


def compute_volume(reader: Reader, filter: Filter, edges: Sequence[float]) -> list[int]:
    """Return a histogram of the matching articles' times. `edges` are Unix times."""
    bin_edges = [math.ceil(edge) for edge in edges]
    if len(bin_edges) < 2:
        return []
    if is_period_filter(replace(reader.simplify_filter(filter), topics=filter.topics[1:])):
        time = reader.select_timeline(replace(filter, since=None, until=None)).c.time
        query = _select_range_counts(reader, filter, bin_edges, time)
    else:
        query = _select_grouped_counts(bin_edges, reader.select_timeline(filter).c.time)
    counts = [0] * (len(bin_edges) - 1)
    for start, count in reader.connection.execute(query):
        counts[bisect_right(bin_edges, start) - 1] += count
    return counts


def compute_topic_volumes(
    reader: Reader, filter: Filter, ids: Sequence[str], edges: Sequence[float]
) -> dict[str, list[int]]:
    """Return `compute_volume` for each of the current topic `ids`, from one statement."""
    bin_edges, labels = [math.ceil(edge) for edge in edges], article_topics
    counts = {id: [0] * (len(bin_edges) - 1) for id in ids}
    if len(bin_edges) < 2:
        return counts
    if is_period_filter(filter := reader.simplify_filter(filter)):
        bounds = reader.build_bounds(replace(filter, since=None, until=None), labels)
        query = _select_range_counts(
            reader, filter, bin_edges, labels.c.time, labels.c.topic == topics.c.id, *bounds
        )
        query = query.add_columns(topics.c.id).join(topics, true())
        query = query.where(build_in_condition(reader.connection, topics.c.id, ids))
    else:
        within = build_in_condition(reader.connection, labels.c.topic, ids)
        condition = reader.build_condition(filter, within & (labels.c.number == articles.c.number))
        query = _select_grouped_counts(bin_edges, labels.c.time).where(condition)
        query = query.add_columns(labels.c.topic).group_by(labels.c.topic)
    for start, count, id in reader.connection.execute(query):
        counts[id][bisect_right(bin_edges, start) - 1] += count
    return counts


def list_article_times(reader: Reader, filter: Filter, limit: int) -> list[int]:
    """Return the Unix times of the earliest `limit` matching articles."""
    time = reader.select_timeline(filter).c.time
    return list(reader.connection.scalars(select(time).order_by(time).limit(limit)))


def get_time_range(
    reader: Reader, filter: Filter = EMPTY_FILTER
) -> tuple[datetime, datetime] | None:
    """Return the times of the earliest and the latest matching article, or None."""
    time = reader.select_timeline(filter).c.time
    first = reader.connection.scalar(select(time).order_by(time).limit(1))
    last = reader.connection.scalar(select(time).order_by(time.desc()).limit(1))
    return (
        None
        if first is None or last is None
        else (timestamp_to_datetime(first), timestamp_to_datetime(last))
    )


def _select_range_counts(
    reader: Reader,
    period: Filter,
    edges: list[int],
    time: ColumnElement[int],
    *conditions: Condition,
) -> AnySelect:
    """Select each bin's start and count by one index range scan, which needs no sorting."""
    since = datetime_to_timestamp(period.since) if period.since else edges[0]
    until = datetime_to_timestamp(period.until) if period.until else edges[-1]
    bins = ((max(start, since), min(end, until)) for start, end in pairwise(edges))
    ranges = {start: end for start, end in bins if start < end}
    start, end = build_mapping_columns(reader.connection, ranges)
    count = select(func.count()).where(time >= start, time < end, *conditions)
    return select(start, count.scalar_subquery())


def _select_grouped_counts(edges: list[int], time: ColumnElement[int]) -> AnySelect:
    """Select the start and count of each non-empty interval.

    Bin widths vary at daylight saving transitions, so an interval is their greatest common divisor.
    """
    step = math.gcd(*(end - start for start, end in pairwise(edges))) or 1
    start = (time - (time - edges[0]) % step).label("start")
    return select(start, func.count()).where(time >= edges[0], time < edges[-1]).group_by("start")
