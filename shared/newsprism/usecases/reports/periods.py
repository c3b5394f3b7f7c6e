"""The period of a report, and the steps of its charts."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from typing import Literal

from msgspec import Struct

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import InvalidInput
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.monitoring import get_monitoring_start
from newsprism.storage.queries.periods import get_day_range, get_default_period_end
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.steps import (
    EDGE_TOLERANCE,
    STEP_DAYS,
    Step,
    get_next_step_start,
    list_steps,
)
from newsprism.usecases.selection import Selection

Unit = Literal["hour", Step]

DEFAULT_DAYS = 30
MAX_DAYS = 3660
MAX_STEPS = 62  # A longer period uses the next unit, up to months.
HOUR = 3600


class ReportStep(Struct):
    since: datetime
    until: datetime
    partial: bool  # True if part of it is outside the period or the monitored time.


def resolve_period(
    reader: Reader, selection: Selection, month: str | None, zone: tzinfo
) -> tuple[Filter, datetime, datetime]:
    """Return the filter of `selection` with an absolute period, and that period's bounds.

    `selection.days` counts calendar days up to the day of the latest news. Without a length, the
    period has `DEFAULT_DAYS`, or fewer if monitoring started later.
    """
    since, until = selection.filter.since, selection.filter.until
    if month:
        if selection.has_period:
            raise InvalidInput("give either month or days, since and until, not both")
        since, until = _parse_month(month, zone)
    end = until or get_default_period_end(reader)
    last_day = (end - timedelta.resolution).astimezone(zone).date()
    until = until or get_day_range(last_day, None, zone)[1]
    if since is None:
        first_day = (get_monitoring_start(reader) or end).astimezone(zone).date()
        day_count = max((last_day - first_day).days + 1, 1)
        if selection.days != 0:
            day_count = int(selection.days or min(day_count, DEFAULT_DAYS))
        first_ordinal = max(last_day.toordinal() - day_count + 1, 2)
        since = get_day_range(date.fromordinal(first_ordinal), None, zone)[0]
    if since >= until:
        raise InvalidInput("the period ends before it starts")
    if (until - since).days > MAX_DAYS:
        raise InvalidInput(f"a report covers at most {MAX_DAYS:,} days, not {(until - since).days}")
    return replace(selection.filter, since=since, until=until), since, until


def get_completed_period(unit: str, now: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return the seven days, or the calendar month, that precede the day of `now`."""
    today = now.astimezone(zone).date()
    if unit == "week":
        return get_day_range(today - timedelta(7), today - timedelta(1), zone)
    last_day = today.replace(day=1) - timedelta(1)
    return get_day_range(last_day.replace(day=1), last_day, zone)


def split_period(
    reader: Reader, since: datetime, until: datetime, zone: tzinfo
) -> tuple[Unit, list[ReportStep]]:
    """Return the smallest unit that gives at most `MAX_STEPS` steps, and those steps."""
    start, end = since.timestamp(), until.timestamp()
    unit: Unit = "hour"
    if end - start <= MAX_STEPS * HOUR:
        min_time = (get_monitoring_start(reader) or until).timestamp() - EDGE_TOLERANCE
        max_time = min(end, get_default_period_end(reader).timestamp() + EDGE_TOLERANCE)
        ends = [
            (time + HOUR, time < min_time or time + HOUR > max_time)
            for time in map(float, range(int(start), int(end), HOUR))
        ]
    else:
        units: tuple[Step, ...] = "day", "week"
        day_count = (until - since).days
        by: Step = next((by for by in units if day_count <= MAX_STEPS * STEP_DAYS[by]), "month")
        ranges = list_steps(reader, since, until, by, zone)
        unit, ends = by, [(step.until, step.partial) for step in ranges]
    steps: list[ReportStep] = []
    for time, is_partial in ends:
        step_since = steps[-1].until if steps else since
        steps.append(ReportStep(step_since, min(timestamp_to_datetime(time), until), is_partial))
    return unit, steps or [ReportStep(since, until, True)]


def _parse_month(text: str, zone: tzinfo) -> tuple[datetime, datetime]:
    if not re.fullmatch(r"[1-8][0-9]{3}-(0[1-9]|1[0-2])", text.strip()):
        raise InvalidInput(f"month must be YYYY-MM, such as 2027-01, not {text[:50]!r}")
    first_day = date.fromisoformat(f"{text.strip()}-01")
    return get_day_range(first_day, get_next_step_start(first_day, "month") - timedelta(1), zone)
