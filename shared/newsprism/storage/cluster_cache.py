"""An LRU cache that bounds a stage's working set, backed by the centroid index."""

import heapq
import math
from collections.abc import Sequence
from typing import Generic

from sqlalchemy import ColumnElement, Connection

from newsprism.clustering.cluster import Directions
from newsprism.clustering.member import Member
from newsprism.clustering.records import R
from newsprism.clustering.working_set import WorkingSet
from newsprism.core.arrays import Floats
from newsprism.storage.cluster_index import to_cluster_id
from newsprism.storage.clusters import ClusterTables
from newsprism.storage.collection import Search
from newsprism.storage.index import VectorIndex

INDEX_HITS = 5  # per article
# Loading a cluster costs more than scoring it. So a hit is skipped if its cosine is under
# `MIN_COSINE`, or more than `MARGIN` below the best hit's.
MIN_COSINE, MARGIN = 0.2, 0.25


class ClusterCache(Generic[R]):
    """Evicts the least recently changed clusters. An evicted cluster can still gain members."""

    def __init__(
        self,
        tables: ClusterTables[R],
        working_set: WorkingSet[R],
        index: VectorIndex,
        capacity: int,
    ) -> None:
        self._tables = tables
        self._working_set = working_set
        self._index = index
        self._capacity = capacity
        # Every candidate with a higher sequence number is in memory. None: nothing is evicted.
        self._evicted_sequence: int | None = None

    def load_latest(self, connection: Connection, is_candidate: ColumnElement[bool]) -> None:
        """Fill the working set with the latest clusters that satisfy `is_candidate`."""
        order = [self._tables.clusters.c.sequence.desc()]
        latest = self._tables.find_clusters(
            connection, is_candidate, order=order, limit=self._capacity + 1
        )
        self._working_set.add(latest[: self._capacity])
        if len(latest) > self._capacity:
            self._evicted_sequence = latest[-1][0].sequence

    def evict_excess(self) -> None:
        """Evict down to the capacity. Call this between batches, when every change is stored."""
        records = self._working_set.records.values()
        excess_count = len(records) - self._capacity
        for record in heapq.nsmallest(excess_count, records, lambda record: record.sequence):
            self._evicted_sequence = max(self._evicted_sequence or 0, record.sequence)
            self._working_set.discard(record.id)

    def find_evicted(
        self, connection: Connection, members: Sequence[Member], directions: Directions
    ) -> set[str]:
        """Return the ids of the clusters outside the working set that `members` might join."""
        if self._evicted_sequence is None or not members:
            return set()
        searches = [
            _build_search(direction, member.time, self._working_set.horizon)
            for member, direction in zip(members, directions(members), strict=True)
        ]
        ids = {
            to_cluster_id(hit.id)
            for hits in self._index.search(searches, INDEX_HITS, until=self._evicted_sequence)
            for hit in hits
            if hit.cosine >= max(MIN_COSINE, hits[0].cosine - MARGIN)
        }
        # An absorbed cluster keeps its point, which then stands for the merge target.
        current = self._tables.resolve(connection, ids.difference(self._working_set.records))
        return {record.id for record in current.values()}


def _build_search(direction: Floats, time: int, horizon: float) -> Search:
    if math.isinf(horizon):
        return Search(direction)
    return Search(direction, time - horizon, time + horizon)
