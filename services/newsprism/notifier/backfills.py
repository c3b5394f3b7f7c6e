"""Detection of backfills: articles that were old on arrival, and so raise no alert."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

import msgspec

from newsprism.intake.dates import AmbiguousDateError, parse_date
from newsprism.settings.intake import DATE_ORDERS, FieldSettings
from newsprism.storage.alerts.matches import read_undated_entries
from newsprism.storage.queries.reader import Reader
from newsprism.storage.statements import AnyRow
from newsprism.usecases.briefing_issues import BACKFILL_AGE

FIRST_FETCH_ALERTS = 3  # This many undated entries of a feed's first fetch are not backfills.
MAX_FETCH_GAP = 0.2  # Seconds between the arrivals of consecutive entries of one fetch.
MAX_FETCH_ENTRIES = 5000

_DATE_SETTINGS = [FieldSettings(date_order=order) for order in DATE_ORDERS]
_DATE_LIKE = re.compile(r"\d\D+\d")  # A single number is more often an id than a Unix time.


def exclude_backfills(reader: Reader, arrivals: Iterable[AnyRow]) -> list[AnyRow]:
    """Return the rows of `arrivals`, from `read_arrivals`, that are not backfills."""
    rows = [row for row in arrivals if not _is_old(row)]
    sources = {row.source for row in rows if row.from_feed and not row.dated}
    backlog = {number for source in sources for number in _list_feed_backlog(reader, source)}
    return [row for row in rows if row.number not in backlog]


def _is_old(row: AnyRow) -> bool:
    # For an undated article, `meta` may hold a date in an unrecognised column.
    time = row.time if row.dated else max(_parse_meta_times(row.meta), default=row.received_at)
    return bool(time < row.received_at - BACKFILL_AGE)


def _parse_meta_times(meta: str | None) -> Iterator[float]:
    """Yield each date in `meta` as a timestamp. A date without a time means the end of that day."""
    for value in msgspec.json.decode(meta or "{}").values():
        for settings in _DATE_SETTINGS if isinstance(value, str) else ():
            with suppress(AmbiguousDateError):
                if _DATE_LIKE.search(value[:100]) and (date := parse_date(value, settings)):
                    yield date.timestamp() + (0 if ":" in value else 86_400)


def _list_feed_backlog(reader: Reader, source: str | None) -> list[int]:
    """Return the undated entries of the first fetch from `source`, except the topmost."""
    rows = read_undated_entries(reader.connection, source, MAX_FETCH_ENTRIES)
    times = sorted(row.received_at for row in rows)
    end = next((time for time, later in pairwise(times) if later - time > MAX_FETCH_GAP), times[-1])
    # An edit has a later `received_at`, but keeps its number.
    last_number = max(row.number for row in rows if row.received_at <= end)
    return [row.number for row in rows if row.number <= last_number][FIRST_FETCH_ALERTS:]
