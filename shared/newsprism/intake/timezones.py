"""Parsing of the time zone that follows a time of day."""

import logging
import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

log = logging.getLogger(__name__)

# Keyed by UTC offset in hours. An ambiguous abbreviation has its usual meaning in news.
_ABBREVIATIONS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT COT PET",
    -4: "EDT AST CLT VET BOT", -3.5: "NST", -3: "ADT ART BRT CLST UYT", -2.5: "NDT", -2: "BRST",
    0: "Z UT UTC GMT WET WEZ TU", 1: "BST CET MET MEZ WAT WEST WESZ HNEC",
    2: "CAT CEST CEDT EET MEST MESZ OEZ SAST HAEC", 3: "EAT EEST IDT MSK МСК OESZ TRT",
    3.5: "IRST", 4: "GST AZT", 4.5: "AFT", 5: "PKT UZT", 5.5: "IST SLST", 5.75: "NPT", 6.5: "MMT",
    7: "ICT WIB", 8: "AWST HKT MYT PHT SGT WITA", 9: "JST KST WIT", 9.5: "ACST", 10: "AEST",
    10.5: "ACDT", 11: "AEDT", 12: "NZST FJT", 13: "NZDT",
}  # fmt: skip
_UTC_OFFSET_HOURS = {
    name: hours for hours, names in _ABBREVIATIONS.items() for name in names.split()
}
# The offset of these abbreviations depends on daylight saving time.
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
    "AET": "Australia/Sydney",
}

ZONE_PATTERN = (
    r"\s*[(\[]?(?P<zone>[A-Z][A-Za-z]+(?:/[A-Za-z][A-Za-z_-]*[A-Za-z]){1,2}"
    rf"|(?i:{'|'.join([*_UTC_OFFSET_HOURS, *_REGIONS])})\b|[A-Z]{{1,3}}[TZ]\b(?<!OCT)(?<!SEPT))?"
    r"\s*(?:(?P<sign>[+−-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?"
)


def parse_zone(match: re.Match[str], local_time: datetime, default: tzinfo) -> tzinfo:
    """Return the zone in `match`, a match of `ZONE_PATTERN`, or `default` if it has none."""
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return timezone(offset if match["sign"] == "+" else -offset)
    name = match["zone"] or ""
    abbreviation = name.upper()
    # `default` takes priority for its own abbreviation: CST in Asia/Shanghai is UTC+8.
    if not name or abbreviation == default.tzname(local_time):
        return default
    if abbreviation in _UTC_OFFSET_HOURS:
        return timezone(timedelta(hours=_UTC_OFFSET_HOURS[abbreviation]))
    return _load_zone(_REGIONS.get(abbreviation, name)) or default


@lru_cache(maxsize=1024)
def _load_zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        log.warning("the time zone %s is unknown, so such dates are read in --timezone", name)
        return None
