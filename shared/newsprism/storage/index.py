"""A vector index that is derived from the database, and rebuilt from it after a crash or a loss."""

import threading
from collections.abc import Callable, Sequence

from sqlalchemy import ColumnElement, Connection, func, select

from newsprism.storage.collection import Collection, Hit, IndexPosition, Point, Search
from newsprism.storage.database import Database
from newsprism.storage.header import Header, read_header

SYNC_PAGE_SIZE = 4096  # sequence numbers per sync step
MAX_GROWTH = 1.25  # points per row, above which the index is rebuilt

# A reader returns the points of the rows whose sequence number lies in a range.
PointReader = Callable[[Connection, Header, range], list[Point]]


class VectorIndex:
    """A thread-safe index. Its hits may include rows that have been deleted."""

    def __init__(
        self,
        database: Database,
        open_collection: Callable[[], Collection],
        sequence: ColumnElement[int],
        read_points: PointReader,
    ) -> None:
        """The column `sequence` must increase whenever a row's point changes."""
        self._database = database
        self._open_collection = open_collection
        self._sequence = sequence
        self._read_points = read_points
        self._cached_collection: Collection | None = None
        self._checked_epoch = ""
        self._lock = threading.RLock()

    def sync(self, until: int | None = None, max_pages: int | None = None) -> int:
        """Index new rows, at least up to sequence `until`, and return the last sequence indexed."""
        page_count = 0
        while True:
            with self._lock, self._database.read() as connection:
                header = read_header(connection)
                indexed = self._check_position(connection, header)
                if (until is not None and indexed >= until) or page_count == max_pages:
                    return indexed
                next_query = select(func.min(self._sequence)).where(self._sequence > indexed)
                if (start := connection.scalar(next_query)) is None:
                    return indexed
                last = connection.scalar(select(func.max(self._sequence))) or start
                end = min(start + SYNC_PAGE_SIZE - 1, last)
                points = self._read_points(connection, header, range(start, end + 1))
                self._collection.upsert(points, IndexPosition(header.index_epoch, end))
                page_count += 1

    def search(
        self, searches: Sequence[Search], limit: int, until: int | None = None
    ) -> list[list[Hit]]:
        """Sync up to `until`, and return each search's hits, the nearest first."""
        with self._lock:
            self.sync(until)
            return self._collection.search(searches, limit)

    def delete(self, ids: Sequence[int]) -> None:
        with self._lock:
            if ids and self._collection.get_position():
                self._collection.delete(ids)

    def close(self) -> None:
        """Release the collection. A later call reopens it."""
        with self._lock:
            collection, self._cached_collection = self._cached_collection, None
            if collection:
                collection.close()

    @property
    def _collection(self) -> Collection:
        self._cached_collection = self._cached_collection or self._open_collection()
        return self._cached_collection

    def _check_position(self, connection: Connection, header: Header) -> int:
        position = self._collection.get_position()
        if (
            not position
            or position.epoch != header.index_epoch
            or self._is_stale(connection, header)
        ):
            position = IndexPosition(header.index_epoch, 0)
            self._collection.reset(header.build_profile().dimensions, position)
        return position.sequence

    def _is_stale(self, connection: Connection, header: Header) -> bool:
        """Return whether the collection holds too many points of deleted rows.

        Points are counted only when the header's epoch has changed, as it does on each deletion.
        """
        checked_epoch, self._checked_epoch = self._checked_epoch, header.epoch
        if checked_epoch == header.epoch:
            return False
        row_count = connection.scalar(select(func.count(self._sequence))) or 0
        return self._collection.count() > MAX_GROWTH * row_count + SYNC_PAGE_SIZE
