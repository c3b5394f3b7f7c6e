"""Header detection and record construction for CSV files and spreadsheets."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

from newsprism.errors import BadRecord
from newsprism.intake.fields import QUALIFIERS, has_text_field, match_fields, normalize_field_name
from newsprism.intake.rows import Row
from newsprism.settings.intake import ReadSettings

log = logging.getLogger(__name__)

MAX_HEADER_SEARCH_ROWS = 30
MAX_COLUMNS = 2_000
NO_HEADER_MESSAGE = (
    "no header names a title or a body column: call one 'title' or 'body', "
    "or give --field title=NAME"
)


class NoHeaderError(BadRecord):
    """No row of `head` names a title or a body. The likeliest header is the first widest row."""

    def __init__(self, head: Iterable[Sequence[Any]]) -> None:
        super().__init__(NO_HEADER_MESSAGE)
        rows = ([name for cell in cells if (name := str(cell).strip())] for cells in head)
        names = (name for name in max(rows, key=len, default=[]) if normalize_field_name(name))
        self.first_column = next(names, None)


class TableSchema(Protocol):
    """The fields that a table is expected to have."""

    def rank_header(self, cells: Sequence[Any]) -> tuple[int, int]:
        """Return the number of fields that `cells` name, and the number of non-empty cells.

        Return zeros if `cells` lack a required field.
        """

    def check_columns(self, names: Sequence[str]) -> None:
        """Report the problems of the selected header, whose columns are `names`."""


@dataclass(frozen=True)
class ArticleSchema:
    """A table of articles, which requires a title or a body."""

    settings: ReadSettings

    def rank_header(self, cells: Sequence[Any]) -> tuple[int, int]:
        names = tuple(name for cell in cells if (name := str(cell).strip()[:100]))
        if not has_text_field(names, self.settings.field):
            return 0, 0
        return len(match_fields(names, self.settings.field).keys() - QUALIFIERS), len(names)

    def check_columns(self, names: Sequence[str]) -> None:
        _warn_unrecognised_columns(names, self.settings)


def read_table_rows(
    header: Sequence[Any], rows: Iterable[Row], schema: TableSchema
) -> Iterator[Row]:
    """Yield a record for each of `rows`, except empty rows and repetitions of `header`."""
    names = _build_column_names(header)
    if sum(map(bool, names)) > MAX_COLUMNS:
        raise BadRecord(f"the table has more than {MAX_COLUMNS:,} columns")
    schema.check_columns(names)
    empty_record = dict.fromkeys(filter(None, names), "")
    for location, cells in rows:
        if isinstance(cells, BadRecord):
            yield location, cells
        elif any(str(cell).strip() for cell in cells) and cells != header:
            record = empty_record.copy()
            for index, cell in enumerate(cells):
                if cell != "":
                    name = names[index] if index < len(names) else ""
                    record[name or f"column {index + 1}"] = cell
            yield location, record


def _warn_unrecognised_columns(names: Sequence[str], settings: ReadSettings) -> None:
    """Log the unrecognised `names` of a table that lacks a date or a source column."""
    matches = match_fields(tuple(names), settings.field)
    recognised = {"", *chain.from_iterable(matches.values())}
    unrecognised = [name[:100] for name in names if name not in recognised]
    missing = [field for field in ("published_at", "source") if field not in matches]
    if missing and unrecognised:
        log.warning(
            "no column is recognised as %s; to read one of these columns, give --field %s=NAME",
            " or ".join(missing),
            missing[0],
            extra={"columns": unrecognised},
        )


def _build_column_names(header: Sequence[Any]) -> list[str]:
    names: list[str] = []
    used_names = set()
    for column_number, cell in enumerate(header, 1):
        name = str(cell).strip()
        names.append(f"{name} {column_number}" if name and name in used_names else name)
        used_names.add(name)
    return names
