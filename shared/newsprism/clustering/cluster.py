"""A cluster in memory: a bounded sample of its members, and sums over that sample."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from operator import mul
from typing import Generic, TypeVar

from newsprism.clustering.member import FULL_LENGTH, Member
from newsprism.clustering.names import Key, Subject, analyze_name, select_subjects
from newsprism.clustering.records import R
from newsprism.core.arrays import Floats
from newsprism.text.publishers import UNKNOWN_PUBLISHER
from newsprism.text.stopwords import is_well_resourced

K = TypeVar("K")

SAMPLE_SIZE = 128
PRIOR_SPREAD, MIN_SPREAD = 10.0, 6.0  # hours
LEADING_TERM_COUNT = 2
MIN_RARE_WEIGHT = 150

# Returns the centred vectors of members, one row each.
Directions = Callable[[Sequence[Member]], Floats]


class TermVector:
    """A sum of sparse vectors. All values are integers, so the order of addition is irrelevant."""

    __slots__ = ("norm_squared", "norm_sum", "weights")

    def __init__(self) -> None:
        self.weights: dict[str, int] = {}
        self.norm_squared = 0  # of the sum
        self.norm_sum = 0  # of the vectors that were added

    def add(self, weights: dict[str, int], sign: int) -> None:
        """Add `weights` if `sign` is 1, or subtract them if it is -1."""
        square = sum(map(mul, weights.values(), weights.values()))
        self.norm_sum += sign * math.isqrt(square)
        totals = self.weights
        if not totals and sign > 0:
            self.weights, self.norm_squared = weights, square
            return
        product = 0
        for term, weight in weights.items():
            previous = totals.pop(term, 0)
            product += previous * weight
            if total := previous + sign * weight:
                totals[term] = total
        self.norm_squared += square + 2 * sign * product

    def dot(self, other: "TermVector") -> int:
        weights, other_weights = self.weights, other.weights
        shared_terms = weights.keys() & other_weights.keys()
        return sum([weights[term] * other_weights[term] for term in shared_terms])


class Cluster(Generic[R]):
    """The sample is a bottom-k sample: the members with the lowest keys, which are hashes.

    It does not depend on the order of arrival, so a restart or another replica has the same one.
    """

    _subjects: dict[Subject, float] | None
    _leading_terms: list[str] | None

    def __init__(self, record: R, directions: Directions, members: Sequence[Member] = ()) -> None:
        """`members`, at most `SAMPLE_SIZE`, must already be counted in `record.size`."""
        self.record = record
        self.directions = directions
        self.sample = {member.key: member for member in members}
        self.total: Floats = directions(members).sum(axis=0)
        self.terms, self.headline_terms = TermVector(), TermVector()
        self.name_keys: dict[Key, int] = {}
        self._subject_counts: dict[Subject, int] = {}
        self.languages: dict[str, int] = {}
        self.publishers: dict[str, int] = {}
        self.low_resource_count = self._times = self._times_squared = self._lengths = 0
        for member in members:
            self._update_counts(member, 1)
        self._update_statistics()

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def size(self) -> int:
        return self.record.size

    @property
    def subjects(self) -> dict[Subject, float]:
        """The names, places and figures that are typical of the members' headlines."""
        if self._subjects is None:
            self._subjects = select_subjects(self._subject_counts, len(self.sample))
        return self._subjects

    @property
    def leading_terms(self) -> list[str]:
        """The first rare terms of one member's headline, which usually name its subject."""
        if self._leading_terms is None:
            member = self.sample[min(self.sample)]
            pairs = zip(member.headline_terms, member.term_weights, strict=False)
            rare_terms = [term for term, weight in pairs if weight >= MIN_RARE_WEIGHT]
            self._leading_terms = rare_terms[:LEADING_TERM_COUNT]
        return self._leading_terms

    def list_members(self) -> list[Member]:
        """Return the sample, oldest first."""
        return sorted(self.sample.values(), key=lambda member: (member.sequence, member.key))

    def add_to_sample(self, member: Member) -> None:
        """Add `member` to the sample, if its key is low enough."""
        if len(self.sample) == SAMPLE_SIZE:
            max_key = max(self.sample)
            if member.key > max_key:
                return
            self.remove_from_sample(max_key)
        self.sample[member.key] = member
        self.total += self.directions([member])[0]
        self._update_counts(member, 1)
        self._update_statistics()

    def remove_from_sample(self, key: str) -> None:
        if member := self.sample.pop(key, None):
            self.total -= self.directions([member])[0]
            self._update_counts(member, -1)
            self._update_statistics()

    def _update_statistics(self) -> None:
        count = len(self.sample) or 1
        scatter = (self._times_squared * count - self._times**2) / (count * 3600**2)
        self.norm = math.sqrt(self.total @ self.total)
        self.time = self._times / count  # the mean of the members' times
        # The standard deviation of the members' times in hours, shrunk to a prior.
        self.spread = max(MIN_SPREAD, math.sqrt((scatter + 3 * PRIOR_SPREAD**2) / (count + 2)))
        self.length = self._lengths / (FULL_LENGTH * count)  # 0 without bodies, at most 1
        self._subjects = None
        self._leading_terms = None

    def _update_counts(self, member: Member, sign: int) -> None:
        weights, headline_length = member.get_term_weights(), len(member.headline_terms)
        self._lengths += sign * min(len(weights) - headline_length, FULL_LENGTH)
        self.headline_terms.add(dict(islice(weights.items(), headline_length)), sign)
        self.terms.add(weights, sign)
        adjust_count(self.languages, member.language or "", sign)
        if member.publisher != UNKNOWN_PUBLISHER:
            adjust_count(self.publishers, member.publisher, sign)
        self.low_resource_count += sign * (not is_well_resourced(member.language))
        for name in member.names:
            keys, subject = analyze_name(name, member.language)
            for key in keys:
                adjust_count(self.name_keys, key, sign)
            if subject:
                adjust_count(self._subject_counts, subject, sign)
        self._times += sign * member.time
        self._times_squared += sign * member.time**2


def adjust_count(counts: dict[K, int], key: K, change: int) -> None:
    """Add `change` to the count of `key`, and delete the key if the count becomes zero."""
    if count := counts.get(key, 0) + change:
        counts[key] = count
    else:
        counts.pop(key)
