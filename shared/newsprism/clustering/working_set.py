"""The clusters in memory, and nearest-neighbour search over their centroids."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from newsprism.clustering.centring import Centring
from newsprism.clustering.cluster import Cluster
from newsprism.clustering.member import Member
from newsprism.clustering.records import R

CENTROID_GRID = 2.0**11  # float16 stores a centroid on this grid exactly.
NEIGHBOR_COUNT = 24  # clusters that are ranked by their exact cosine and by time
SHORTLIST_SIZE = 4  # clusters that are scored
TIME_PENALTY = 0.1


class ClusterSummary(NamedTuple):
    """The values that rank a candidate. For many clusters, each field is an array."""

    centroid: Any
    time: Any
    spread: Any
    last: Any
    first: Any


def summarize_cluster(cluster: Cluster[Any]) -> ClusterSummary:
    """Return a summary whose centroid has the square root of the mean vector's norm."""
    scale = (cluster.norm * len(cluster.sample)) ** 0.5
    centroid = np.rint(cluster.total * (CENTROID_GRID / (scale or 1))) / CENTROID_GRID
    record = cluster.record
    return ClusterSummary(centroid, cluster.time, cluster.spread, record.last, record.first)


class WorkingSet(Generic[R]):
    """Holds cluster summaries in a matrix, and loads each cluster's sample on first use."""

    def __init__(
        self,
        centring: Centring,
        load_samples: Callable[[Sequence[R]], list[list[Member]]],
        horizon: float = np.inf,
    ) -> None:
        """Clusters more than `horizon` seconds apart are not candidates for each other."""
        self.records: dict[str, R] = {}
        self.horizon = horizon
        self._centring = centring
        self._load_samples = load_samples
        self._clusters: dict[str, Cluster[R]] = {}
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        self._centroids = np.zeros((64, len(centring.centre)), np.float32)
        self._scalars = np.zeros((len(ClusterSummary._fields) - 1, 64))
        self.precompute([])

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, stored: Iterable[tuple[R, ClusterSummary | None]]) -> None:
        """Add stored clusters. Those without a summary are loaded whole."""
        unsummarized_ids = []
        for record, summary in stored:
            self.records[record.id] = record
            if summary:
                self._put_summary(record.id, summary)
            else:
                unsummarized_ids.append(record.id)
        for cluster in self.get_clusters(unsummarized_ids):
            self.put(cluster)

    def put(self, cluster: Cluster[R]) -> None:
        """Add `cluster`, or update its summary."""
        self.records[cluster.id], self._clusters[cluster.id] = cluster.record, cluster
        self._put_summary(cluster.id, summarize_cluster(cluster))

    def discard(self, id: str) -> None:
        if self.records.pop(id, None) is None:
            return
        self._clusters.pop(id, None)
        row, last = self._rows.pop(id), len(self._ids) - 1
        last_id = self._ids.pop()
        if row != last:
            self._ids[row], self._rows[last_id] = last_id, row
            for array in (self._centroids, self._scalars.T, self._cosines.T):
                array[row] = array[last]

    def get_clusters(self, ids: Sequence[str]) -> list[Cluster[R]]:
        if missing := [self.records[id] for id in dict.fromkeys(ids) if id not in self._clusters]:
            for record, sample in zip(missing, self._load_samples(missing), strict=True):
                self._clusters[record.id] = Cluster(record, self._centring.get_directions, sample)
        return [self._clusters[id] for id in ids]

    def get_summary(self, id: str) -> ClusterSummary:
        row = self._rows[id]
        return ClusterSummary(self._centroids[row], *self._scalars[:, row].tolist())

    def precompute(self, members: Sequence[Member]) -> None:
        """Compare `members` with all centroids in one matrix product, for `find_candidates`.

        A matrix-vector product for each article would dominate the stage's time.
        """
        self._queries = self._centring.get_directions(members)
        self._cosines = np.empty((len(members), len(self._centroids)), np.float32)
        self._cosines[:, : len(self)] = self._queries @ self._centroids[: len(self)].T

    def find_candidates(
        self, probe: Cluster[R], query_index: int | None, excluded_id: str
    ) -> list[Cluster[R]]:
        """Return the clusters nearest to `probe`, other than `excluded_id`.

        With a `query_index`, only the neighbours of that precomputed member are considered.
        """
        summary, count = summarize_cluster(probe), len(self)
        if query_index is None:
            cosines = self._centroids[:count] @ summary.centroid
        else:
            cosines = self._cosines[query_index, :count].copy()
        if self.horizon < np.inf:
            others = ClusterSummary(None, *self._scalars[:, :count])
            is_early = others.last < summary.first - self.horizon
            np.putmask(cosines, is_early | (others.first > summary.last + self.horizon), -np.inf)
        if excluded_id in self._rows:
            cosines[self._rows[excluded_id]] = -np.inf
        # `argpartition` is ten times slower than this when most of the values are equal.
        exceeds_limit = count > NEIGHBOR_COUNT
        cutoff = (
            np.partition(cosines, -NEIGHBOR_COUNT)[-NEIGHBOR_COUNT] if exceeds_limit else -np.inf
        )
        (rows,) = (cosines >= cutoff if cutoff > -np.inf else cosines > cutoff).nonzero()
        neighbors = ClusterSummary(self._centroids.take(rows, 0), *self._scalars.take(rows, 1))
        scores = neighbors.centroid @ summary.centroid
        if self.horizon < np.inf:
            hours = np.floor(np.abs(neighbors.time - summary.time) / 3600)
            scores = scores - TIME_PENALTY * np.log1p((hours / neighbors.spread) ** 2)
        best_rows = rows[scores.argsort()[-SHORTLIST_SIZE:]].tolist()
        return self.get_clusters([self._ids[row] for row in best_rows])

    def _put_summary(self, id: str, summary: ClusterSummary) -> None:
        row = self._rows.setdefault(id, len(self._ids))
        if row == len(self._ids):
            self._ids.append(id)
        if row == len(self._centroids):
            self._centroids = np.vstack([self._centroids, self._centroids])
            self._scalars = np.hstack([self._scalars, self._scalars])
            self._cosines = np.hstack([self._cosines, self._cosines])
        self._centroids[row], self._scalars[:, row] = summary.centroid, summary[1:]
        self._cosines[:, row] = self._queries @ summary.centroid
