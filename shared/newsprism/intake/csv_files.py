"""The reader for CSV and TSV. The delimiter is inferred from the header."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee
from statistics import mode

from newsprism.errors import BadRecord
from newsprism.intake.quoting import count_record_lines, find_cell_end
from newsprism.intake.rows import Row
from newsprism.intake.streams import MAX_LINE_LENGTH, MB, NOT_TEXT_MESSAGE, is_text
from newsprism.intake.tables import (
    MAX_HEADER_SEARCH_ROWS,
    NoHeaderError,
    TableSchema,
    read_table_rows,
)

# The first delimiter never occurs in text. It is selected for single-column files, whose commas are
# then part of the text.
DELIMITERS = "\x1f,;\t|"
MAX_CELL_LENGTH, MAX_HEADER_LENGTH = 16 * MB, 100_000  # characters
MAX_RECORD_DELIMITERS = 250_000  # including those in quoted cells
MAX_LOOKAHEAD_LINES = 200  # The end of a malformed record is searched for this far past its error.

# Replaces an oversized line. Decoding never yields this surrogate, so no input contains it.
_OVERSIZED = "\ud800"
_OVERSIZED_MESSAGE = (
    f"the row has more than {MAX_RECORD_DELIMITERS:,} delimiters or {MAX_LINE_LENGTH:,} characters"
)


@dataclass(frozen=True)
class HeaderRow:
    rank: tuple[int, int]  # See `TableSchema.rank_header`.
    cells: list[str]
    delimiter: str


def read_header(line: str, schema: TableSchema) -> HeaderRow:
    """Return `line` as a header, split at the delimiter that yields the most fields of `schema`."""
    splits = {delimiter: _split_header(line, delimiter) for delimiter in DELIMITERS}
    headers = (
        HeaderRow(schema.rank_header(cells), cells, delimiter)
        for delimiter, cells in splits.items()
    )
    return max(headers, key=lambda header: header.rank)


def read_csv_rows(lines: Iterator[str], schema: TableSchema, is_seekable: bool) -> Iterator[Row]:
    csv.field_size_limit(max(MAX_CELL_LENGTH, csv.field_size_limit()))
    head, headers = [], []
    for line in lines:
        head.append(line)
        headers.append(read_header(line, schema))
        if headers[-1].rank[0] > 1 or len(head) == MAX_HEADER_SEARCH_ROWS:
            break
    if not any(line.strip() for line in head):
        return iter(())
    header = max(headers, key=lambda header: header.rank)
    header_index = headers.index(header)
    if not header.rank[0]:
        if not all(map(is_text, head)):
            raise BadRecord(NOT_TEXT_MESSAGE)
        raise _create_no_header_error(head)
    if not is_text(head[header_index]):
        raise BadRecord(NOT_TEXT_MESSAGE)
    lines = chain(head[header_index + 1 :], lines)
    records = _read_records(lines, header, header_index + 2, is_seekable)
    return read_table_rows(header.cells, records, schema)


def _read_records(
    source: Iterator[str], header: HeaderRow, line_number: int, is_seekable: bool
) -> Iterator[Row]:
    """Yield the cells of each record in `source`, numbering its lines from `line_number`.

    A record with an unescaped quote in a multi-line cell yields one error for all of its lines.
    """
    (lines,) = tee((_replace_oversized(line, header.delimiter) for line in source), 1)

    def peek_lines(start: int, stop: int | None) -> Iterator[str]:
        return islice(tee(lines)[1], start, stop)

    delimiter, column_count = header.delimiter, len(header.cells)
    scanned_until = 0  # `find_cell_end` has examined the lines before this line number.
    while True:
        limited_lines = _limit_delimiters(peek_lines(0, None), delimiter)
        reader = csv.reader(limited_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        record = list(peek_lines(0, reader.line_num))
        if cells is None:  # An unclosed quote must not consume the following records.
            results = [_parse_single_line(line, header) for line in record]
        else:
            results = [_validate_cells(cells, header)]

        # A stray quote inside a line causes a syntax error, or extra cells.
        if cells is None or (_has_extra_cells(cells, header) and '"' in "".join(record)):
            lookahead = peek_lines(0, len(record) + MAX_LOOKAHEAD_LINES)
            if (line_count := count_record_lines(lookahead, delimiter, column_count)) > 1:
                record = list(peek_lines(0, line_count))
                results = [_create_stray_quote_error(line_number, line_count)]

        # A stray quote at the end of a line is valid syntax, so only later lines reveal it.
        # On a pipe, a single-line record must not wait for them.
        line_count = len(record)
        can_look_ahead = line_count > 1 or (is_seekable and column_count > 1)
        is_scanned = line_number + line_count <= scanned_until
        if can_look_ahead and not is_scanned and record[-1].rstrip().endswith('"'):
            lookahead = peek_lines(line_count, line_count + MAX_LOOKAHEAD_LINES)
            is_incomplete = cells is not None and len(cells) < column_count
            try:
                end, scanned = find_cell_end(lookahead, delimiter, column_count, is_incomplete)
            except BadRecord:  # The input is corrupt after this record.
                yield f"line {line_number}", results[0]
                raise
            scanned_until = line_number + line_count + scanned
            if end:
                line_count += end
                results = [_create_stray_quote_error(line_number, line_count)]

        for offset, result in enumerate(results):
            yield f"line {line_number + offset}", result
        line_number += line_count
        next(islice(lines, line_count - 1, None))


def _create_no_header_error(head: list[str]) -> NoHeaderError:
    """Split `head` at the delimiter that gives the most lines the same number of cells."""

    def select_regular_rows(delimiter: str) -> list[list[str]]:
        rows = [_split_header(line, delimiter) for line in head]
        width = mode([len(row) for row in rows if len(row) > 1] or [0])
        return [row for row in rows if len(row) == width]

    rows = max(
        map(select_regular_rows, DELIMITERS), key=lambda rows: (len(rows), sum(map(len, rows)))
    )
    first_line = next(line for line in head if line.strip())
    # In a single-column file, only the text of some lines contains a delimiter.
    is_table = 2 * len(rows) > sum(bool(line.strip()) for line in head)
    return NoHeaderError(rows if is_table else [_split_header(first_line, DELIMITERS[0])])


def _replace_oversized(line: str, delimiter: str) -> str:
    is_oversized = len(line) >= MAX_LINE_LENGTH or line.count(delimiter) > MAX_RECORD_DELIMITERS
    return f"{_OVERSIZED}\n" if is_oversized else line


def _limit_delimiters(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """Yield the `lines` of one record, and raise `csv.Error` once it has too many delimiters."""
    delimiter_count = 0
    for line in lines:
        yield line
        delimiter_count += line.count(delimiter)
        if delimiter_count > MAX_RECORD_DELIMITERS:
            raise csv.Error


def _create_stray_quote_error(line_number: int, line_count: int) -> BadRecord:
    lines = f"lines {line_number} to {line_number + line_count - 1}"
    return BadRecord(f'a quoted cell in {lines} has a stray ": write it as ""')


def _parse_single_line(line: str, header: HeaderRow) -> list[str] | BadRecord:
    """Parse `line` as a whole record. If that fails, treat its quotes as text, as in most TSV."""
    try:
        cells = next(csv.reader([line], delimiter=header.delimiter, strict=True), [])
    except csv.Error:
        cells = line.rstrip("\r\n").split(header.delimiter)
    if line.strip() not in ("", _OVERSIZED) and len(cells) != len(header.cells):
        return BadRecord("a quote on or before this line is not closed")
    return _validate_cells(cells, header)


def _validate_cells(cells: list[str], header: HeaderRow) -> list[str] | BadRecord:
    text = "".join(cells)
    if _OVERSIZED in text:
        return BadRecord(_OVERSIZED_MESSAGE)
    if not is_text(text):
        return BadRecord(NOT_TEXT_MESSAGE)
    if _has_extra_cells(cells, header):
        return BadRecord(
            f"the row has {len(cells)} cells and the header {len(header.cells)}: "
            f"put text that contains {header.delimiter!r} in double quotes"
        )
    return cells[: len(header.cells)]


def _has_extra_cells(cells: list[str], header: HeaderRow) -> bool:
    return bool("".join(cells[len(header.cells) :]).strip())


def _split_header(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line[:MAX_HEADER_LENGTH]], delimiter=delimiter, skipinitialspace=True)
    return next(reader, [])
