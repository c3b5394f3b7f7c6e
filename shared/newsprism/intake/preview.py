"""How a file would be read: its columns, encoding and date order, and its first articles."""

import io
from dataclasses import replace
from itertools import chain, islice

from msgspec import Struct

from newsprism.core.events import Article
from newsprism.errors import BadRecord
from newsprism.intake.dates import infer_date_order, is_ambiguous_date
from newsprism.intake.exports import flatten_record
from newsprism.intake.fields import match_fields
from newsprism.intake.formats import read_rows
from newsprism.intake.rows import Rejected, Row, Skipped, parse_rows
from newsprism.intake.streams import AmbiguousEncodingError
from newsprism.intake.tables import NoHeaderError
from newsprism.intake.wrappers import unwrap_record
from newsprism.settings.intake import ARTICLE_FIELDS, DateOrder, ReadSettings
from newsprism.text.cleaning import clean_line

MAX_SAMPLED_ROWS = 1000
MAX_LISTED_ARTICLES, MAX_LISTED_PROBLEMS, MAX_LISTED_COLUMNS = 5, 5, 200
MAX_EXAMPLE_LENGTH = 60  # characters


class FilePreview(Struct):
    """The result of reading the first `MAX_SAMPLED_ROWS` rows of a file."""

    columns: dict[str, str] = {}  # The first non-empty value of each column.
    fields: dict[str, str] = {}  # The column that each article field is read from.
    encoding: str | None = None  # None if the format states its own.
    is_encoding_guessed: bool = False  # The file is only loaded with an explicit encoding.
    date_order: DateOrder | None = None
    ambiguous_date: str | None = None  # An example of a date that depends on `date_order`.
    articles: list[Article] = []
    accepted: int = 0
    rejected: int = 0
    problems: list[str] = []


def preview_file(name: str, data: bytes, settings: ReadSettings) -> FilePreview:
    """Read the start of the file `data` with `settings`. `name` is only a format hint."""
    preview = FilePreview()
    rows = _sample_rows(name, data, settings, preview)
    date_values = _describe_columns(rows, settings, preview)
    preview.ambiguous_date = next(filter(is_ambiguous_date, date_values), None)
    orders = set(filter(None, map(infer_date_order, date_values)))
    preview.date_order = settings.date_order or (orders.pop() if len(orders) == 1 else None)
    for item in parse_rows(name, rows, settings):
        if not isinstance(item, Rejected):
            preview.accepted += 1
            preview.articles = [*preview.articles, item][:MAX_LISTED_ARTICLES]
        elif not isinstance(item, Skipped):
            preview.rejected += 1
            preview.problems = [*preview.problems, str(item)][:MAX_LISTED_PROBLEMS]
    return preview


def _sample_rows(name: str, data: bytes, settings: ReadSettings, preview: FilePreview) -> list[Row]:
    """Return the first rows, also if the encoding is ambiguous or the header is unrecognised."""

    def record_encoding(encoding: str) -> None:
        preview.encoding = encoding

    rows: list[Row] = []
    try:
        all_rows = read_rows(io.BytesIO(data), name, settings, on_encoding=record_encoding)
        rows.extend(islice(all_rows, MAX_SAMPLED_ROWS))
    except AmbiguousEncodingError as error:
        preview.is_encoding_guessed = True
        return _sample_rows(name, data, replace(settings, encoding=error.best_guess), preview)
    except BadRecord as error:
        column = error.first_column if isinstance(error, NoHeaderError) else None
        if column and (mapping := f"title={column}") not in settings.field:
            # This mapping only locates the header. The rows are parsed without it.
            settings = replace(settings, field=(*settings.field, mapping))
            return _sample_rows(name, data, settings, preview)
        rows.append(("", error))
    return rows


def _describe_columns(rows: list[Row], settings: ReadSettings, preview: FilePreview) -> list[str]:
    """Fill in the columns and fields of `preview`, and return the values of the date column."""
    records = []
    for _, record in rows:
        try:
            if isinstance(record, dict):
                records.append(flatten_record(unwrap_record(record, settings.field)))
        except BadRecord:
            continue
    values: dict[str, str] = {}
    for column, value in chain.from_iterable(record.items() for record in records):
        if not values.get(column) and column != "from_feed":
            values[column] = clean_line("" if value is None else str(value), MAX_EXAMPLE_LENGTH)
    matches = match_fields(tuple(values), settings.field)
    for field in filter(matches.__contains__, ARTICLE_FIELDS):
        preview.fields[field] = next(filter(values.get, matches[field]), matches[field][0])
    printable = (item for item in values.items() if item[0].isprintable())
    preview.columns = dict(islice(printable, MAX_LISTED_COLUMNS))
    dates = (record.get(preview.fields.get("published_at", "")) for record in records)
    return [date for date in dates if isinstance(date, str)]
