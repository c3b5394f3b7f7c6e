"""Optional non-linear classifiers on the embedding.

`softmax` and `sigmoid` are defined here so that the gate and classifier do not import SciPy.
"""

from typing import Literal

import numpy as np
from msgspec import Struct

from newsprism.core.arrays import Floats


class NearestNeighbours(Struct, frozen=True, tag=True):
    """A k-nearest-neighbours classifier, whose votes are weighted by a softmax of the cosines."""

    vectors: Floats
    targets: Floats
    count: int
    sharpness: float  # the softmax's inverse temperature

    def compute_scores(self, vectors: Floats) -> Floats:
        cosines = vectors @ self.vectors.T
        count = min(self.count, len(self.vectors))
        nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
        votes = softmax(self.sharpness * np.take_along_axis(cosines, nearest, axis=1))
        scores: Floats = np.einsum("nk,nkt->nt", votes, self.targets[nearest])
        return scores


class FeedForward(Struct, frozen=True, tag=True):
    """A multi-layer perceptron."""

    weights: list[Floats]
    biases: list[Floats]
    activation: Literal["relu", "tanh"]
    exclusive: bool  # single-label, as opposed to multi-label

    def compute_scores(self, vectors: Floats) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            hidden = vectors @ weights + bias
            vectors = np.maximum(hidden, 0) if self.activation == "relu" else np.tanh(hidden)
        return to_probabilities(vectors @ self.weights[-1] + self.biases[-1], self.exclusive)


def to_probabilities(logits: Floats, exclusive: bool) -> Floats:
    return softmax(logits) if exclusive else sigmoid(logits)


def softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = (1 + np.tanh(logits / 2)) / 2
    return probabilities
