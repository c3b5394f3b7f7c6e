"""The interface that Qdrant Edge and a Qdrant server both implement."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import msgspec

from newsprism.core.arrays import Floats
from newsprism.errors import Unavailable

VECTOR_NAME = "text"  # Only a named vector can be omitted from a point.
POSITION_ID = 0  # This point has no vector, and holds the collection's `IndexPosition`.
OVERSAMPLING = 4.0  # candidates per hit from binary quantisation, which are then rescored
HNSW_EF = 128  # At 64, a search is 0.4 ms faster, and story recall falls from 87% to 77%.


class IndexInUse(Unavailable):
    """Another process has the embedded index open, and keeps it up to date itself."""


class Point(NamedTuple):
    id: int
    vector: Floats  # centred and normalised
    first: int  # the time range of the article or the cluster
    last: int


class Search(NamedTuple):
    """A search for the points nearest to a vector, among those that overlap a period."""

    vector: Floats
    since: float | None = None
    until: float | None = None


class Hit(NamedTuple):
    id: int
    cosine: float  # approximate, because the stored vectors are quantised


class IndexPosition(msgspec.Struct):
    """The last sequence number that a collection contains, and the epoch that it belongs to."""

    epoch: str
    sequence: int


class Collection(Protocol):
    """A set of points. Transient errors raise `Unavailable`."""

    def get_position(self) -> IndexPosition | None:
        """Return the stored position, or None if the collection is missing or corrupt."""

    def reset(self, dimensions: int, position: IndexPosition) -> None:
        """Recreate the collection with no points."""

    def upsert(self, points: Sequence[Point], position: IndexPosition) -> None:
        """Store `points`, and only then `position`."""

    def delete(self, ids: Sequence[int]) -> None: ...

    def search(self, searches: Sequence[Search], limit: int) -> list[list[Hit]]:
        """Return up to `limit` hits for each search, the nearest first."""

    def count(self) -> int:
        """Return the number of points, excluding the one that holds the position."""

    def close(self) -> None: ...
