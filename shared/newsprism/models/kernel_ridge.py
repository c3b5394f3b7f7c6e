"""Weighted kernel ridge regression, which learns beats and the relevance of a watch's matches."""

import numpy as np

from newsprism.core.arrays import Floats


def fit_kernel_ridge(kernel: Floats, targets: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """Return the dual coefficients, and leave-one-out predictions, which scikit-learn lacks."""
    from scipy import linalg

    inverse = linalg.inv((kernel + np.diag(penalties)).astype(np.float32))
    duals = inverse @ targets
    return duals, targets - duals / np.diag(inverse)
