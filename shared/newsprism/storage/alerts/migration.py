"""Import of the watches and webhook cursors of format 1."""

from collections.abc import Callable, Iterable

import msgspec
from sqlalchemy import Connection

from newsprism.errors import BadRecord
from newsprism.storage.alerts.matches import MatchPosition, start_matching
from newsprism.storage.alerts.watches import Watch, insert_watch, validate_query
from newsprism.storage.queries.reader import Reader

Offset = tuple[int, int]  # A write time in microseconds, and an article count.

ENABLED_CURSOR, EMERGING_CURSOR = "turned on", "emerging"  # The cursors without a watch.


class StoredWatch(msgspec.Struct, kw_only=True):
    id: str
    phrase: str | None = None
    topic: str | None = None
    strictness: float = 1.0
    start: Offset


class StoredCursor(msgspec.Struct):
    subject: str
    done: Offset  # The last delivered offset.


def import_format_1(
    connection: Connection,
    watch_points: Iterable[bytes],
    cursor_points: Iterable[bytes],
    article_number: Callable[[int, int], int],
    event_sequence: Callable[[int], int],
) -> None:
    """Insert the watches under their ids, and resume delivery at their cursors.

    The points are JSON payloads. `article_number(written, sequence)` and `event_sequence(written)`
    map an offset to the last article and story event stored by then.
    """
    cursors = (msgspec.json.decode(point, type=StoredCursor) for point in cursor_points)
    offsets = {cursor.subject: cursor.done for cursor in cursors}
    enabled = offsets.get(ENABLED_CURSOR, (0, 0))
    positions = []
    for point in watch_points:
        old = msgspec.json.decode(point, type=StoredWatch)
        query = old.phrase and _convert_phrase(Reader(connection), old.phrase)
        watch = Watch(id=old.id, name="", query=query, topic=old.topic, strictness=old.strictness)
        positions.append(article_number(*max(old.start, enabled, offsets.get(old.id, enabled))))
        insert_watch(connection, watch, positions[-1])
    if ENABLED_CURSOR in offsets:
        emerging = offsets.get(EMERGING_CURSOR, enabled)
        article = min(positions, default=article_number(*emerging))
        start_matching(connection, MatchPosition(article, event_sequence(emerging[0])))


def _convert_phrase(reader: Reader, phrase: str) -> str:
    """Return `phrase` if it is a valid query, and otherwise an `about:` query of its words."""
    try:
        validate_query(reader, phrase)
    except BadRecord:
        text = "".join(char if char.isalnum() or char in "'-" else " " for char in phrase)
        return f'about:"{" ".join(text.split())}"'
    return phrase
