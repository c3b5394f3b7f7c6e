"""The per-topic scorers, and the stacker that combines their outputs.

A `scores` array has the shape (articles, topics, scorers).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.core.events import Embedded
from newsprism.encoding.articles import stack_vectors
from newsprism.models.heads import FeedForward, NearestNeighbours, to_probabilities
from newsprism.models.tfidf import INTERCEPT_FEATURE, TfidfScorer

CENTROID, EMBEDDING, TFIDF, HEAD = range(4)  # indexes on the last axis of `scores`


class Projection(Struct, frozen=True):
    """Centres embeddings and removes the component that encodes text length."""

    centre: Floats  # the encoder's mean vector of general news
    length_axis: Floats  # the unit direction from headlines to longer texts

    def transform(self, items: Sequence[Embedded]) -> Floats:
        if not items:
            return np.zeros((0, len(self.centre)))
        vectors = stack_vectors(items).astype(float) - self.centre
        return normalize_vectors(vectors - np.outer(vectors @ self.length_axis, self.length_axis))


class LinearScorers(Struct, frozen=True, dict=True):
    """The three scorers of every model. They take projected vectors; topics are columns."""

    sums: Floats  # the sum of each topic's example vectors
    embedding: Floats  # ridge weights; the last row is the intercept
    tfidf: TfidfScorer

    def compute_scores(self, items: Sequence[Embedded], vectors: Floats) -> Floats:
        centroid, embedding = vectors @ self._centroids, apply_linear(vectors, self.embedding)
        # In a language without training examples, TF-IDF falls back to the embedding score.
        scores = np.stack([centroid, embedding, embedding], axis=-1)
        is_covered = self.tfidf.covers_language(items)
        if rows := np.flatnonzero(is_covered.any(axis=1)).tolist():
            tfidf = self.tfidf.compute_scores([items[row] for row in rows])
            scores[rows, :, TFIDF] = np.where(is_covered[rows], tfidf, embedding[rows])
        return scores

    @cached_property
    def _centroids(self) -> Floats:
        return normalize_vectors(self.sums.T.astype(float)).T


class Head(Struct, frozen=True):
    """An optional non-linear fourth scorer.

    `learn` does not retrain it, so it is applied as a residual on the updated embedding scorer.
    """

    classifier: NearestNeighbours | FeedForward
    baseline: Floats  # the embedding scorer's weights when the head was trained

    def compute_residual(self, vectors: Floats, topic_count: int) -> Floats:
        """Return the offset to the embedding scores, which is zero for topics learned later."""
        residual = self.classifier.compute_scores(vectors) - apply_linear(vectors, self.baseline)
        return pad_topics(residual, topic_count)


class Stacker(Struct, frozen=True):
    """A logistic regression on the scorers' outputs (stacked generalisation)."""

    weights: Floats  # one per feature of `build_stacker_features`
    biases: Floats  # one per topic
    exclusive: bool  # single-label, so that probabilities sum to one

    def predict_probabilities(self, scores: Floats, logit_offsets: Floats | float = 0) -> Floats:
        return self.predict_from_features(build_stacker_features(scores), logit_offsets)

    def predict_from_features(self, features: Floats, logit_offsets: Floats | float = 0) -> Floats:
        logits = features @ self.weights + self.biases + logit_offsets
        return to_probabilities(logits, self.exclusive)


def build_stacker_features(scores: Floats) -> Floats:
    """Return `scores`, followed by each topic's margin to the best topic."""
    mean = scores[..., EMBEDDING:].mean(axis=-1, keepdims=True)
    return np.concatenate([scores, mean - mean.max(axis=1, keepdims=True)], axis=-1)


def append_head_scores(scores: Floats, residual: Floats) -> Floats:
    return np.concatenate([scores, (scores[..., EMBEDDING] + residual)[..., None]], axis=-1)


def apply_linear(vectors: Floats, weights: Floats) -> Floats:
    """Apply `weights`, whose last row is the intercept, to `vectors`."""
    scores: Floats = vectors @ weights[:-1] + INTERCEPT_FEATURE * weights[-1]
    return scores


def pad_topics(array: Floats, topic_count: int) -> Floats:
    """Return `array` with its second axis zero-padded to `topic_count`."""
    return np.pad(array, [(0, 0), (0, topic_count - array.shape[1]), *[(0, 0)] * (array.ndim - 2)])
