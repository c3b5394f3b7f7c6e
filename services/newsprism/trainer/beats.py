"""Training a beat's classifier from a description, a few answers and unlabelled articles.

The method is positive-unlabelled learning with active learning. A kernel ridge regression on
embeddings and TF-IDF takes the description and the accepted articles as positives, the rejected
articles as negatives, and the unlabelled pool as negatives of low weight. The constants were tuned
on nine beats in the first thirds of mixed-wire and slavic-topics.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded
from newsprism.encoding.articles import embed_articles
from newsprism.encoding.base import Encoder
from newsprism.intake import parse_article
from newsprism.models.beat import BeatClassifier
from newsprism.models.kernel_ridge import fit_kernel_ridge
from newsprism.models.questions import find_unanswered
from newsprism.models.tfidf import INTERCEPT_FEATURE, TfidfScorer
from newsprism.settings import Settings
from newsprism.trainer.background import fit_projection, load_background
from newsprism.trainer.least_squares import append_intercept
from newsprism.trainer.prototypes import build_tfidf_matrix
from newsprism.trainer.training_set import count_item_terms

MIN_UNLABELLED, MAX_UNLABELLED = 500, 2000  # Fitting time is cubic in the number of articles.
RIDGE_PENALTY = 2.0
TFIDF_WEIGHT = 1.5  # of the TF-IDF kernel, relative to the embedding kernel
UNLABELLED_WEIGHT = 0.1  # the sample weight of an unlabelled article

# A relative score is 1 for the median accepted article, and about 0 for an unrelated article.
MAX_NEGATIVE_SCORE = 0.4  # Above this relative score, an unlabelled article is not a negative.
THRESHOLD_PRIOR = 0.62, 0.15  # the mean and standard deviation of the relative score threshold
LOGIT_SCALE = 8  # logits per unit of relative score


@dataclass(frozen=True)
class BeatDraft:
    name: str
    description: str
    accepted: Sequence[Embedded] = ()
    rejected: Sequence[Embedded] = ()
    must: str | None = None  # a query that an article must match
    must_not: str | None = None  # a query that an article must not match


def fit_beat(
    draft: BeatDraft, pool: Sequence[Embedded], encoder: Encoder, settings: Settings
) -> BeatClassifier:
    """Fit the classifier for `draft`. Background texts pad `pool` to `MIN_UNLABELLED` articles."""
    texts = filter(str.strip, [draft.name, draft.description])
    seeds = embed_articles([parse_article({"body": text}, 0) for text in texts], encoder, settings)
    background = load_background(encoder, settings.cache)
    rows = find_unanswered(pool, [*draft.accepted, *draft.rejected])
    unlabelled = _subsample([pool[row] for row in rows], MAX_UNLABELLED)
    padding = [example.item for example in background]
    unlabelled += _subsample(padding, MIN_UNLABELLED - len(unlabelled))
    groups = (draft.accepted, draft.rejected, seeds, unlabelled)
    items, group_sizes = [item for group in groups for item in group], [*map(len, groups)]
    targets = np.repeat([1.0, 0, 1, 0], group_sizes)
    weights = np.repeat([1, 1, 1, UNLABELLED_WEIGHT], group_sizes)

    projection = fit_projection(background, encoder.profile.centre)
    vectors = append_intercept(projection.transform(items))
    counts = count_item_terms(items, bigrams=False)
    terms, document_frequency = np.unique(counts.terms, return_counts=True)
    idf = 1 + np.log((1 + len(items)) / (1 + np.r_[document_frequency, 0]))
    tfidf = TfidfScorer(terms.astype(np.int32), idf.astype(np.float32), np.zeros(0), {}, False)
    term_features = build_tfidf_matrix(tfidf, counts)
    kernel = vectors @ vectors.T + TFIDF_WEIGHT * (term_features @ term_features.T).toarray()

    # The second pass excludes the unlabelled articles that the first predicts to be positive.
    positive_rows = np.flatnonzero(targets)[: len(draft.accepted) or None]
    for _ in range(2):
        duals, held_out = fit_kernel_ridge(kernel, targets, RIDGE_PENALTY / weights)
        median_score = max(float(np.median(held_out[positive_rows])), 0.05)
        weights[(held_out > MAX_NEGATIVE_SCORE * median_score) & (weights < 1)] = 1e-3
    answer_count = len(draft.accepted) + len(draft.rejected)
    threshold = _fit_threshold(held_out[:answer_count] / median_score, targets[:answer_count])

    duals = duals[:, None] * LOGIT_SCALE / median_score
    intercept = np.full((1, 1), -LOGIT_SCALE * threshold / INTERCEPT_FEATURE)
    term_weights = np.vstack([TFIDF_WEIGHT * term_features.T @ duals, intercept])
    beat = BeatClassifier(
        name=" ".join(draft.name.split()),
        description=draft.description,
        must=draft.must,
        must_not=draft.must_not,
        fingerprint=encoder.profile.fingerprint,
        projection=projection,
        embedding=vectors.T @ duals,
        tfidf=replace(tfidf, weights=term_weights.astype(np.float32)),
    )
    beat.satisfies_queries(items[0].article)  # Raise on an invalid query now, not in the gate.
    return beat


def _subsample(items: list[Embedded], size: int) -> list[Embedded]:
    """Return at most `size` evenly spaced `items`."""
    indexes = np.linspace(0, len(items) - 1, np.clip(size, 0, len(items)), dtype=int)
    return [items[index] for index in indexes]


def _fit_threshold(scores: Floats, targets: Floats) -> float:
    """Return the maximum a posteriori threshold of a logistic model (Platt scaling)."""
    (mean, deviation), candidates = THRESHOLD_PRIOR, np.linspace(0.1, 1.5, 141)
    logits = LOGIT_SCALE * (scores[:, None] - candidates)
    loss = np.logaddexp(0, np.where(targets[:, None], -logits, logits)).sum(axis=0)
    return float(candidates[np.argmin(loss + (candidates - mean) ** 2 / (2 * deviation**2))])
