"""The reader for Excel workbooks."""

import io
import logging
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from newsprism.errors import BadRecord
from newsprism.intake.rows import Row
from newsprism.intake.streams import check_compression
from newsprism.intake.tables import (
    MAX_HEADER_SEARCH_ROWS,
    NoHeaderError,
    TableSchema,
    read_table_rows,
)

log = logging.getLogger(__name__)

MAX_ROWS = 1_048_576  # Excel's own limit.


def read_workbook_rows(data: bytes, schema: TableSchema) -> Iterator[Row]:
    """Yield the rows of every visible sheet that has a header."""
    try:
        sheets = [
            sheet for sheet in _open_workbook(data).worksheets if sheet.sheet_state == "visible"
        ]
        tables = [(sheet.title, _read_sheet(sheet, schema)) for sheet in sheets]
        if not any(rows for _, rows in tables):
            head = (islice(_read_cells(sheet), MAX_HEADER_SEARCH_ROWS) for sheet in sheets)
            raise NoHeaderError(cells for _, cells in chain.from_iterable(head))
        for title, rows in tables:
            if rows is None:
                log.warning("skipped a sheet without a header", extra={"sheet": title})
            prefix = f"sheet {title!r} " if len(tables) > 1 else ""
            yield from ((prefix + location, record) for location, record in rows or ())
    except BadRecord:
        raise
    except Exception as error:  # A damaged file can cause any error in openpyxl.
        raise BadRecord("not a readable Excel workbook: save it as .xlsx or CSV") from error


def _open_workbook(data: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_compression(len(data), sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles and extensions.
        return load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)


def _read_sheet(sheet: Any, schema: TableSchema) -> Iterator[Row] | None:
    rows = _read_cells(sheet)
    head = list(islice(rows, MAX_HEADER_SEARCH_ROWS))
    ranks = [schema.rank_header(cells) for _, cells in head]
    if not any(field_count for field_count, _ in ranks):
        return None
    header_index = ranks.index(max(ranks))
    return read_table_rows(head[header_index][1], chain(head[header_index + 1 :], rows), schema)


def _read_cells(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Many programs write incorrect dimensions.
    for row_number, row in enumerate(sheet.iter_rows(), 1):
        if row_number > MAX_ROWS:
            raise BadRecord(f"a sheet has more than {MAX_ROWS:,} rows")
        if row:
            yield f"row {row_number}", [_get_cell_value(cell) for cell in row]


def _get_cell_value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and cell.number_format[:2] == "00" and cell.number_format.isdigit():
        return str(cell.value).zfill(len(cell.number_format))  # Excel shows this 7 as 007.
    return "" if cell.value is None else cell.value
