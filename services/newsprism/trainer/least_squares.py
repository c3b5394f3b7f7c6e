"""Fitting the linear scorers. Training is an incremental update of empty scorers.

The update is recursive least squares: it fits the new examples' residuals, with a target of zero
on the old examples. If every old example is available, that equals batch training. Prototypes
approximate the old examples that were discarded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from sklearn.linear_model import ridge_regression

from newsprism.core.arrays import Floats, Ints
from newsprism.models.exemplars import Prototype
from newsprism.models.hashing import TermMatrix
from newsprism.models.scorers import CENTROID, EMBEDDING, TFIDF, LinearScorers, pad_topics
from newsprism.models.tfidf import INTERCEPT_FEATURE, TfidfScorer
from newsprism.trainer.prototypes import build_prototype_features, build_tfidf_matrix
from newsprism.trainer.training_set import FOLD_COUNT, TrainingSet, count_item_terms

MAX_WEIGHTS = 6_000_000  # terms times topics, which bounds the size of a model
MIN_NEW_TERMS = 2000  # An update may add this many terms even to a full vocabulary.
TOLERANCE = 3e-3  # of the conjugate-gradient solver; a tighter one changed no label


@dataclass(frozen=True)
class Hyperparameters:
    embedding_penalty: float = 2.0
    tfidf_penalty: float = 0.3
    bigrams: bool = False


@dataclass(frozen=True)
class ReplaySet:
    """The retained data of the examples that the scorers were trained on."""

    exemplars: TrainingSet
    held_out: Floats  # the exemplars' cross-validated scores
    counts: Floats  # the example count of each topic, including discarded examples
    prototypes: Sequence[Prototype] = ()


def fit_scorers(data: TrainingSet, tuning: Hyperparameters) -> tuple[LinearScorers, Floats]:
    """Return new scorers, and their cross-validated scores on `data`."""
    dimensions, topic_count = data.vectors.shape[1], data.targets.shape[1]
    terms, weights = np.zeros(0, np.int32), np.zeros((1, 0), np.float32)
    tfidf = TfidfScorer(terms, np.ones(1, np.float32), weights, {}, tuning.bigrams)
    untrained = LinearScorers(np.zeros((dimensions, 0)), weights.repeat(dimensions + 1, 0), tfidf)
    empty_replay = ReplaySet(data[:0], np.zeros((0, topic_count, 3)), np.zeros(topic_count))
    return update_scorers(untrained, empty_replay, data, tuning)


def update_scorers(
    scorers: LinearScorers, replay: ReplaySet, new: TrainingSet, tuning: Hyperparameters
) -> tuple[LinearScorers, Floats]:
    """Return the updated scorers, and their cross-validated scores on the exemplars and `new`."""
    data, topic_count = replay.exemplars + new, new.targets.shape[1]
    term_counts = count_item_terms(data.items, scorers.tfidf.bigrams)
    tfidf = _extend_vocabulary(scorers.tfidf, term_counts, replay, topic_count)
    vectors, terms = build_prototype_features(replay.prototypes, tfidf, data.vectors.shape[1])
    vectors = np.vstack([data.vectors, vectors])
    terms = sparse.vstack([build_tfidf_matrix(tfidf, term_counts), terms], format="csr")

    sums = pad_topics(scorers.sums, topic_count) + new.vectors.T @ new.user_targets
    held_out = np.zeros((len(data), topic_count, 3))
    held_out[..., CENTROID] = compute_held_out_cosines(sums, data)
    embedding = pad_topics(scorers.embedding, topic_count)
    embedding, held_out[..., EMBEDDING] = _update_ridge(
        embedding, vectors, replay, new, EMBEDDING, tuning.embedding_penalty
    )
    weights, held_out[..., TFIDF] = _update_ridge(
        tfidf.weights, terms, replay, new, TFIDF, tuning.tfidf_penalty
    )
    languages = _add_language_counts(tfidf.languages, new)
    tfidf = replace(tfidf, weights=weights.astype(np.float16), languages=languages)
    return LinearScorers(sums, embedding, tfidf), held_out


def fit_ridge(features: Any, targets: Floats, weights: Floats | None, penalty: float) -> Floats:
    """Return the ridge coefficients for dense or sparse `features`, with one column per target."""
    solver = "cholesky" if isinstance(features, np.ndarray) else "sparse_cg"
    coefficients: Floats = ridge_regression(
        features, targets, penalty, sample_weight=weights, solver=solver, tol=TOLERANCE
    )
    return coefficients.reshape(targets.shape[1], -1).T


def append_intercept(features: Any) -> Any:
    """Return dense or sparse `features` with the constant feature as their last column."""
    constant = np.full((features.shape[0], 1), INTERCEPT_FEATURE, np.float32)
    if isinstance(features, np.ndarray):
        return np.hstack([features, constant])
    return sparse.hstack([features, sparse.csr_array(constant)], format="csr")


def compute_held_out_cosines(sums: Floats, data: TrainingSet) -> Floats:
    """Return each row's cosine to each centroid, with that row excluded from `sums`."""
    membership = data.user_targets
    dots = data.vectors @ sums - membership
    squared_norms = (sums**2).sum(axis=0) - membership * (2 * dots + 1)
    cosines: Floats = dots / np.sqrt(np.maximum(squared_norms, 1e-3))
    return cosines


def apply_language_fallback(held_out: Floats, scorers: LinearScorers, data: TrainingSet) -> Floats:
    """Return `held_out` with the fallback for untrained languages that inference applies."""
    is_covered = scorers.tfidf.covers_language(data.items)
    scores = held_out.copy()
    scores[..., TFIDF] = np.where(is_covered, held_out[..., TFIDF], held_out[..., EMBEDDING])
    return scores


def _update_ridge(
    coefficients: Floats,
    features: Any,
    replay: ReplaySet,
    new: TrainingSet,
    scorer_index: int,
    penalty: float,
) -> tuple[Floats, Floats]:
    """Return one scorer's updated `coefficients` and its cross-validated scores.

    `features` has the rows of the exemplars, of `new` and of the prototypes, in that order.
    """
    data, replay_count = replay.exemplars + new, len(replay.exemplars)
    weights = np.r_[data.weights, [prototype.weight for prototype in replay.prototypes]]
    folds = np.r_[data.assign_folds(), np.full(len(replay.prototypes), -1)]
    features = append_intercept(features)
    scores = features[: len(data)] @ coefficients.astype(np.float32)
    residuals = np.zeros((len(folds), scores.shape[1]), np.float32)
    residuals[replay_count : len(data)] = new.targets - scores[replay_count:]
    scores[:replay_count] = replay.held_out[..., scorer_index]
    for fold in range(FOLD_COUNT):
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        delta = fit_ridge(features[train], residuals[train], weights[train], penalty)
        scores[test] += features[test] @ delta
    return coefficients + fit_ridge(features, residuals, weights, penalty), scores


def _extend_vocabulary(
    tfidf: TfidfScorer, counts: TermMatrix, replay: ReplaySet, topic_count: int
) -> TfidfScorer:
    """Return `tfidf` with the most frequent new terms of `counts`. Existing IDFs are unchanged."""
    terms, frequencies = np.unique(counts.terms, return_counts=True)
    added = np.flatnonzero(~np.isin(terms, tfidf.terms))
    limit = max(MAX_WEIGHTS // topic_count - len(tfidf.terms), MIN_NEW_TERMS)
    added = np.sort(added[np.argsort(-frequencies[added], kind="stable")[:limit]])
    discarded_count = max(0, replay.counts.sum() - replay.exemplars.user_targets.sum())
    document_count = counts.row_count + discarded_count
    indexes: Ints = np.searchsorted(tfidf.terms, terms[added])
    idf = np.insert(tfidf.idf, indexes, 1 + np.log((1 + document_count) / (1 + frequencies[added])))
    idf[-1] = 1 + np.log((1 + document_count) / 2)
    weights = np.insert(pad_topics(tfidf.weights, topic_count), indexes, 0, axis=0)
    terms = np.insert(tfidf.terms, indexes, terms[added])
    return replace(tfidf, terms=terms, idf=idf, weights=weights)


def _add_language_counts(counts: dict[str, list[int]], new: TrainingSet) -> dict[str, list[int]]:
    """Return `counts`, the example counts by language and topic, with those of `new` added."""
    topic_count = new.targets.shape[1]
    totals = {code: np.pad(row, (0, topic_count - len(row))) for code, row in counts.items()}
    for item, row in zip(new.items, new.user_targets.astype(int), strict=True):
        code = item.article.language or ""
        totals[code] = totals.get(code, 0) + row
    return {code: row.tolist() for code, row in totals.items()}
