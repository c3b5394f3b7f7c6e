"""The geometry of a report's charts, in SVG user units."""

import math
from dataclasses import dataclass
from datetime import tzinfo

from newsprism.rendering.alerts.documents import format_local_time
from newsprism.rendering.axes import round_axis_maximum
from newsprism.usecases.reports.results import Report

MAX_TIME_LABELS = 12


@dataclass(frozen=True)
class Chart:
    """The scales of a chart with one column per step of `report`."""

    report: Report
    zone: tzinfo
    max_count: int
    height: int

    width = 680
    left, right, top, bottom = 40, 8, 26, 22  # margins

    @property
    def column_width(self) -> float:
        return (self.width - self.left - self.right) / len(self.report.steps)

    def get_x(self, index: float) -> float:
        """Return the centre of the step with `index`."""
        return round(self.left + (index + 0.5) * self.column_width, 2)

    def get_y(self, count: float) -> float:
        fraction = count / round_axis_maximum(self.max_count)
        return round(self.top + (1 - fraction) * (self.height - self.top - self.bottom), 2)

    def list_count_ticks(self) -> list[int]:
        return [round_axis_maximum(self.max_count) * quarter // 4 for quarter in range(5)]

    def list_time_ticks(self) -> list[tuple[int, str]]:
        """Return the index and label of evenly spaced steps."""
        steps = self.report.steps
        stride = math.ceil(len(steps) / MAX_TIME_LABELS)
        return [(index, self._format_tick(index)) for index in range(0, len(steps), stride)]

    def _format_tick(self, index: int) -> str:
        time = self.report.steps[index].since.astimezone(self.zone)
        if self.report.unit == "month":
            return f"{time:%b %Y}"
        if self.report.unit == "hour" and (time.hour or time.minute):
            return f"{time:%H:%M}"
        return format_local_time(time, self.zone, "%b")
