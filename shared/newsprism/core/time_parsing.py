"""Parsing of the ISO 8601 dates and times in options and request parameters."""

from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, tzinfo

from newsprism.errors import InvalidInput

ALL_YEARS = range(MINYEAR, MAXYEAR + 1)


def parse_iso_time(
    value: str | date, name: str, zone: tzinfo, years: range = ALL_YEARS
) -> datetime:
    """Return `value` in UTC. A date means its midnight, and a naive time is in `zone`.

    Raise `InvalidInput`, naming the parameter `name`, if `value` is malformed or not in `years`.
    """
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(value) if isinstance(value, str) else value
        parsed = parsed if isinstance(parsed, datetime) else datetime.combine(parsed, time())
        if parsed.year in years:
            return parsed.replace(tzinfo=parsed.tzinfo or zone).astimezone(UTC)
    raise InvalidInput(f"{name} must be like 2027-01-02 or 2027-01-02T09:30")


def parse_iso_date(text: str, name: str, years: range = ALL_YEARS) -> date:
    """Return the date in `text`. Raise `InvalidInput` as `parse_iso_time` does."""
    with suppress(ValueError):
        if (parsed := date.fromisoformat(text)).year in years:
            return parsed
    raise InvalidInput(f"{name} must be like 2027-01-02")
