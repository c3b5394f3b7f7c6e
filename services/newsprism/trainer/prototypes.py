"""Prototypes: the means of the examples that a model discards, by topic and language."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from newsprism.core.arrays import Floats
from newsprism.models.exemplars import Prototype
from newsprism.models.hashing import TermMatrix
from newsprism.models.tfidf import TfidfScorer
from newsprism.trainer.training_set import TrainingSet, count_item_terms

MAX_LANGUAGES = 12  # Less frequent languages share one prototype per topic.
MAX_TERMS = 5000  # A prototype stores only this many terms, those of highest weight.


def update_prototypes(
    prototypes: Sequence[Prototype], discarded: TrainingSet, tfidf: TfidfScorer, counts: Floats
) -> list[Prototype]:
    """Return `prototypes` with the labelled examples of `discarded` averaged in."""
    discarded = discarded[discarded.user_targets.any(axis=1)]
    if not len(discarded):
        return list(prototypes)
    frequent = sorted(tfidf.languages, key=lambda code: -sum(tfidf.languages[code]))[:MAX_LANGUAGES]
    languages = [item.article.language for item in discarded.items]
    keys: list[tuple[int, Any]] = [
        (prototype.topic, prototype.language) for prototype in prototypes
    ]
    keys += zip(discarded.get_rarest_topics(counts).tolist(), languages, strict=True)
    groups: dict[tuple[int, str], list[int]] = {}
    for row, (topic, language) in enumerate(keys):
        groups.setdefault((topic, language if language in frequent else ""), []).append(row)

    vectors, terms = build_prototype_features(prototypes, tfidf, discarded.vectors.shape[1])
    vectors = np.vstack([vectors, discarded.vectors])
    discarded_terms = build_tfidf_matrix(tfidf, count_item_terms(discarded.items, tfidf.bigrams))
    terms = sparse.vstack([terms, discarded_terms], format="csr")
    weights = np.r_[[prototype.weight for prototype in prototypes], discarded.weights]
    return [
        _average_rows(*key, weights[rows], vectors[rows], terms[rows], tfidf)
        for key, rows in groups.items()
    ]


def build_prototype_features(
    prototypes: Sequence[Prototype], tfidf: TfidfScorer, dimensions: int
) -> tuple[Floats, Any]:
    """Return the dense vectors and the sparse TF-IDF matrix of `prototypes`."""
    vectors = np.array([prototype.vector for prototype in prototypes], np.float32)
    terms = np.concatenate([np.zeros(0, np.int32), *(mean.terms for mean in prototypes)])
    values = np.concatenate([np.zeros(0, np.float32), *(mean.values for mean in prototypes)])
    rows = np.repeat(np.arange(len(prototypes)), [len(mean.terms) for mean in prototypes])
    features = TermMatrix(rows, tfidf.terms.searchsorted(terms), values, len(prototypes))
    return vectors.reshape(-1, dimensions), _to_csr(features, tfidf)


def build_tfidf_matrix(tfidf: TfidfScorer, counts: TermMatrix) -> Any:
    """Return the sparse TF-IDF matrix of `counts`, over the vocabulary of `tfidf`."""
    return _to_csr(tfidf.compute_features(counts), tfidf)


def _to_csr(features: TermMatrix, tfidf: TfidfScorer) -> Any:
    coordinates = (features.rows.astype(np.int32), features.terms.astype(np.int32))
    shape = (features.row_count, len(tfidf.terms))
    return sparse.csr_array((features.values, coordinates), shape, np.float32)


def _average_rows(
    topic: int, language: str, weights: Floats, vectors: Floats, terms: Any, tfidf: TfidfScorer
) -> Prototype:
    fractions = weights / weights.sum()
    values = fractions @ terms
    nonzero = np.flatnonzero(values)
    columns = nonzero[np.argsort(-values[nonzero], kind="stable")[:MAX_TERMS]]
    vector, values = (fractions @ vectors).astype(np.float16), values[columns].astype(np.float16)
    return Prototype(topic, language, float(weights.sum()), vector, tfidf.terms[columns], values)
