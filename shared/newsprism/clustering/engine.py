"""Single-pass online clustering, with local merges: members in, typed changes out."""

from collections.abc import Callable, Generator, Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeGuard

import numpy as np

from newsprism.clustering.changes import Change, Closed, Created, Joined, Merged, Reassigned
from newsprism.clustering.cluster import SAMPLE_SIZE, Cluster
from newsprism.clustering.member import Member
from newsprism.clustering.records import R
from newsprism.clustering.scorer import Scorer
from newsprism.clustering.splitting import fit_two_means
from newsprism.clustering.working_set import WorkingSet
from newsprism.core.events import compute_digest
from newsprism.text.stopwords import is_well_resourced

PRECOMPUTE_CHUNK_SIZE = 64  # articles
MIN_NAMING_SIZE = 3  # A smaller cluster is named after its first headline.
MAX_MERGE_INTERVAL = 64  # members
MIN_REVIEW_SIZE = 4
MAX_REVIEW_SIZE = 4096  # A review loads all members, and one event lists those that move.
MIN_SPLIT_PART = 3  # members
SPLIT_SAMPLE_SIZE = 32  # members of each half that are scored
CONFIDENT_SCORE = 0.8  # An outlier with this probability stays without a search for alternatives.
OUTLIER_SHARE = 0.25  # A review scores this share of the members, the farthest from the centroid.


class Match(NamedTuple, Generic[R]):
    cluster: Cluster[R]
    score: float


class Engine(Generic[R]):
    """The steps that topics and stories share. Every step counts articles, never batches."""

    record_type: type[R]

    def __init__(
        self,
        scorer: Scorer,
        candidates: WorkingSet[R],
        load_members: Callable[[R], list[Member]],
    ) -> None:
        """`load_members` returns all current members of a cluster that exceeds its sample."""
        self.scorer = scorer
        self.parameters = scorer.parameters
        self.directions = scorer.centring.get_directions
        self._load_members = load_members
        self.candidates = candidates
        self.sequence = 0  # number of articles processed
        self.time = 0  # of the current article
        self.changes: list[Change[R]] = []
        self.modified: dict[str, R] = {}  # the records to store, by id
        # The stored ids that collide with those derived from the batch's articles.
        self.used_ids: set[str] = set()
        self._query_index: int | None = None

    def prepare_members(self, members: Sequence[Member]) -> Generator[Member, None, None]:
        """Yield each of `members` with its sequence number and statistics set.

        Until the next is yielded, `rank_candidates` considers only that member's neighbours.
        """
        try:
            for start in range(0, len(members), PRECOMPUTE_CHUNK_SIZE):
                chunk = members[start : start + PRECOMPUTE_CHUNK_SIZE]
                self.candidates.precompute(chunk)
                for self._query_index, member in enumerate(chunk):
                    self.sequence, self.time = self.sequence + 1, member.time
                    member.sequence = self.sequence
                    self.scorer.annotate(member)
                    yield member
        finally:
            self._query_index = None
            self.candidates.precompute([])

    @classmethod
    def derive_id(cls, *origin: object) -> str:
        """Return a deterministic cluster id for `origin`, which starts with an article revision."""
        return compute_digest(cls.record_type.__name__, *origin)[:16]

    def create_singleton(self, member: Member) -> Cluster[R]:
        """Return a cluster of only `member`, without adding it to the working set."""
        id = self.derive_id(member.revision)
        if id in self.used_ids or id in self.modified:
            id = self.derive_id(member.revision, self.sequence)
        return Cluster(self.create_record(member, id), self.directions, [member])

    def create_record(self, founder: Member, id: str) -> R:
        return self.record_type(
            id=id,
            name=self.get_initial_name(founder),
            founder=founder.key,
            founded=self.sequence,
            size=1,
            first=founder.time,
            last=founder.time,
        )

    def get_initial_name(self, founder: Member) -> str:
        return founder.headline

    def rank_candidates(self, probe: Cluster[R]) -> list[Match[R]]:
        """Return the clusters near `probe` and the current article, the most probable first."""
        candidates = self.candidates.find_candidates(probe, self._query_index, probe.id)
        return self._rank(probe, candidates)

    def find_match(self, singleton: Cluster[R]) -> Match[R] | None:
        """Return the most probable cluster for an article, even below the join threshold."""
        return next(iter(self.rank_candidates(singleton)), None)

    def should_join(self, match: Match[R] | None) -> TypeGuard[Match[R]]:
        return match is not None and match.score >= self.parameters.join_threshold

    def create_cluster(self, singleton: Cluster[R]) -> None:
        """Add a new cluster, and count its founder in the stream's statistics."""
        (member,) = singleton.sample.values()
        self.scorer.frequencies.add(self.sequence, member)
        self.scorer.centring.learn(member)
        self.update(singleton)
        self.add_change(Created, singleton)
        self.add_change(Joined, singleton, member, 1.0)

    def join(self, cluster: Cluster[R], member: Member, score: float) -> Cluster[R]:
        """Add `member`, and return the cluster after any merge that this causes.

        A cluster looks for merges at the sizes 2, 3, 4, 6, 8, 12, 16 and so on. It is reviewed
        whenever its size reaches a power of two, which may move `member` to another cluster.
        """
        previous_size = cluster.size
        # All vectors of a low-resource language are similar, so few of its articles create a
        # cluster. An article that joins without a shared term therefore updates the mean too.
        has_shared_term = not cluster.terms.weights.keys().isdisjoint(member.headline_terms)
        if not (has_shared_term or is_well_resourced(member.language)):
            self.scorer.centring.learn(member)
        self._add(cluster, [member])
        self.add_change(Joined, cluster, member, score)
        interval = min(MAX_MERGE_INTERVAL, 1 << max(0, cluster.size.bit_length() - 2))
        if cluster.size % interval == 0:
            cluster = self.merge_neighbours(cluster)
        if cluster.size.bit_length() > previous_size.bit_length():
            self.review(cluster)
        return cluster

    def review(self, cluster: Cluster[R]) -> None:
        """Split `cluster` if its halves do not belong together, and then reassign its outliers."""
        is_reviewable = MIN_REVIEW_SIZE <= cluster.size <= MAX_REVIEW_SIZE
        if not (is_reviewable and self.is_automatic(cluster.record)):
            return
        is_sampled = cluster.size > len(cluster.sample)
        members = self._load_members(cluster.record) if is_sampled else cluster.list_members()
        targets = [self._split(cluster, members)]
        for outlier in self._find_outliers(cluster, members):
            targets.append(self._reassign(outlier, cluster, members))
        for target in dict.fromkeys(filter(None, targets)):
            if target.size > 1 and target.size >= 2 * target.record.named_at_size:
                self.rename(target)
        if any(targets):
            self.rename(cluster)

    def rename(self, cluster: Cluster[R]) -> None:
        """Give `cluster` a name that fits its current members."""
        cluster.record.named_at_size = cluster.size

    def add_inseparable(self, moved: list[Member], members: list[Member]) -> list[Member]:
        """Return `moved`, followed by the `members` that must move with them."""
        return moved

    def remove_old_revision(self, id: str | None, edited: Cluster[R]) -> Match[R] | None:
        """Remove the previous revision of an edited article from the cluster `id`.

        Return that cluster as a match if `edited` still reaches the join threshold.
        """
        if id is None or id not in self.candidates.records:
            return None
        (cluster,), (member,) = self.candidates.get_clusters([id]), edited.sample.values()
        score = self.scorer.score(edited, cluster)
        self._remove(cluster, [member])
        if score >= self.parameters.join_threshold:
            return Match(cluster, score)
        if not cluster.size:
            self.close(cluster.record)
        return None

    def move(
        self, moved: list[Member], origin: Cluster[R], target: Cluster[R], members: list[Member]
    ) -> None:
        """Move `moved` to `target`, and out of `members`, the full list of `origin`."""
        keys = {member.key for member in moved}
        members[:] = [member for member in members if member.key not in keys]
        for key in keys:
            origin.remove_from_sample(key)
        if len(origin.sample) < min(len(members), SAMPLE_SIZE):
            for member in members:
                if member.key not in origin.sample:
                    origin.add_to_sample(member)
        times = [member.time for member in members]
        origin.record.size -= len(moved)
        origin.record.first, origin.record.last = min(times), max(times)
        self.update(origin)
        self._add(target, moved)
        self.add_change(Reassigned, target, origin.record, moved)

    def merge_neighbours(self, cluster: Cluster[R]) -> Cluster[R]:
        """Merge `cluster` with every similar cluster, and return the result.

        A singleton needs only `join_threshold`, and any other cluster `merge_threshold`.
        """
        join_threshold = self.parameters.join_threshold
        merge_threshold = self.parameters.merge_threshold
        while True:
            pairs = (
                sorted((cluster, other), key=attrgetter("record.seniority"))
                for other, score in self.rank_candidates(cluster)
                if score >= (merge_threshold if other.size > 1 else join_threshold)
            )
            pair = next((pair for pair in pairs if self.is_automatic(pair[1].record)), None)
            if pair is None:
                return cluster
            cluster = self.merge(*pair)

    def is_automatic(self, record: R) -> bool:
        """Return whether the engine may merge the cluster away, or move members out of it."""
        return True

    def merge(self, older: Cluster[R], younger: Cluster[R]) -> Cluster[R]:
        absorbed = younger.record
        for member in younger.sample.values():
            older.add_to_sample(member)
        older.record.absorb(absorbed)
        self.update(older)
        self.candidates.discard(absorbed.id)
        self.mark_modified(absorbed)
        self.add_change(Merged, older, absorbed)
        return older

    def close(self, record: R) -> None:
        record.status = "closed"
        self.candidates.discard(record.id)
        self.mark_modified(record)
        self.changes.append(Closed(record, record.size, self.sequence, self.time))

    def has_doubled(self, cluster: Cluster[R]) -> bool:
        return cluster.size >= max(MIN_NAMING_SIZE, 2 * cluster.record.named_at_size)

    def update(self, cluster: Cluster[R]) -> None:
        self.candidates.put(cluster)
        self.mark_modified(cluster.record)

    def mark_modified(self, record: R) -> None:
        record.sequence = self.sequence
        self.modified[record.id] = record

    def add_change(self, change: type[Change[R]], cluster: Cluster[R], *details: Any) -> None:
        self.changes.append(
            change(cluster.record, cluster.size, self.sequence, self.time, *details)
        )

    def _rank(self, probe: Cluster[R], others: list[Cluster[R]]) -> list[Match[R]]:
        matches = (Match(other, self.scorer.score(probe, other)) for other in others)
        return sorted(matches, key=lambda match: (-match.score, match.cluster.id))

    def _create_probe(self, members: Sequence[Member]) -> Cluster[R]:
        """Return a temporary cluster of `members`, at most `SAMPLE_SIZE`, for scoring."""
        record = Engine.create_record(self, members[0], "")
        record.size, record.last = len(members), max(member.time for member in members)
        return Cluster(record, self.directions, members)

    def _split(self, cluster: Cluster[R], members: list[Member]) -> Cluster[R] | None:
        """Move the half without the oldest member to a new cluster, below `split_threshold`."""
        if len(members) < 2 * MIN_SPLIT_PART:
            return None
        sides = (
            self.directions(members) @ fit_two_means(self.directions(cluster.list_members())) > 0
        )
        halves = [list(compress(members, sides == side)) for side in (sides[0], not sides[0])]
        if min(map(len, halves)) < MIN_SPLIT_PART:
            return None
        probes = (sorted(half, key=attrgetter("key"))[:SPLIT_SAMPLE_SIZE] for half in halves)
        if self.scorer.score(*map(self._create_probe, probes)) >= self.parameters.split_threshold:
            return None
        return self._transfer(halves[1], cluster, None, members)

    def _find_outliers(self, cluster: Cluster[R], members: list[Member]) -> list[Member]:
        cosines = self.directions(members) @ cluster.total
        order = np.argsort(cosines, kind="stable")[: int(OUTLIER_SHARE * len(members))]
        # Members of formats 1 and 2 have no term weights or entities, so they score too low.
        return [members[index] for index in order if members[index].term_weights]

    def _reassign(
        self, member: Member, origin: Cluster[R], members: list[Member]
    ) -> Cluster[R] | None:
        """Move `member` to a more probable cluster, or to its own if it fits none."""
        if all(other is not member for other in members):
            return None  # It has already moved with an inseparable member.
        probe, is_sampled = self._create_probe([member]), member.key in origin.sample
        origin.remove_from_sample(member.key)
        own_score = self.scorer.score(probe, origin)
        if is_sampled:
            origin.add_to_sample(member)
        if own_score >= CONFIDENT_SCORE:
            return None
        others = self.candidates.find_candidates(probe, None, origin.id)
        best = next(iter(self._rank(probe, others)), None)
        if self.should_join(best) and best.score > own_score:
            return self._transfer([member], origin, best.cluster, members)
        if own_score < self.parameters.split_threshold:
            return self._transfer([member], origin, None, members)
        return None

    def _transfer(
        self,
        moved: list[Member],
        origin: Cluster[R],
        target: Cluster[R] | None,
        members: list[Member],
    ) -> Cluster[R] | None:
        """Move `moved` to `target` or a new cluster, unless that would empty `origin`."""
        moved = self.add_inseparable(moved, members)
        if len(moved) == len(members):
            return None
        if target is None:
            founder = moved[0]
            id = self.derive_id(founder.revision, origin.id, self.sequence, founder.key)
            target = Cluster(self.create_record(founder, id), self.directions)
            target.record.size = 0
            self.scorer.frequencies.add(self.sequence, founder)
        self.move(moved, origin, target, members)
        return target

    def _add(self, cluster: Cluster[R], members: Sequence[Member]) -> None:
        record = cluster.record
        for member in members:
            cluster.add_to_sample(member)
            record.first = min(record.first, member.time)
            record.last = max(record.last, member.time)
        record.size += len(members)
        self.update(cluster)

    def _remove(self, cluster: Cluster[R], members: Sequence[Member]) -> None:
        for member in members:
            cluster.remove_from_sample(member.key)
        record = cluster.record
        record.size -= len(members)
        if cluster.sample and len(cluster.sample) == record.size:
            times = [member.time for member in cluster.sample.values()]
            record.first, record.last = min(times), max(times)
        self.update(cluster)
