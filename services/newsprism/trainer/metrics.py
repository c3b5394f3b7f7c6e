"""Accuracy, F1 and AUROC, rounded to four decimal places."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from newsprism.core.arrays import Floats
from newsprism.models.model import MAX_TOPICS, MIN_EXTRA_TOPIC_SCORE


class Predictions(NamedTuple):
    """A classifier's outputs and the true labels, as matrices of articles by topics."""

    probabilities: Floats
    targets: Floats
    predicted: Floats
    is_correct: Floats  # for each article, whether its top topic is one of its labels

    @classmethod
    def from_probabilities(
        cls, probabilities: Floats, targets: Floats, exclusive: bool
    ) -> "Predictions":
        """Predict the top topic and, unless `exclusive`, any other sufficiently likely topic."""
        ranks = np.argsort(np.argsort(-probabilities, axis=1, kind="stable"), axis=1)
        predicted = ranks == 0
        if not exclusive:
            predicted |= (ranks < MAX_TOPICS) & (probabilities.round(3) > MIN_EXTRA_TOPIC_SCORE)
        return cls(probabilities, targets, predicted.astype(np.float32), targets[ranks == 0])

    def compute_metrics(self, weights: Floats | None = None) -> dict[str, float]:
        """Return accuracy, micro-F1, and macro-F1 over the topics with nonzero support."""
        f1_scores, support = self._compute_f1_and_support(None, weights)
        return {
            "accuracy": round(float(np.average(self.is_correct, weights=weights)), 4),
            "macro_f1": compute_mean(f1_scores[support > 0]),
            "micro_f1": compute_mean(self._compute_f1_and_support("micro", weights)[0]),
        }

    def compute_topic_f1(self) -> Floats:
        f1_scores: Floats = self._compute_f1_and_support(None, None)[0]
        return f1_scores[:-1]

    def _compute_f1_and_support(self, average: str | None, weights: Floats | None) -> Any:
        # An empty last column stops scikit-learn from reading a single topic as binary labels.
        actual, predicted = (
            sparse.csr_array(np.pad(matrix > 0, [(0, 0), (0, 1)]))
            for matrix in (self.targets, self.predicted)
        )
        return precision_recall_fscore_support(
            actual, predicted, average=average, sample_weight=weights, zero_division=0
        )[2:]


def compute_auroc(known: Floats, new: Floats) -> float:
    """Return the AUROC of novelty scores, with `new` as the positive class."""
    labels = np.repeat([0, 1], [len(known), len(new)])
    return round(float(roc_auc_score(labels, np.r_[known, new])), 4)


def compute_mean(values: Any) -> float:
    return round(float(np.mean(values, dtype=float)), 4)
