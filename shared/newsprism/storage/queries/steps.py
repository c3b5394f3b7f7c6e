"""The days, weeks or months of a trend."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import Literal, NamedTuple

from newsprism.errors import InvalidInput
from newsprism.storage.queries.monitoring import get_monitoring_start
from newsprism.storage.queries.periods import get_day_range, get_default_period_end
from newsprism.storage.queries.reader import Reader

Step = Literal["day", "week", "month"]

STEP_DAYS = {"day": 1, "week": 7, "month": 31}  # at most
MAX_STEPS = 40_000
EDGE_TOLERANCE = 3600  # seconds of a whole step before the first or after the latest article


class StepRange(NamedTuple):
    start: date
    until: float  # Unix time, exclusive
    partial: bool  # True if part of it is outside the period or the monitored time


def list_steps(
    reader: Reader, since: datetime, until: datetime, by: Step, zone: tzinfo
) -> list[StepRange]:
    """Return the steps in `zone` that overlap the period. A week starts on Monday."""
    if (until - since).days > MAX_STEPS * STEP_DAYS[by]:
        raise InvalidInput(f"a trend has at most {MAX_STEPS:,} {by}s: use a shorter period")
    try:
        first = since.astimezone(zone).date()
        last = (until - timedelta.resolution).astimezone(zone).date()
        days = list(_iter_step_starts(first, last, by))
    except OverflowError:
        raise InvalidInput("since or until is out of range") from None
    edges = [get_day_range(day, None, zone)[0].timestamp() for day in days]
    monitoring_start, end = get_monitoring_start(reader) or until, get_default_period_end(reader)
    min_time = max(since.timestamp(), monitoring_start.timestamp() - EDGE_TOLERANCE)
    max_time = until.timestamp() if until < end else end.timestamp() + EDGE_TOLERANCE
    return [
        StepRange(day, step_until, step_since < min_time or step_until > max_time)
        for day, (step_since, step_until) in zip(days, pairwise(edges), strict=False)
    ]


def get_next_step_start(start: date, by: Step) -> date:
    return _get_step_start(start + timedelta(STEP_DAYS[by]), by)


def _iter_step_starts(first: date, last: date, by: Step) -> Iterator[date]:
    """Yield the start of each step from the one of `first` to the one after `last`."""
    start = _get_step_start(first, by)
    while start <= last:
        yield start
        start = get_next_step_start(start, by)
    yield start


def _get_step_start(day: date, by: Step) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[by])
