"""The reader for a table of outlets, in CSV or Excel."""

import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from newsprism.core.outlets import Outlet
from newsprism.errors import BadRecord, InvalidInput
from newsprism.intake.fields import normalize_field_name
from newsprism.intake.formats import read_table
from newsprism.intake.tables import NoHeaderError
from newsprism.linking.countries import COUNTRY_ID_PREFIX, find_country_id
from newsprism.settings.intake import ReadSettings
from newsprism.text.locales import parse_country_code
from newsprism.text.single_line import to_single_line
from newsprism.text.sites import extract_host

MAX_FILE_BYTES = 4 * 2**20
MAX_OUTLETS = 20_000
MAX_VALUE_LENGTH = 500  # characters
MAX_AUDIENCE = 10**11

# Column names in order of priority. They match regardless of case, spaces and punctuation.
_SYNONYMS = {
    "name": "outlet outlet_name media_outlet publication publication_name source source_name "
    "publisher medium media media_name name title média medio nom nombre quelle 媒体 매체 매체명",
    "site": "site website web_site domain url web homepage link webseite 网址",
    "country": "country country_code market land pays país 国家 국가",
    "tier": "tier media_tier priority priorität 级别 등급",
    "audience": "audience reach potential_reach monthly_reach monthly_audience readership uvm "
    "unique_visitors monthly_unique_visitors monthly_visitors circulation reichweite auflage "
    "audiencia 受众 독자수",
}
_COLUMNS = {
    normalize_field_name(name): (field, priority)
    for field, names in _SYNONYMS.items()
    for priority, name in enumerate(names.split())
}
_COUNTRY_LANGUAGES = "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "zh", "ja", "ko"
_NULL_VALUES = {"", "-", "–", "—", "?", "n/a", "#n/a", "n.a.", "none", "unknown", "tbd", "tbc"}
_MULTIPLIERS = {
    suffix: 10**exponent
    for exponent, suffixes in {
        3: "k tsd thousand", 4: "万 萬 만", 6: "m mn mio million",
        8: "亿 億 억", 9: "b bn mrd billion"
    }.items()
    for suffix in suffixes.split()
}  # fmt: skip
_AUDIENCE = re.compile(r"~?(\d[\d.,]*)(e\+?\d\d?)?([^\W\d]*)\.?\+?")
_GROUPED_INTEGER = re.compile(r"[1-9]\d{0,2}([.,])(?:\d{2,3}\1)*\d{3}")
_TIER = re.compile(r"(?:tier|t)?[ -]?(?:([1-9])(?:[.,]0)?|([a-e]))")


class _OutletSchema:
    def rank_header(self, cells: Sequence[Any]) -> tuple[int, int]:
        columns = _match_columns(cells)
        if columns.keys().isdisjoint(("name", "site")):
            return 0, 0
        return len(columns), sum(bool(str(cell).strip()) for cell in cells)

    def check_columns(self, names: Sequence[str]) -> None:
        if _match_columns(names).keys().isdisjoint(("country", "tier", "audience")):
            raise BadRecord("no column is called country, tier or audience")


def read_outlet_file(content: bytes, encoding: str | None = None) -> list[Outlet]:
    """Return the outlets in `content`, or raise `InvalidInput` for its first invalid row."""
    if len(content) > MAX_FILE_BYTES:
        raise InvalidInput(f"the file is larger than {MAX_FILE_BYTES // 2**20} MB")
    try:
        outlets = list(_parse_rows(content, ReadSettings(encoding=encoding)))
    except NoHeaderError:
        raise InvalidInput("no column is called outlet or website") from None
    except BadRecord as error:
        raise InvalidInput(str(error)) from error
    if not outlets:
        raise InvalidInput("the table has no outlets")
    return outlets


def parse_audience(text: str) -> int:
    """Return the number in `text`, such as "1,200,000", "1.200.000", "1.2M" or "120万"."""
    compact = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", text).casefold())
    if (match := _AUDIENCE.fullmatch(compact)) and match[3] in ("", *_MULTIPLIERS):
        digits, exponent, suffix = match.groups("")
        # Before a multiplier of a million or more, a single separator is a decimal point.
        is_scaled = exponent or _MULTIPLIERS.get(suffix, 1) >= 10**6
        if grouped := None if is_scaled else _GROUPED_INTEGER.match(digits):
            digits = digits.replace(grouped[1], "")
        if re.fullmatch(r"\d+(?:[.,]\d+)?", digits):
            value = Decimal(digits.replace(",", ".") + exponent) * _MULTIPLIERS.get(suffix, 1)
            if value <= MAX_AUDIENCE:
                return int(value.to_integral_value())
    raise BadRecord(f"audience must be a number up to {MAX_AUDIENCE:,}, not {text!r}")


def _parse_rows(content: bytes, settings: ReadSettings) -> Iterator[Outlet]:
    rows = read_table(io.BytesIO(content), settings, _OutletSchema())
    for row_count, (location, record) in enumerate(rows):
        if row_count == MAX_OUTLETS:
            raise BadRecord(f"the table has more than {MAX_OUTLETS:,} rows")
        try:
            if isinstance(record, BadRecord):
                raise record
            yield _parse_outlet(record)
        except BadRecord as error:
            raise BadRecord(f"{location}: {error}") from error


def _match_columns(names: Sequence[Any]) -> dict[str, str]:
    """Return the column name of each field. A qualifier, as in "Reach (monthly)", is ignored."""
    keys = {str(name): normalize_field_name(str(name)[:100].partition("(")[0]) for name in names}
    matches = [(_COLUMNS[key], name) for name, key in keys.items() if key in _COLUMNS]
    return {field: name for (field, _), name in sorted(matches, reverse=True)}


def _parse_outlet(record: dict[str, Any]) -> Outlet:
    values = {}
    for field, column in _match_columns(list(record)).items():
        cell = record[column]
        text = to_single_line(f"{cell:.0f}" if isinstance(cell, float) else str(cell))
        if len(text) > MAX_VALUE_LENGTH:
            raise BadRecord(f"{field} is longer than {MAX_VALUE_LENGTH} characters")
        if text.casefold() not in _NULL_VALUES:
            values[field] = text
    site = extract_host(values.get("site")).removeprefix("www.")
    if "site" in values and not site:
        raise BadRecord(f"website must be a domain or a URL, not {values['site']!r}")
    if not (name := values.get("name", site)):
        raise BadRecord("the row has neither an outlet nor a website")
    return Outlet(
        name=name,
        site=site or None,
        country=_parse_country(values["country"]) if "country" in values else None,
        tier=_parse_tier(values["tier"]) if "tier" in values else None,
        audience=parse_audience(values["audience"]) if "audience" in values else None,
    )


def _parse_country(text: str) -> str | None:
    if code := parse_country_code(text):
        return code
    if text.casefold() in ("global", "international", "world", "worldwide", "europe", "eu"):
        return None
    for language in _COUNTRY_LANGUAGES:
        if country_id := find_country_id(text, language):
            return country_id.removeprefix(COUNTRY_ID_PREFIX)
    raise BadRecord(f"country must be a country's name or ISO code, not {text!r}")


def _parse_tier(text: str) -> int:
    if not (match := _TIER.fullmatch(text.casefold())):
        raise BadRecord(f"tier must be from 1 to 9 or from A to E, not {text!r}")
    return int(match[1]) if match[1] else "abcde".index(match[2]) + 1
