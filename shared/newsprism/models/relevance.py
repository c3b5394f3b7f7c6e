"""The classifier that generalises a watch's verdicts to its other matches.

All matches share a name, so rejections alone would move a regression against all of them. A
rejection therefore excludes only its near neighbours, and the kernel ridge regression uses
rejections in proportion to the accepted examples. A whole story needs two rejections: one alone
excludes only near-duplicates. `benchmarks.relevance` has the tuning data.
"""

from typing import NamedTuple, Self

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.models.heads import sigmoid
from newsprism.models.kernel_ridge import fit_kernel_ridge

MAX_EXAMPLES = 250  # the latest of each class
MIN_COSINES = 0.75, 0.5  # to the nearest rejection, or else to the second nearest
MAX_REJECTED_PER_ACCEPTED = 5  # in the regression
RIDGE_PENALTY = 1.0
PRIOR_INTERCEPT = 0.4  # towards relevance; divided by the accepted count plus 1
LOGIT_SCALE = 10


class RelevanceClassifier(NamedTuple):
    """A classifier of centred unit vectors."""

    accepted: Floats
    rejected: Floats
    weights: Floats

    @classmethod
    def fit(cls, accepted: Floats, rejected: Floats) -> Self:
        """Fit to the vectors of both classes, each with the latest verdict last."""
        if not len(accepted) or len(rejected) < len(MIN_COSINES):
            return cls(accepted, rejected, np.zeros(accepted.shape[1], np.float32))
        vectors = np.vstack([accepted, rejected[-MAX_REJECTED_PER_ACCEPTED * len(accepted) :]])
        targets = np.where(np.arange(len(vectors)) < len(accepted), 1.0, -1.0)
        penalties = np.full(len(vectors), RIDGE_PENALTY)
        duals, _ = fit_kernel_ridge(vectors @ vectors.T, targets, penalties)
        return cls(accepted, rejected, vectors.T @ duals)

    def predict_probabilities(self, vectors: Floats) -> Floats:
        """Return an uncalibrated probability of relevance for each of `vectors`."""
        scores = vectors @ self.weights + PRIOR_INTERCEPT / (1 + len(self.accepted))
        accepted_cosines = (vectors @ self.accepted.T).max(axis=1, initial=-1)
        ranked_cosines = np.sort(vectors @ self.rejected.T).T[::-1]
        for minimum, cosines in zip(MIN_COSINES, ranked_cosines, strict=False):
            scores = np.minimum(scores, np.maximum(accepted_cosines, minimum) - cosines)
        return sigmoid(LOGIT_SCALE * scores)

    def predict(self, vectors: Floats) -> list[bool]:
        return list(map(bool, self.predict_probabilities(vectors) >= 0.5))
