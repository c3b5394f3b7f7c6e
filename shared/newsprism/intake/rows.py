"""The rows that every format's reader yields, and their conversion to articles."""

import math
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from newsprism.core.events import Article
from newsprism.errors import BadRecord
from newsprism.intake.dates import AmbiguousDateError, infer_date_order
from newsprism.intake.exports import PlaceholderRecordError
from newsprism.intake.fields import match_fields
from newsprism.intake.records import parse_article
from newsprism.settings.intake import DateOrder, ReadSettings
from newsprism.text.cleaning import remove_control_characters, replace_surrogates

# A location such as "line 7", and the record there or the `BadRecord` that replaces it.
Row = tuple[str, Any]

# Date order inference reads ahead in steps, up to a limit.
LOOKAHEAD_STEP, MAX_LOOKAHEAD_ROWS = 1000, 200_000

_NUMERIC_DATE = re.compile(r"(?<![\d/.:-])\d\d?[/. -]+\d\d?[/. -]+\d\d")


@dataclass(frozen=True)
class Rejected:
    """A record, or the remainder of an input, that could not be read."""

    where: str
    reason: str
    is_whole_input: bool = False  # True if the rest of the input was not read.

    def __str__(self) -> str:
        return remove_control_characters(replace_surrogates(f"{self.where}: {self.reason}"))


class Skipped(Rejected):
    """A placeholder row, which is omitted without counting as an error."""


def parse_rows(
    name: str, rows: Iterable[Row], settings: ReadSettings
) -> Iterator[Article | Rejected]:
    """Yield one result for each of `rows`. An error raised by `rows` ends the input `name`."""
    parser = _RowParser(rows, settings)
    try:
        for location, record in parser:
            try:
                yield parser.parse(record)
            except BadRecord as error:
                result_type = Skipped if isinstance(error, PlaceholderRecordError) else Rejected
                yield result_type(f"{name} {location}".strip(), str(error))
    except BadRecord as error:
        yield Rejected(name, str(error), is_whole_input=True)


class _RowParser:
    """A parser for the rows of one input, which infers the date order from unambiguous dates."""

    def __init__(self, rows: Iterable[Row], settings: ReadSettings) -> None:
        self._rows, self._settings = iter(rows), settings
        self._buffered_rows: deque[Row] = deque()
        self._deferred_error: BadRecord | None = None  # Raised during lookahead.
        self._orders: set[DateOrder] = set()
        self._has_looked_ahead = False
        self._received_at = 0.0

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows:
            yield row
            while self._buffered_rows:
                yield self._buffered_rows.popleft()
        if self._deferred_error:
            raise self._deferred_error

    def parse(self, record: Any) -> Article:
        if isinstance(record, BadRecord):
            raise record
        # The edit with the latest `received_at` wins, so it must increase from row to row. The
        # entries of a feed arrive together, however slowly they are consumed.
        is_later_entry = self._received_at and isinstance(record, dict) and record.get("from_feed")
        now = self._received_at if is_later_entry else time.time()
        self._received_at = max(now, math.nextafter(self._received_at, math.inf))
        try:
            article = parse_article(record, self._received_at, self._settings)
        except AmbiguousDateError:
            if self._has_looked_ahead:
                raise
            self._infer_order_by_lookahead(record)
            return self.parse(record)
        if article.published_at and not (self._orders or self._settings.date_order):
            self._record_date_order(record)
        return article

    def _infer_order_by_lookahead(self, record: Any) -> None:
        """Set the date order from later rows, unless they imply none or both."""
        self._has_looked_ahead = True
        self._record_date_order(record)
        try:
            for row_count, row in enumerate(islice(self._rows, MAX_LOOKAHEAD_ROWS), 1):
                self._buffered_rows.append(row)
                self._record_date_order(row[1])
                if self._orders and row_count % LOOKAHEAD_STEP == 0:
                    break
        except BadRecord as error:
            self._deferred_error = error
        if len(self._orders) == 1:
            self._settings = replace(self._settings, date_order=min(self._orders))

    def _record_date_order(self, record: Any) -> None:
        if not isinstance(record, dict):
            return
        names = match_fields(tuple(record), self._settings.field)
        for name in names.get("published_at", ()):
            date = record[name]
            # The `isdigit` check is a fast path for ISO 8601, the commonest format.
            if isinstance(date, str) and not date[:4].isdigit() and _NUMERIC_DATE.search(date[:40]):
                weekdays = (str(record[day]) for day in names.get("weekday", ()))
                if order := infer_date_order(" ".join([*filter(str.isalpha, weekdays), date])):
                    self._orders.add(order)
