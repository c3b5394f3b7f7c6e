"""Briefing schedules: times of day and weekdays in a time zone."""

from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from msgspec import UNSET, Struct, UnsetType

from newsprism.errors import InvalidInput

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MAX_TIMES = 24


class Schedule(Struct):
    """`times` accepts values such as "7:00", and `days` "mon-fri" or "Saturday,sun"."""

    times: tuple[str, ...] = ("07:00",)
    days: tuple[str, ...] = DAYS
    timezone: str = "UTC"
    day_of_month: int | UnsetType = UNSET  # If set, it replaces `days`.

    def __post_init__(self) -> None:
        self.times = tuple(sorted(set(map(_parse_time, _split_values(self.times)))))
        weekdays = {day for text in _split_values(self.days) for day in _parse_day_range(text)}
        self.days = tuple(DAYS[day] for day in sorted(weekdays))
        if not (self.days and 0 < len(self.times) <= MAX_TIMES):
            raise InvalidInput(f"a schedule requires at least one day and 1 to {MAX_TIMES} times")
        self.get_zone()

    def get_zone(self) -> tzinfo:
        try:
            return UTC if self.timezone.upper() == "UTC" else ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InvalidInput(
                f"timezone must be an IANA name such as Europe/Paris, not {self.timezone!r}"
            ) from None

    def get_next_time(self, after: datetime) -> datetime:
        return min(time for time in self._list_times(after) if time > after)

    def get_previous_time(self, before: datetime) -> datetime:
        return max(time for time in self._list_times(before) if time < before)

    def _list_times(self, centre: datetime) -> list[datetime]:
        """Return the scheduled times within a week or a month of `centre`, in UTC.

        At a DST transition, a repeated time occurs once and a skipped time an hour later.
        """
        zone = self.get_zone()
        radius = 32 if self.day_of_month else 8
        today = centre.astimezone(zone).date()
        dates = (today + timedelta(days) for days in range(-radius, radius + 1))
        return [
            datetime.combine(date, time.fromisoformat(text), zone).astimezone(UTC)
            for date in dates
            if date.day == self.day_of_month
            or (not self.day_of_month and DAYS[date.weekday()] in self.days)
            for text in self.times
        ]


def _split_values(texts: Iterable[str]) -> list[str]:
    return [value.strip() for text in texts for value in text.split(",") if value.strip()]


def _parse_time(text: str) -> str:
    try:
        return f"{datetime.strptime(text, '%H:%M').replace(tzinfo=UTC):%H:%M}"
    except ValueError:
        raise InvalidInput(f"time must be HH:MM, such as 07:00 or 17:30, not {text!r}") from None


def _parse_day_range(text: str) -> list[int]:
    """Return the weekday indexes of one day, or of a range that may wrap, such as "sun-thu"."""
    first, _, last = text.partition("-")
    start, end = _parse_day(first), _parse_day(last or first)
    return [(start + offset) % 7 for offset in range((end - start) % 7 + 1)]


def _parse_day(text: str) -> int:
    for index, names in enumerate(zip(DAYS, DAY_NAMES, strict=True)):
        if text.strip().lower() in map(str.lower, names):
            return index
    raise InvalidInput(f"day must be one of {', '.join(DAYS)}, not {text!r}")
