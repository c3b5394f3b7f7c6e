"""The vector index of topic or story centroids, for candidates outside a stage's working set."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection

from newsprism.core.arrays import dequantize_all, normalize_vectors
from newsprism.storage.clusters import ClusterTables
from newsprism.storage.collection import Collection, Point
from newsprism.storage.database import Database
from newsprism.storage.header import Header
from newsprism.storage.index import VectorIndex


class ClusterIndex(VectorIndex):
    """An index with a point for each non-empty cluster in `tables`."""

    def __init__(
        self,
        database: Database,
        open_collection: Callable[[], Collection],
        tables: ClusterTables[Any],
    ) -> None:
        super().__init__(
            database, open_collection, tables.clusters.c.sequence, self._read_centroids
        )
        self._tables = tables

    def _read_centroids(
        self, connection: Connection, header: Header, sequences: range
    ) -> list[Point]:
        """Compute the centroid from the members for each cluster that stores no summary."""
        tables, columns = self._tables, self._tables.clusters.c
        is_changed = columns.sequence.between(sequences[0], sequences[-1])
        stored = tables.find_clusters(connection, is_changed, columns.size > 0)
        centroids = {record.id: summary.centroid for record, summary in stored if summary}
        unsummarised = [record for record, summary in stored if not summary]
        samples, centre = (
            tables.read_samples(connection, unsummarised),
            header.build_profile().centre,
        )
        for record, sample in zip(unsummarised, samples, strict=True):
            vectors = dequantize_all([member.vector for member in sample], len(centre))
            centroids[record.id] = normalize_vectors(vectors - centre).sum(axis=0)
        return [
            Point(
                to_point_id(record.id),
                normalize_vectors(centroids[record.id]),
                record.first,
                record.last,
            )
            for record, _ in stored
        ]


def to_point_id(cluster_id: str) -> int:
    """Convert a `cluster_id` of 16 hexadecimal digits to a 64-bit Qdrant point id."""
    return int(cluster_id, 16)


def to_cluster_id(point_id: int) -> str:
    return f"{point_id:016x}"
