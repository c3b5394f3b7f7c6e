"""Chart axes."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Self

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.volumes import get_time_range

MAX_BARS = 32
HOUR, DAY = 3600, 86_400
STEP_NAMES = {
    600: "10 minutes",
    1800: "half hour",
    HOUR: "hour",
    **{hours * HOUR: f"{hours} hours" for hours in (2, 3, 6, 12)},
    DAY: "day",
    2 * DAY: "2 days",
    7 * DAY: "week",
    14 * DAY: "2 weeks",
    30 * DAY: "30 days",
}


@dataclass(frozen=True)
class Axis:
    """Time bins aligned to local time. Bins of whole days start at midnight, also across DST."""

    edges: list[float]  # Unix times: the start of each bar, and the end of the last
    step: int  # seconds
    zone: tzinfo

    @classmethod
    def from_range(cls, first: datetime, last: datetime, zone: tzinfo) -> Self:
        duration = max((last - first).total_seconds(), 2 * HOUR)
        min_step = duration / (MAX_BARS - 1)
        named_steps = (step for step in STEP_NAMES if step >= min_step)
        step = next(named_steps, math.ceil(min_step / DAY) * DAY)
        midnight = first.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        edges = [first.timestamp() - (first.timestamp() - midnight.timestamp()) % step]
        while edges[-1] <= first.timestamp() + duration:
            next_midnight = midnight + timedelta(seconds=step * len(edges))
            edges.append(next_midnight.timestamp() if step >= DAY else edges[-1] + step)
        return cls(edges, step, zone)

    @classmethod
    def from_filter(cls, reader: Reader, filter: Filter, end: datetime, zone: tzinfo) -> Self:
        """Return an axis from the first article of `filter` up to `end`, exclusive."""
        last, time_range = end - timedelta(seconds=1), get_time_range(reader, filter)
        return cls.from_range(min(time_range[0], last) if time_range else last, last, zone)

    @property
    def bar_count(self) -> int:
        return len(self.edges) - 1

    @property
    def unit(self) -> str:
        return STEP_NAMES.get(self.step) or f"{self.step // DAY} days"

    @property
    def last_label(self) -> str:
        """The label of the last edge or, for one-day bars, of the last day."""
        return self.format_edge(self.bar_count - (self.step == DAY))

    def format_edge(self, index: int) -> str:
        time = timestamp_to_datetime(self.edges[index]).astimezone(self.zone)
        suffix = ", %H:%M" if self.step < DAY else " %Y" if self.step > 2 * DAY else ""
        return f"{time.day} {time:%b{suffix}}"

    def to_percent(self, timestamp: float) -> float:
        """Return the position of `timestamp` on the axis, clamped to the range 0 to 100."""
        fraction = (timestamp - self.edges[0]) / (self.edges[-1] - self.edges[0])
        return round(100 * min(max(fraction, 0), 1), 1)
