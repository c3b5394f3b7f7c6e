"""Aligned columns for a terminal. Users' text cannot move the cursor or set colours."""

import shutil
import sys
from collections.abc import Iterable, Sequence

from newsprism.text.cleaning import remove_control_characters, replace_surrogates

COLUMN_SEPARATOR = "  "
MIN_COLUMN_WIDTH = 8  # terminal cells
DEFAULT_WIDTH = 120  # terminal cells, used when the output is not a terminal


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in format_table(headers, rows):
        print(line.encode(encoding, "replace").decode(encoding))


def format_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Return aligned lines. On a terminal, truncate the columns that contain spaces to fit."""
    from rich.cells import cell_len

    lines = [[*map(sanitize_cell, row)] for row in ([header.upper() for header in headers], *rows)]
    columns = list(zip(*lines, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    if sys.stdout.isatty():
        flexible = [
            index for index, column in enumerate(columns) if any(" " in cell for cell in column[1:])
        ]
        _shrink_columns(
            widths, flexible, get_terminal_width() - len(COLUMN_SEPARATOR) * (len(widths) - 1)
        )
    return [format_row(line, widths) for line in lines]


def get_terminal_width() -> int:
    return shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns


def format_row(values: Sequence[object], widths: Sequence[int]) -> str:
    """Return one line, with `values` padded or truncated to `widths` in terminal cells."""
    from rich.cells import cell_len, set_cell_size

    cells = (
        set_cell_size(text, width)
        if cell_len(text) <= width
        else set_cell_size(text, width - 1) + "…"
        for text, width in zip(map(sanitize_cell, values), widths, strict=True)
    )
    return COLUMN_SEPARATOR.join(cells).rstrip()


def sanitize_cell(value: object) -> str:
    """Return `value` as one line without control characters."""
    text = f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)
    return " ".join(remove_control_characters(replace_surrogates(text)).split())


def _shrink_columns(widths: list[int], flexible: list[int], total_width: int) -> None:
    """Narrow the widest of the `flexible` columns in place until all fit `total_width`."""
    for _ in range(sum(widths) - total_width):
        widest = max(flexible, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= MIN_COLUMN_WIDTH:
            return
        widths[widest] -= 1
