"""The noise transition matrix, which gives P(observed labels | true label set)."""

import numpy as np
from scipy.special import comb, log_softmax

from newsprism.auditor.candidates import CandidateLabels
from newsprism.core.arrays import Floats, Ints

# A labeller makes no error, omits a label, adds a wrong one, makes several errors, or swaps one.
CORRECT, MISSING, SPURIOUS, MULTIPLE, SWAPPED = range(5)
# Up to five changes split into (added, removed) in 21 ways, and all but four count as MULTIPLE.
MULTIPLE_ERROR_SPLITS = 17
IMPOSSIBLE_LOGIT = -50.0

# The matrix has a Dirichlet prior. These are its pseudo-counts, with a row for true sets of no
# label, one label and several, and a column for each type of error.
PSEUDO_COUNTS = np.tile([20, 0.3, 0.3, 0.1, 1], (3, 1))
# Each article adds this pseudo-count to CORRECT. Without it, labels that the text cannot predict
# would all be explained as errors.
CORRECT_PSEUDO_COUNT = 0.05


class NoiseTransitions:
    """A matrix with a row per kind of true label set and a column per error type.

    The rows are each topic alone, then no topic, then several topics. The columns are CORRECT,
    MISSING, SPURIOUS and MULTIPLE, then a swap to each topic. Each row is a softmax over the sum
    of two parameters. `error_logits` are shared by all cells with the same size of set and type of
    error. `confusion_logits` has a value for each cell, so it can learn that one topic is often
    mistaken for another.
    """

    def __init__(self, candidates: CandidateLabels) -> None:
        topic_count = candidates.observed.shape[1]
        # These one-hot matrices map each row to its size of set and each column to its error type.
        self._set_sizes = np.eye(3)[[1] * topic_count + [0, 2]]
        column_types = [CORRECT, MISSING, SPURIOUS, MULTIPLE] + [SWAPPED] * topic_count
        self._error_types = np.eye(5)[column_types]
        # The offsets spread swaps evenly over the topics, and rule out a swap to the same topic.
        self._offsets = np.zeros((topic_count + 2, SWAPPED + topic_count))
        same_topic = np.eye(topic_count + 2, topic_count)
        self._offsets[:, SWAPPED:] = np.where(same_topic, IMPOSSIBLE_LOGIT, -np.log(topic_count))
        self.shape = self._offsets.shape

        rows, columns, self._log_multiplicity = _locate_candidates(candidates)
        self._cells = np.ravel_multi_index((rows, columns), self.shape)
        weights = self._set_sizes / self._set_sizes.sum(0)
        self._pseudo_counts = weights @ PSEUDO_COUNTS @ self._error_types.T * np.exp(self._offsets)
        articles_per_row = np.bincount(rows[:, 0], minlength=topic_count + 2)
        self._pseudo_counts[:, CORRECT] += CORRECT_PSEUDO_COUNT * articles_per_row

    def compute_log_probabilities(self, error_logits: Floats, confusion_logits: Floats) -> Floats:
        """Return log P(observed labels | candidate) for each article and candidate."""
        log_matrix = self._compute_log_matrix(error_logits, confusion_logits)
        log_probabilities: Floats = log_matrix.ravel()[self._cells] - self._log_multiplicity
        return log_probabilities

    def compute_loss_terms(
        self, error_logits: Floats, confusion_logits: Floats, posterior: Floats
    ) -> tuple[float, Floats, Floats]:
        """Return the pseudo-counts' loss, and the whole loss's gradients by the two parameters.

        The gradient is that of softmax cross-entropy. A cell's count is its pseudo-count plus the
        posterior probabilities of the candidates that fall in it.
        """
        log_matrix = self._compute_log_matrix(error_logits, confusion_logits)
        expected_counts = np.bincount(self._cells.ravel(), posterior.ravel(), log_matrix.size)
        counts = expected_counts.reshape(self.shape) + self._pseudo_counts
        gradient = np.exp(log_matrix) * counts.sum(1, keepdims=True) - counts
        loss = -(self._pseudo_counts * log_matrix).sum()
        return loss, self._set_sizes.T @ gradient @ self._error_types, gradient

    def _compute_log_matrix(self, error_logits: Floats, confusion_logits: Floats) -> Floats:
        shared = self._set_sizes @ error_logits @ self._error_types.T
        log_matrix: Floats = log_softmax(shared + self._offsets + confusion_logits, 1)
        return log_matrix


def _locate_candidates(candidates: CandidateLabels) -> tuple[Ints, Ints, Floats]:
    """Return each candidate's row and column in the matrix, and the log of its multiplicity.

    The multiplicity is the number of distinct errors that share the cell's probability: a set of
    three labels, for example, can have one missing in three ways.
    """
    # A label that the candidate adds is missing from the file, and one that it removes is spurious.
    missing, spurious = candidates.added, candidates.removed
    topic_count = candidates.observed.shape[1]
    sizes = candidates.sum_over_topics(np.ones(topic_count, int))
    single_topic = candidates.sum_over_topics(np.arange(topic_count))
    rows = np.where(sizes == 1, single_topic, topic_count + (sizes > 1))
    wrong_label = (candidates.is_observed * candidates.free_topics) @ candidates.flips.T
    is_swap, at_most_one = (missing == 1) & (spurious == 1), missing + spurious <= 1
    columns = np.select(
        [is_swap, at_most_one],
        [SWAPPED + wrong_label, MISSING * missing + SPURIOUS * spurious],
        MULTIPLE,
    )
    splits = np.where(at_most_one, 1, MULTIPLE_ERROR_SPLITS)
    combinations = comb(sizes, missing) * comb(topic_count - sizes, spurious) * splits
    log_multiplicity = np.log(np.where(is_swap, sizes, combinations))
    # A size of set that the file never uses gets probability zero, so that a single-label file
    # gets no suggestion of two labels or of none.
    return rows, columns, np.where(np.isin(sizes, sizes[:, 0]), log_multiplicity, np.inf)
