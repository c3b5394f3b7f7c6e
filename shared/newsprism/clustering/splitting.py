"""Spherical 2-means, which proposes a split of a cluster's members."""

import numpy as np

from newsprism.core.arrays import Floats, normalize_vectors

ITERATIONS = 4


def fit_two_means(directions: Floats) -> Floats:
    """Return the normal of the hyperplane that separates the rows of `directions`.

    The initial partition is the sign of the first principal component.
    """
    offsets = directions - directions.mean(axis=0)
    sides = np.linalg.eigh(offsets @ offsets.T).eigenvectors[:, -1] > 0
    for _ in range(ITERATIONS):
        normal = normalize_vectors(sides @ directions) - normalize_vectors(~sides @ directions)
        sides = directions @ normal > 0
    return normal
