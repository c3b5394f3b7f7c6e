"""The period that a page shows: its label, and the parameters of links to it."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Self

from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.periods import get_default_period_end
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.selection import Selection, choose_default_days

PERIOD_PRESETS = {1: "24 hours", 7: "7 days", 30: "30 days", 365: "Year", 0: "All"}
MAX_SHIFT_DAYS = 366


@dataclass(frozen=True)
class Period:
    filter: Filter  # the request's whole filter, with an absolute period
    days: int | None  # None if the request gave dates
    default_end: datetime
    zone: tzinfo
    up_to_number: int  # the last arrival that the page shows; downloads pass it as `up_to`

    @classmethod
    def from_selection(
        cls, reader: Reader, selection: Selection, zone: tzinfo, default_days: int | None = None
    ) -> Self:
        """Resolve `selection`. Without a period or `default_days`, use `choose_default_days`."""
        filter = selection.filter
        if filter.since or filter.until:
            days = None
        elif selection.days is not None:
            days = int(selection.days)
        else:
            days = choose_default_days(reader, filter) if default_days is None else default_days
        number = reader.last_number if filter.up_to_number is None else filter.up_to_number
        end = get_default_period_end(reader, number)
        return cls(selection.resolve(reader, days or 0), days, end, zone, number)

    @property
    def selection(self) -> Selection:
        return Selection(self.filter)

    @property
    def is_limited(self) -> bool:
        return self.days != 0

    @property
    def end(self) -> datetime:
        return self.filter.until or self.default_end

    @property
    def first_day(self) -> date | None:
        return self.filter.since.astimezone(self.zone).date() if self.filter.since else None

    @property
    def last_day(self) -> date:
        return (self.end - timedelta(seconds=1)).astimezone(self.zone).date()

    @property
    def parameters(self) -> dict[str, object]:
        """The query parameters that select this period."""
        if self.days is not None:
            return {"days": self.days}
        since, until = self.filter.since, self.filter.until
        return {"since": self._format_iso(since), "until": self._format_iso(until)}

    @property
    def download_parameters(self) -> dict[str, object]:
        """`parameters`, pinned to the articles that the page shows."""
        return self.parameters | {"up_to": self.up_to_number}

    @property
    def label(self) -> str:
        since, until = self.filter.since, self.filter.until
        if self.days is not None:
            name = PERIOD_PRESETS.get(self.days, f"{self.days} days")
            return {0: "all time", 365: "the last year"}.get(self.days, f"the last {name}")
        last = self._format_bound(self.end, is_end=True)
        if not since:
            return f"up to {last}"
        first = self._format_bound(since)
        if not until:
            return f"since {first}"
        return first if first == last else f"{first} to {last}"

    def get_shifted_parameters(self, steps: int) -> dict[str, object] | None:
        """Return the query parameters of the range `steps` period lengths later, or None."""
        if self.days is not None or self.first_day is None or self.filter.until is None:
            return None
        shift = steps * (self.last_day - self.first_day + timedelta(1))
        if abs(shift.days) > MAX_SHIFT_DAYS or (steps > 0 and self.end >= self.default_end):
            return None
        return {"since": self.first_day + shift, "to": self.last_day + shift}

    def _format_iso(self, bound: datetime | None) -> str | None:
        if bound is None:
            return None
        local = bound.astimezone(self.zone)
        return local.date().isoformat() if local.time() == time() else local.isoformat()

    def _format_bound(self, bound: datetime, is_end: bool = False) -> str:
        """Format midnight as a date. With `is_end`, that is the previous day."""
        local = bound.astimezone(self.zone)
        if local.time() != time():
            return f"{local.day} {local:%b %Y, %H:%M}"
        day = local.date() - timedelta(is_end)
        return f"{day.day} {day:%b %Y}"
