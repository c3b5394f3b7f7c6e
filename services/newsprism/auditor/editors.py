"""Editors that replace the labels of selected records and preserve the rest of the file.

JSON Lines and CSV are edited as text. Parsing and serialising them would change their quoting and
whitespace, and would drop unparsable rows.
"""

import codecs
import io
import json
import re
from itertools import accumulate, islice
from typing import Any, NamedTuple

from newsprism.errors import NewsprismError
from newsprism.intake.csv_files import read_header
from newsprism.intake.json_text import decode_json
from newsprism.intake.streams import detect_encoding, read_encoding_sample
from newsprism.intake.tables import MAX_HEADER_SEARCH_ROWS, ArticleSchema
from newsprism.settings.intake import ReadSettings

# Group 1 is a JSON string. Group 2 is the colon after it, if the string is a key.
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:\s*)?')


class Edit(NamedTuple):
    """A new value for one field of one record."""

    location: str  # the record's position as the reader reports it, such as "line 7" or "row 7"
    field: str
    value: Any
    record: dict[str, Any]  # the parsed record, which already has the new value

    @property
    def number(self) -> int:
        """Return the record's line or row number, counted from 1."""
        return int(self.location.rpartition(" ")[2])


def edit_json_lines(data: bytes, edits: list[Edit], settings: ReadSettings) -> bytes:
    codec = _choose_codec(data, detect_encoding(data, settings, is_json=True))
    lines = _decode_lines(data, codec)
    for edit in edits:
        lines[edit.number - 1] = _edit_json_line(lines[edit.number - 1], edit, codec)
    return "".join(lines).encode(codec, "surrogateescape")


def edit_csv(data: bytes, edits: list[Edit], settings: ReadSettings) -> bytes:
    sample = read_encoding_sample(io.BytesIO(data), 0)
    codec = _choose_codec(data, detect_encoding(sample, settings))
    lines = _decode_lines(data, codec)
    headers = (read_header(line.lstrip("\ufeff"), ArticleSchema(settings)) for line in lines)
    header = next(header for header in headers if header.rank[0] > 1)
    names = [cell.strip() for cell in header.cells]
    text, starts = "".join(lines), [0, *accumulate(map(len, lines))]
    parts, offset = [], 0
    for edit in edits:
        start, column = starts[edit.number - 1], names.index(edit.field)
        cell_start, end, missing_count = _find_cell_span(text, start, column, header.delimiter)
        padding = header.delimiter * missing_count
        parts += [text[offset:cell_start], padding, _quote_cell(str(edit.value))]
        offset = end
    return "".join([*parts, text[offset:]]).encode(codec, "surrogateescape")


def edit_workbook(data: bytes, edits: list[Edit], settings: ReadSettings) -> bytes:
    """Edit an .xlsx file. Formulas become values, since openpyxl cannot save both."""
    from openpyxl import load_workbook

    workbook = load_workbook(io.BytesIO(data), data_only=True, rich_text=True)
    for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
        first_rows = islice(filter(any, sheet.values), MAX_HEADER_SEARCH_ROWS)
        names = ([str(cell or "").strip() for cell in row] for row in first_rows)
        header = max(names, key=ArticleSchema(settings).rank_header, default=[])
        for edit in edits:
            if edit.location.startswith(("row ", f"sheet {sheet.title!r} row ")):
                sheet.cell(edit.number, header.index(edit.field) + 1).value = edit.value
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _choose_codec(data: bytes, encoding: str) -> str:
    """Return a codec for `encoding` that decodes a byte order mark as text, so that it is kept."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name == "utf-16":
        return "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    return name


def _decode_lines(data: bytes, codec: str) -> list[str]:
    return io.StringIO(data.decode(codec, "surrogateescape"), newline="").readlines()


def _edit_json_line(line: str, edit: Edit, encoding: str) -> str:
    """Replace the field's value. A nested object may have the same key, so each match is tried."""
    value = json.dumps(edit.value, ensure_ascii=line.isascii() or "utf" not in encoding.lower())
    for key in _JSON_STRING.finditer(line):
        if key[2] and decode_json(key[1]) == edit.field:
            end = json.JSONDecoder(strict=False).raw_decode(line, key.end())[1]
            changed = line[: key.end()] + value + line[end:]
            if decode_json(changed.strip().lstrip("\ufeff")) == edit.record:
                return changed
    raise NewsprismError(f"cannot replace field {edit.field!r} on {edit.location}")


def _find_cell_span(text: str, start: int, column: int, delimiter: str) -> tuple[int, int, int]:
    """Return the start and end of a cell in the row at `start`, and how many cells are missing."""
    cell_char = f"[^{re.escape(delimiter)}\r\n]"
    cell = re.compile(rf' *"(?:[^"]++|"")*+"(?!{cell_char})|{cell_char}*')
    while True:
        start, end = next(cell.finditer(text, start)).span()
        if not column:
            return start, end, 0
        if not text.startswith(delimiter, end):
            return end, end, column
        start, column = end + 1, column - 1


def _quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if re.search('[,;|"\t\n]', cell) else cell
