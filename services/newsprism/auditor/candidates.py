"""The candidate label sets of each article: the support of the noise model's latent variable.

A file with n topics has 2**n label sets. Only the `MAX_FREE_TOPICS` most uncertain topics of an
article may change, and its candidates are all combinations of flipping those.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from newsprism.auditor.dataset import Bools
from newsprism.core.arrays import Floats, Ints

Numbers = NDArray[Any]

MAX_FREE_TOPICS = 5  # 2**5 = 32 candidates per article
OBSERVED_LABEL_BONUS = 0.3  # ranks an article's observed labels above improbable other topics
MIN_SET_SUPPORT = 3  # the minimum article count of a frequent multi-label set
MAX_FREQUENT_SETS = 1_500


@dataclass(frozen=True)
class CandidateLabels:
    """The candidate label sets of all articles. Candidate 0 is the observed set."""

    observed: Bools  # the label indicator matrix, of shape (articles, topics)
    free_topics: Ints  # for each article, the columns of `observed` that may change

    @classmethod
    def from_scores(cls, observed: Bools, scores: Floats) -> Self:
        """Choose as free the topics on which out-of-fold `scores` and `observed` differ most."""
        disagreement = np.abs(observed - scores) + OBSERVED_LABEL_BONUS * observed
        ranked = np.argsort(-disagreement, 1, kind="stable")
        return cls(observed, ranked[:, :MAX_FREE_TOPICS].copy())

    @cached_property
    def flips(self) -> Ints:
        """A binary matrix whose row c has a 1 for each free topic that candidate c flips."""
        count = self.free_topics.shape[1]
        return np.arange(1 << count)[:, None] >> np.arange(count) & 1

    @cached_property
    def is_observed(self) -> Bools:
        """For each article and free topic, whether the article has that label in the file."""
        return np.take_along_axis(self.observed, self.free_topics, 1)

    @cached_property
    def added(self) -> Ints:
        """For each article and candidate, the number of labels that the candidate adds."""
        return ~self.is_observed @ self.flips.T

    @cached_property
    def removed(self) -> Ints:
        """For each article and candidate, the number of labels that the candidate removes."""
        return self.is_observed @ self.flips.T

    def sum_over_topics(self, values: Numbers) -> Numbers:
        """Sum per-topic values over the topics in each candidate of each article."""
        values = np.broadcast_to(values, self.observed.shape)
        signs = np.where(self.is_observed, -1, 1)
        changes = signs * np.take_along_axis(values, self.free_topics, 1)
        sums: Numbers = (values * self.observed).sum(1, keepdims=True) + changes @ self.flips.T
        return sums

    def compute_marginals(self, probabilities: Floats) -> Floats:
        """Convert each article's candidate `probabilities` to marginal topic probabilities."""
        marginals = self.observed.astype(float)
        flipped = probabilities @ self.flips
        np.put_along_axis(marginals, self.free_topics, np.abs(self.is_observed - flipped), 1)
        return marginals

    def get_label_set(self, article: int, candidate: int) -> Bools:
        """Return one candidate as a row of the label indicator matrix."""
        labels: Bools = self.observed[article].copy()
        labels[self.free_topics[article]] ^= self.flips[candidate] > 0
        return labels

    def find_frequent_sets(self) -> tuple[Bools, Ints]:
        """Return the file's frequent label sets, and each candidate's index among them.

        An observed set of at most one label is always frequent. A candidate that is not a frequent
        set gets an index equal to the number of frequent sets.
        """
        # As in Zobrist hashing, a set's key combines a random number for each of its topics.
        topic_keys = np.random.default_rng(0).integers(np.full(self.observed.shape[1], 1 << 50))
        keys = self.sum_over_topics(topic_keys)
        unique_keys, rows, counts = np.unique(keys[:, 0], return_index=True, return_counts=True)
        frequent = np.flatnonzero((counts >= MIN_SET_SUPPORT) | (self.observed[rows].sum(1) < 2))
        by_frequency = frequent[np.argsort(-counts[frequent], kind="stable")]
        frequent = np.sort(by_frequency[:MAX_FREQUENT_SETS])
        indices = np.searchsorted(unique_keys[frequent], keys)
        indices[~np.isin(keys, unique_keys[frequent])] = len(frequent)
        return self.observed[rows[frequent]], indices
