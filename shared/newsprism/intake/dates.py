"""Parsing of publication dates in the formats of feeds, APIs and spreadsheets."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from newsprism.errors import BadRecord
from newsprism.intake.timezones import ZONE_PATTERN, parse_zone
from newsprism.settings.intake import DateOrder, FieldSettings
from newsprism.text.locales import parse_month, parse_weekday

MAX_DATE_LENGTH = 100  # characters
VALID_YEARS = range(1000, 9999)  # Some programs write the year 1 or 9999 for "no date".
SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
UNIX_EPOCH = datetime.fromisoformat("1970-01-01")
# A smaller whole number is a day of 1997 to 2039 in Unix time, and before 1970 in a spreadsheet.
MIN_SPREADSHEET_DAY = (UNIX_EPOCH - SPREADSHEET_EPOCH).days

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?|[0-9]\.[0-9]{6,}[eE]\+?[0-9]{1,2}")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\s\d.,/()（）-]+")
_MERIDIEM = r"[AaPp]\.? ?[Mm]\b\.?"
_PM_MARKERS = ("p", "P", "下午", "晚上", "午後", "오후")
_CLOCK = re.compile(
    r"(?:(?P<period>上午|下午|晚上|午前|午後|오전|오후)\s*)?T?(?<!\d)(?P<hour>\d\d?)"
    r"(?:(?:[:h時时点]|시 ?)(?P<minute>\d\d)[分분]?(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    rf"|(?=\s*{_MERIDIEM}))\s*(?:(?P<meridiem>{_MERIDIEM})|Uhr\b|hr?s?\b)?" + ZONE_PATTERN
)
# Matches a time with dots, as in "3.1.2027 klo 16.40" or "4.40pm".
_DOTTED_CLOCK = re.compile(r"(?<![\d.:])(\d\d?)\.(\d\d)(?:\.(\d\d))?(?=\D*$)")


class AmbiguousDateError(BadRecord):
    """A date such as 01/02/2027 is valid both day-first and month-first."""


def parse_date(value: object, settings: FieldSettings) -> datetime | None:
    """Return `value` as a UTC datetime, or None if it is not a date.

    Raise `AmbiguousDateError` if neither `value` nor `settings` determines the date order.
    """
    try:
        timestamp = value if isinstance(value, datetime) else _parse_text(str(value), settings)
        if timestamp.tzinfo is None:
            timestamp = timestamp.replace(tzinfo=settings.zone())
        if type(timestamp) is not datetime:  # msgspec can't encode a subclass, such as pandas' own.
            timestamp = datetime.fromisoformat(timestamp.isoformat())
        timestamp = timestamp.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return timestamp if timestamp.year in VALID_YEARS else None


def is_ambiguous_date(text: str) -> bool:
    """Return whether `text` can only be read with a date order."""
    try:
        parse_date(text, FieldSettings())
    except AmbiguousDateError:
        return True
    return False


def parse_time_of_day(day: date, value: object, settings: FieldSettings) -> datetime | None:
    """Return the UTC datetime of the time `value` on `day`, or None if it is not a time."""
    text = str(value).strip()[:MAX_DATE_LENGTH]
    if isinstance(value, float) or re.fullmatch(r"0\.\d{3,}", text):
        # Spreadsheets store a time as a fraction of a day.
        text = str(timedelta(seconds=round(float(text) * 86_400))) if 0 < float(text) < 1 else ""
    text = f"{day} {text}"
    return parse_date(text, settings) if _find_clock(text)[1] else None


def infer_date_order(text: str) -> DateOrder | None:
    """Return the date order that `text` implies by a number over 12 or by its weekday."""
    text, clock = _find_clock(text[:MAX_DATE_LENGTH])
    numbers = _DIGITS.findall(text.replace(clock[0], " ") if clock else text)
    if len(numbers) != 3 or len(numbers[0]) > 2:
        return None
    first, second, year = int(numbers[0]), int(numbers[1]), _parse_year(numbers[2])
    weekdays = {parse_weekday(word) for word in _WORD.findall(text)} - {None}
    candidates: dict[DateOrder, tuple[int, int]] = {
        "day-first": (second, first),
        "month-first": (first, second),
    }
    dates = {}
    for order, (month, day) in candidates.items():
        with suppress(ValueError, OverflowError):
            dates[order] = date(year, month, day)
    orders = [order for order in dates if len(dates) == 1 or dates[order].weekday() in weekdays]
    return orders[0] if len(orders) == 1 else None


def _parse_text(text: str, settings: FieldSettings) -> datetime:
    if len(text := text.strip()) > MAX_DATE_LENGTH:
        raise ValueError
    if _NUMBER.fullmatch(text):
        return _parse_numeric_date(f"{Decimal(text):f}" if "e" in text.lower() else text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text, clock = _find_clock(text)
    if clock is None:
        return datetime.combine(_parse_day(text, settings), time())
    day = _parse_day(text.replace(clock[0], " "), settings)
    local_time = datetime.combine(day, _parse_clock(clock))
    return local_time.replace(tzinfo=parse_zone(clock, local_time, settings.zone()))


def _find_clock(text: str) -> tuple[str, re.Match[str] | None]:
    """Return `text` with a dotted time rewritten with colons, and the match of its time of day."""
    if ":" not in text and "." in text and len(_DIGITS.findall(text)) > 4:
        text = _DOTTED_CLOCK.sub(lambda dotted: ":".join(filter(None, dotted.groups())), text)
    return text, _CLOCK.search(text)


def _parse_numeric_date(text: str) -> datetime:
    """Parse a spreadsheet serial date, a compact date or Unix time, depending on digit count."""
    integer_part = text.partition(".")[0]
    match len(integer_part):
        case 5 if float(text).is_integer() and float(text) < MIN_SPREADSHEET_DAY:
            return UNIX_EPOCH + timedelta(days=float(text))
        case 5:
            return SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
        case 12 if integer_part[0] > "2":  # milliseconds, before September 2001
            return datetime.fromtimestamp(float(text) / 1000, UTC)
        case 8 | 12 | 14:
            return datetime.fromisoformat(f"{integer_part[:8]}T{integer_part[8:] or '00'}")
        case 9 | 10 | 13 | 15 | 16 | 18 | 19 as digit_count:  # from seconds to nanoseconds
            units_per_second = 1000 ** ((digit_count - 9) // 3)
            return datetime.fromtimestamp(float(Decimal(text) / units_per_second), UTC)
    raise ValueError


def _parse_clock(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if period := clock["meridiem"] or clock["period"]:
        hour = hour % 12 + (12 if period.startswith(_PM_MARKERS) else 0)
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0))


def _parse_day(text: str, settings: FieldSettings) -> date:
    numbers = _DIGITS.findall(text)
    if len(numbers) == 2:
        # The last month name counts, because "mar" in "mar, 5 ene 2027" is Tuesday.
        months = (parse_month(word) for word in _WORD.findall(text) if len(word) > 2)
        *_, month = filter(None, months)
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return date(_parse_year(year), month, int(day))
    first, second, third = numbers
    if len(first) == 4:
        return date(int(first), int(second), int(third))
    if _is_day_first(numbers, text, settings):
        return date(_parse_year(third), int(second), int(first))
    return date(_parse_year(third), int(first), int(second))


def _is_day_first(numbers: list[str], text: str, settings: FieldSettings) -> bool:
    first, second = int(numbers[0]), int(numbers[1])
    if max(first, second) > 12 or first == second:
        return first >= second
    if order := settings.date_order or infer_date_order(text):
        return order == "day-first"
    if ".".join(numbers) in text.replace(" ", ""):  # Dotted dates are always day-first.
        return True
    if not (first and second):
        raise ValueError
    raise AmbiguousDateError(
        f"the date {'/'.join(numbers)} is ambiguous: give --date-order day-first or month-first"
    )


def _parse_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 69 else 1900)
