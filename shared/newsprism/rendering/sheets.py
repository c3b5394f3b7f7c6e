"""CSV lines and Excel sheets, with protection against formula injection."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, tzinfo
from typing import Any

MAX_SHEET_ROWS, MAX_SHEET_LINKS = 1_048_576, 65_530  # These four are Excel's limits.
MAX_CELL_LENGTH, MAX_LINK_LENGTH = 32_767, 2079
BYTE_ORDER_MARK = "\ufeff".encode()  # Excel needs it to read a CSV file as UTF-8.

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_HTTP_URL = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
_COLUMN_WIDTHS = dict.fromkeys(["title", "excerpt", "sentence", "story", "body"], 60)
_COLUMN_WIDTHS |= dict.fromkeys(
    ["topic", "topics", "section", "source", "query", "url", "value", "watches"], 28
)
_COLUMN_WIDTHS |= dict.fromkeys(["published_at", "first", "last"], 24)
_PERCENT_COLUMNS = ("share", "change")


def format_csv_line(cells: Iterable[Any]) -> bytes:
    """Quote all text, because Excel splits unquoted cells at ";" in many locales."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_escape_csv_cell, cells))
    return line.getvalue().encode()


def create_workbook() -> Any:
    from openpyxl import Workbook

    return Workbook(write_only=True)


def add_sheet(
    workbook: Any,
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    zone: tzinfo = UTC,
) -> None:
    """Append a sheet, and further ones past `MAX_SHEET_ROWS`. The column `url` gets hyperlinks.

    Times are in `zone`, and their cell format shows its abbreviation.
    """
    sheet, row_count = _create_sheet(workbook, title, columns), 1
    for row in rows:
        if row_count == MAX_SHEET_ROWS:
            sheet, row_count = _create_sheet(workbook, title, columns), 1
        allow_links = row_count <= MAX_SHEET_LINKS
        sheet.append(
            [
                _create_cell(sheet, *pair, allow_links, zone)
                for pair in zip(columns, row, strict=True)
            ]
        )
        row_count += 1


def _escape_csv_cell(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value


def _create_sheet(workbook: Any, title: str, columns: Sequence[str]) -> Any:
    from openpyxl.utils import get_column_letter

    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    for number, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(number)].width = _COLUMN_WIDTHS.get(name, 13)
    sheet.append([_create_cell(sheet, "", name, allow_links=False) for name in columns])
    return sheet


def _create_cell(sheet: Any, column: str, value: Any, allow_links: bool, zone: tzinfo = UTC) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, datetime):
        if not 1900 < value.year < 9999:  # Excel has no dates before 1900.
            return value.isoformat()
        local = value.astimezone(zone)
        cell = WriteOnlyCell(sheet, local.replace(tzinfo=None))  # Excel has no time zones.
        cell.number_format = f'yyyy-mm-dd hh:mm:ss "{local.tzname()}"'
        return cell
    if isinstance(value, float) and column in _PERCENT_COLUMNS:
        cell = WriteOnlyCell(sheet, value)
        cell.number_format = "0.0%"
        return cell
    if isinstance(value, int) and abs(value) >= 10**15:  # Excel would round such an id.
        value = str(value)
    if not isinstance(value, str):
        return value
    text = _INVALID_XML_CHARACTERS.sub("", value)[:MAX_CELL_LENGTH]
    is_link = allow_links and column == "url" and len(text) <= MAX_LINK_LENGTH
    if not (is_link or text.startswith(("=", "#"))):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # The string type prevents formulas and error values such as #N/A.
    if is_link and _HTTP_URL.fullmatch(text):
        cell.hyperlink, cell.style = text, "Hyperlink"
    return cell
