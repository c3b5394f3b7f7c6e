"""The gate's rule, which decides whether an article is about a known topic or is new.

1. The *evidence* for a topic is a weighted sum of the three linear scores. Unlike a softmax, it is
   low for every topic when none fits.
2. A *penalty* rejects hard negatives. It grows with the similarity to off-topic background texts,
   and with how much closer the user's negative examples are than the topic's centroid.
3. If the topic has *keywords*, a headline match adds a small bonus, and no match subtracts a large
   penalty. See `models.keywords`.
4. The result is compared with the topic's *threshold*, which depends on the article's length and
   language. `trainer.calibration` fits the thresholds.
5. The *novelty* is the sigmoid of the smallest deficit, so above 0.5 no threshold is reached.
6. The *strictness* setting shifts the odds.

`Model.compute_novelty` also applies user decisions: beats, retired topics and pinned corrections.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded
from newsprism.models.heads import sigmoid
from newsprism.models.scorers import CENTROID, HEAD
from newsprism.models.tfidf import TfidfScorer

# The weights of the centroid, embedding and TF-IDF scores, tuned by leave-one-topic-out.
EVIDENCE_WEIGHTS = np.array([0.4, 0.45, 0.55])
NEIGHBOUR_COUNT = 3  # Cosines to this many negatives are averaged, for robustness to outliers.
BASELINE_COSINE = 0.3  # the typical cosine of an unrelated article to its nearest background texts
BACKGROUND_WEIGHT = 0.7  # per unit of cosine above the baseline; tuned on a third of mixed-wire
HEADLINE_LENGTH, FULL_TEXT_LENGTH = 160, 400  # characters; thresholds are interpolated in between
UNTRAINED_LANGUAGE_SCALE = 0.85  # scales thresholds in a language without training examples
MARGIN_TFIDF_SCORE = 0.15  # the TF-IDF score at which `Thresholds.margin` falls to zero


class Thresholds(Struct, frozen=True):
    """The minimum evidence for a topic. Each array's first axis is (headline, full text)."""

    common: Floats
    # Nonzero only for topics that `learn` added. Their few examples share a length and language,
    # so at `common` they would accept every article of that length and language.
    by_topic: Floats
    width: Floats  # the change in evidence that multiplies the odds by e
    floor: float  # the evidence that background texts reach; a lower bound on every threshold
    margin: float = 0  # the maximum increase of `floor` in an untrained language
    max_lost: float = 0.12  # the maximum false rejection rate that calibration may accept

    def compute_novelty(
        self,
        items: Sequence[Embedded],
        evidence: Floats,
        tfidf: TfidfScorer,
        keyword_offsets: Floats | float = 0,
    ) -> Floats:
        """Return each item's novelty, from its `evidence` and `keyword_offsets` by topic."""
        lengths = [*map(get_text_length, items)]
        full_text_weight = np.interp(lengths, (HEADLINE_LENGTH, FULL_TEXT_LENGTH), (0, 1))
        length_weights = np.stack([1 - full_text_weight, full_text_weight], axis=1)
        is_covered = tfidf.covers_language(items)
        scale = np.where(is_covered.any(axis=1, keepdims=True), 1, UNTRAINED_LANGUAGE_SCALE)
        thresholds = length_weights @ np.maximum(self.common[:, None], self.by_topic) * scale
        width = length_weights @ self.width[:, None] * scale

        # In an untrained language the evidence comes from the embedding alone, which admits hard
        # negatives. Raise the floor there, unless keywords apply or language-independent terms
        # (NATO, covid) support the topic.
        floor = np.full(evidence.shape, self.floor)
        needs_margin = ~is_covered & (keyword_offsets == 0)
        if self.margin and (rows := np.flatnonzero(needs_margin.any(axis=1)).tolist()):
            tfidf_scores = tfidf.compute_scores([items[row] for row in rows])
            margin_weights = np.interp(tfidf_scores, (0, MARGIN_TFIDF_SCORE), (1, 0))
            floor[rows] += self.margin * margin_weights * needs_margin[rows]
        deficit = np.maximum(thresholds, floor) - evidence - keyword_offsets
        return sigmoid((deficit / width).min(axis=1))


class Negatives(Struct, frozen=True, dict=True):
    """The projected vectors of negative examples."""

    given: Floats  # the user's off-topic examples
    background: Floats  # the background texts that are outside the model's topics

    def compute_penalty(self, vectors: Floats, scores: Floats) -> Floats:
        """Return the amount to subtract from the evidence, by article and topic."""
        user, background = (_find_top_cosines(vectors, matrix) for matrix in self._float32_matrices)
        user_penalty = np.maximum(_average_top_cosines(user) - scores[..., CENTROID], 0)
        penalty: Floats = user_penalty + compute_background_penalty(background)
        return penalty

    @cached_property
    def _float32_matrices(self) -> tuple[Floats, Floats]:
        return self.given.astype(np.float32), self.background.astype(np.float32)


def compute_background_penalty(cosines: Floats) -> Floats:
    """Return a column of penalties, from each article's `cosines` to the background texts."""
    excess: Floats = np.maximum(_average_top_cosines(cosines) - BASELINE_COSINE, 0)
    return BACKGROUND_WEIGHT * excess


def compute_evidence(scores: Floats) -> Floats:
    """Return the evidence by article and topic, before penalties."""
    evidence: Floats = scores[..., :HEAD] @ EVIDENCE_WEIGHTS
    return evidence


def get_text_length(item: Embedded) -> int:
    return len(item.article.title) + len(item.article.body)


def apply_strictness(novelty: Floats, strictness: float) -> Floats:
    """Multiply the odds of `novelty` by the odds of `strictness`."""
    novelty = np.clip(novelty, 1e-12, 1 - 1e-12)
    numerator = novelty * strictness
    shifted: Floats = numerator / (numerator + (1 - novelty) * (1 - strictness))
    return shifted


def _find_top_cosines(vectors: Floats, negatives: Floats) -> Floats:
    """Return each vector's cosines to its nearest `negatives`.

    The search uses float32, which is twice as fast. The selected cosines are recomputed in float64,
    because float32 rounding depends on the batch size.
    """
    if len(negatives) <= NEIGHBOUR_COUNT:
        return vectors @ negatives.T
    approximate = vectors.astype(np.float32) @ negatives.T
    nearest = approximate.argpartition(-NEIGHBOUR_COUNT)[:, -NEIGHBOUR_COUNT:]
    cosines: Floats = (negatives[nearest] @ vectors[:, :, None])[:, :, 0]
    return cosines


def _average_top_cosines(cosines: Floats) -> Floats:
    """Return a column with the mean of each row's top `NEIGHBOUR_COUNT`, or -1 if it has fewer."""
    if cosines.shape[1] < NEIGHBOUR_COUNT:
        return np.full((len(cosines), 1), -1.0)
    top_cosines = np.partition(cosines, -NEIGHBOUR_COUNT)[:, -NEIGHBOUR_COUNT:]
    mean: Floats = top_cosines.mean(axis=1, keepdims=True)
    return mean
