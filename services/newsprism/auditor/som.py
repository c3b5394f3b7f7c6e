"""Kohonen's self-organising map (SOM): a square grid that maps similar vectors to nearby cells."""

from typing import Any

import numpy as np
from python_som import SOM, linear_decay
from sklearn.utils.extmath import randomized_svd

from newsprism.auditor.dataset import Bools
from newsprism.core.arrays import Floats, Ints, normalize_vectors

SVD_COMPONENTS = 40
EPOCH_COUNT = 25  # On the training rows of bbc, 100 epochs did no better.
MAX_TRAINING_SAMPLES = 8_192  # Larger inputs are subsampled, which bounds the training time.


def reduce_dimensions(matrix: Any) -> Floats:
    """Project the rows of a dense or sparse matrix by truncated SVD, and normalise them."""
    component_count = min(SVD_COMPONENTS, *matrix.shape)
    left_vectors, singular_values, _ = randomized_svd(matrix, component_count, random_state=0)
    return normalize_vectors(left_vectors * singular_values).astype(np.float32)


def assign_cells(vectors: Floats, side: int) -> Ints:
    """Train a batch SOM, and return each vector's cell (its best-matching unit), row by row.

    The Gaussian neighbourhood's radius falls linearly from half the map's side to half a cell.
    """
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[:MAX_TRAINING_SAMPLES]]
    som = SOM(
        side,
        side,
        vectors.shape[1],
        neighborhood_radius=side / 2,
        neighborhood_radius_decay=linear_decay,
        random_seed=0,
    )
    som.weight_initialization(mode="sample", data=sample)
    return som.fit(sample, n_iteration=EPOCH_COUNT, mode="batch").predict(vectors)


def count_topics(cells: Ints, indicators: Bools, side: int) -> Ints:
    """Count, for each cell and topic, the articles in the cell that have the topic."""
    counts = np.zeros((side * side, indicators.shape[1]), int)
    rows, topics = np.nonzero(indicators)
    np.add.at(counts, (cells[rows], topics), 1)
    return counts
