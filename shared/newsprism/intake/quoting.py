"""Finding the end of a CSV record whose quoted cells contain unescaped quotes."""

import re
from collections.abc import Iterable


def count_record_lines(lines: Iterable[str], delimiter: str, column_count: int) -> int:
    """Return the line count of the record that starts `lines`, or 0 if its end is not found.

    Inside a quoted cell, quotations nest as in prose. An unmatched quote closes the cell only
    before `delimiter` or a line end, and only if the record then has at most `column_count` cells.
    """
    tokens = re.compile(f'"+|{re.escape(delimiter)}')
    depth = 0  # 0 is outside a quoted cell, 1 is inside it, and more is inside a quotation.
    column = quoted_column = 0
    for line_count, line in enumerate((line.rstrip("\r\n") for line in lines), 1):
        for token in tokens.finditer(line):
            before = line[token.start() - 1 : token.start()]
            after = line[token.end() : token.end() + 1]
            starts_word = before in ("", " ", "(", delimiter) and after not in ("", " ", delimiter)
            ends_cell = after in ("", delimiter)
            if token[0] == delimiter:
                column += not depth
            elif len(token[0]) % 2 == 0:
                # The quotes are escaped, unless a quotation starts or ends together with the cell.
                if not depth and starts_word:
                    depth, quoted_column = 2, column
                elif depth == 2 and ends_cell and before != delimiter:
                    depth = 0
            elif not depth:
                if before in ("", " ", delimiter):
                    depth, quoted_column = 1, column
            elif starts_word or (depth == 1 and before == delimiter != after):
                depth += 1
            elif depth > 1 or ends_cell:
                depth -= 1
            elif line_count == 1 and not before.isdigit():
                depth = 0  # The cell is unquoted text that starts with a quotation.
        if not depth and column >= column_count > quoted_column:
            depth, column = 1, quoted_column  # The last closing quote was part of the text.
        if not depth:
            return line_count
    return 0


def find_cell_end(
    lines: Iterable[str], delimiter: str, column_count: int, is_incomplete: bool
) -> tuple[int, int]:
    """Return how many of `lines` continue a quoted cell, and how many were examined.

    `lines` follow a record that ends in a quote. They continue its last cell up to a closing quote
    without an opening one, which valid CSV never contains. The search stops at the next row: a line
    that opens a quoted cell, or has enough delimiters for `column_count` cells. If the record
    `is_incomplete` (it has fewer cells), that line may also be the end of the record.
    """
    # Commas in prose are followed by a space, or separate thousands.
    separators = re.compile(rf'{re.escape(delimiter)}(?!"? |$|(?<=\d,)\d{{3}}\b)')
    end = line_count = 0
    for line_count, line in enumerate((line.rstrip("\r\n") for line in lines), 1):
        is_row = len(separators.findall(line)) >= max(column_count - 1, 1)
        if line.count('"') % 2:
            before, _, after = line.replace('""', "").rpartition('"')
            if before.rstrip(" ")[-1:] in ("", delimiter):
                return end, line_count - 1
            if after.strip(" ")[:1] in ("", delimiter) and (is_incomplete or not is_row):
                end = line_count
        if is_row:
            return end, line_count - 1
    return end, line_count
