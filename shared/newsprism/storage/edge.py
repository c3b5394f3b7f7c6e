"""A collection in Qdrant Edge, which runs inside this process."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
import qdrant_edge as edge
from filelock import FileLock, Timeout

from newsprism.errors import Unavailable
from newsprism.storage.collection import (
    HNSW_EF,
    OVERSAMPLING,
    POSITION_ID,
    VECTOR_NAME,
    Hit,
    IndexInUse,
    IndexPosition,
    Point,
    Search,
)

# Edge writes through memory maps, so a full disk would kill the process with SIGBUS.
MIN_FREE_BYTES = 128 * 2**20
LOCK_TIMEOUT = 2  # seconds; waiting for a borrowed copy is cheaper than building another
# Building an HNSW graph holds the GIL for about 0.1 ms per point, so segments are kept small.
GRAPH_THRESHOLD, MAX_SEGMENT_SIZE = 6_000, 24_000  # kilobytes of vectors


class EdgeCollection:
    """A collection whose files only one process at a time can open.

    Each process locks the first free copy, so that a suspended process blocks no other.
    """

    def __init__(self, directory: Path, use_hnsw: bool, borrowed: bool = False) -> None:
        """With `use_hnsw`, a large collection gets an HNSW graph; otherwise searches scan it.

        With `borrowed`, raise `IndexInUse` if the first copy is locked.
        """
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._use_hnsw = use_hnsw
        self._shard: edge.EdgeShard | None = None
        for copy_index in count():
            self._directory = directory / str(copy_index)
            self._lock = FileLock(directory / f"{copy_index}.lock", thread_local=False)
            has_next_copy = (directory / str(copy_index + 1)).exists()
            with suppress(Timeout):
                self._lock.acquire(timeout=0 if borrowed or has_next_copy else LOCK_TIMEOUT)
                return
            if borrowed:
                raise IndexInUse(f"another process is using {directory}")

    def get_position(self) -> IndexPosition | None:
        try:
            self._shard = self._shard or edge.EdgeShard.load(str(self._directory))
            (record,) = self._shard.retrieve([POSITION_ID], True, False)
        except Exception:  # Edge raises nothing more specific.
            return None
        return msgspec.convert(record.payload, IndexPosition)

    def reset(self, dimensions: int, position: IndexPosition) -> None:
        self._close_shard()
        shutil.rmtree(self._directory, ignore_errors=True)
        self._directory.mkdir()
        self._check_space()
        # Turbo4 stores four bits per value. Hits are rescored with the database's vectors.
        datatype = edge.VectorStorageDatatype.Turbo4  # type: ignore[attr-defined]
        vectors = edge.EdgeVectorParams(dimensions, edge.Distance.Dot, datatype=datatype)
        config = edge.EdgeConfig(
            {VECTOR_NAME: vectors},
            hnsw_config=edge.HnswIndexConfig(16, 64, GRAPH_THRESHOLD // 4, 1, payload_m=0),
            quantization_config=edge.BinaryQuantizationConfig(),
            optimizers=edge.EdgeOptimizersConfig(
                max_segment_size=MAX_SEGMENT_SIZE if self._use_hnsw else None,
                indexing_threshold=GRAPH_THRESHOLD if self._use_hnsw else 0,
            ),
            wal_enabled=False,  # The database is the log.
        )
        self._shard = edge.EdgeShard.create(str(self._directory), config)
        with self._use_shard() as shard:
            for field in ("first", "last"):
                schema_type = edge.PayloadSchemaType.Float
                shard.update(edge.UpdateOperation.create_field_index(field, schema_type))
        self.upsert([], position)

    def upsert(self, points: Sequence[Point], position: IndexPosition) -> None:
        self._check_space()
        converted = [
            edge.Point(id, {VECTOR_NAME: vector.tolist()}, {"first": first, "last": last})
            for id, vector, first, last in points
        ]
        marker = edge.Point(POSITION_ID, {}, msgspec.to_builtins(position))
        with self._use_shard() as shard:
            for batch in (converted, [marker]):
                shard.update(edge.UpdateOperation.upsert_points(batch))
                shard.flush()
            if self._use_hnsw and shard.optimize():
                shard.flush()

    def delete(self, ids: Sequence[int]) -> None:
        self._check_space()
        with self._use_shard() as shard:
            shard.update(edge.UpdateOperation.delete_points(list(ids)))
            shard.optimize()  # This frees the disk once a fifth of a segment is deleted.
            shard.flush()

    def search(self, searches: Sequence[Search], limit: int) -> list[list[Hit]]:
        rescoring = edge.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING)
        requests = [
            edge.QueryRequest(
                limit,
                query=edge.Query.Nearest(search.vector.tolist(), using=VECTOR_NAME),
                filter=_build_filter(search),
                params=edge.SearchParams(hnsw_ef=HNSW_EF, quantization=rescoring),
            )
            for search in searches
        ]
        with self._use_shard() as shard:
            results = shard.query_batch(edge.QueryBatchRequest(requests))
        return [[Hit(int(hit.id), hit.score) for hit in hits] for hits in results]

    def count(self) -> int:
        with self._use_shard() as shard:
            return shard.count(edge.CountRequest(True)) - 1

    def close(self) -> None:
        self._close_shard()
        self._lock.release()

    def _close_shard(self) -> None:
        shard, self._shard = self._shard, None
        if shard:
            shard.close()

    def _check_space(self) -> None:
        if shutil.disk_usage(self._directory).free < MIN_FREE_BYTES:
            raise Unavailable(
                f"the disk of {self._directory} is full: the vector index needs space"
            )

    @contextmanager
    def _use_shard(self) -> Iterator[edge.EdgeShard]:
        assert self._shard, "`get_position` or `reset` opens the collection"
        try:
            yield self._shard
        except Exception as error:  # Edge raises nothing more specific.
            raise Unavailable(f"the vector index in {self._directory} failed: {error}") from error


def _build_filter(search: Search) -> edge.Filter | None:
    bounds = {"last": {"gte": search.since}, "first": {"lte": search.until}}
    conditions = [
        edge.FieldCondition(field, range=edge.RangeFloat(**bound))
        for field, bound in bounds.items()
        if None not in bound.values()
    ]
    return edge.Filter(must=[*conditions]) if conditions else None
