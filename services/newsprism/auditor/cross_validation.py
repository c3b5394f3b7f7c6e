"""Out-of-fold topic scores from two ridge regressions, on embeddings and on TF-IDF features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from newsprism.core.arrays import Floats, Ints, normalize_vectors
from newsprism.core.events import Embedded
from newsprism.encoding.articles import stack_vectors
from newsprism.models.hashing import HASH_BITS, build_tfidf_text, count_terms
from newsprism.models.tfidf import INTERCEPT_FEATURE

FOLD_COUNT = 10
L2_PENALTIES = (2.0, 0.5)  # for the embedding model and the TF-IDF model
TOLERANCE = 3e-3  # the sparse solver's stopping residual
HASHING_BATCH_SIZE = 500  # texts per batch, which bounds memory use


class CrossValidator:
    """Scores each article with models fitted to the other folds.

    Article i is in fold i % FOLD_COUNT, so articles sorted by topic give stratified folds.
    """

    def __init__(self, items: Sequence[Embedded]) -> None:
        vectors = stack_vectors(items)
        intercept = np.full((len(items), 1), INTERCEPT_FEATURE, np.float32)
        self._embeddings = normalize_vectors(vectors - vectors.mean(0))
        self._features = [
            np.hstack([self._embeddings, intercept]),
            sparse.csr_array(sparse.hstack([_build_tfidf_matrix(items), intercept])),
        ]

    def predict_out_of_fold(self, targets: Floats) -> Floats:
        """Return scores of shape (articles, topics, models). `targets` may be soft labels."""
        scores = np.zeros((*targets.shape, len(L2_PENALTIES)))
        folds = np.arange(len(targets)) % FOLD_COUNT
        for fold in np.unique(folds):
            test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            for model_index, features in enumerate(self._features):
                ridge = Ridge(L2_PENALTIES[model_index], fit_intercept=False, tol=TOLERANCE)
                predicted = ridge.fit(features[train], targets[train]).predict(features[test])
                scores[test, :, model_index] = predicted.reshape(len(test), -1)
        return scores

    def find_neighbours(self, article: int, count: int) -> Ints:
        """Return the indices of the `count` articles nearest to `article` by cosine."""
        ranked = np.argsort(-(self._embeddings @ self._embeddings[article]), kind="stable")
        neighbours: Ints = ranked[ranked != article][:count]
        return neighbours


def _build_tfidf_matrix(items: Sequence[Embedded]) -> Any:
    """Return the sparse TF-IDF matrix of the hashed terms that occur in `items`."""
    batches = []
    for start in range(0, len(items), HASHING_BATCH_SIZE):
        texts = [build_tfidf_text(item) for item in items[start : start + HASHING_BATCH_SIZE]]
        rows, terms, values, _ = count_terms(texts)
        shape = (len(texts), 1 << HASH_BITS)
        batches.append(sparse.csr_array((values, (rows, terms)), shape, np.float32))
    counts = sparse.vstack(batches, "csr")
    used_columns = np.union1d(counts.indices, [0])  # Column 0 is kept in case no text has a word.
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, used_columns])
