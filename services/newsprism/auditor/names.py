"""The `names` method: an article must resemble the name of its topic, and of no other topic.

The rule and its thresholds are the ones that the MM18x58 data set was filtered with.
"""

import numpy as np

from newsprism.auditor.dataset import Dataset
from newsprism.auditor.findings import LabelIssue
from newsprism.core.arrays import Floats
from newsprism.encoding.base import Encoder
from newsprism.text.casing import split_identifier

MIN_OWN_COSINE = 0.5
MAX_OTHER_COSINE = 0.3


def find_issues(dataset: Dataset, vectors: Floats, encoder: Encoder) -> list[LabelIssue]:
    """Flag each article that breaks the rule. Suggest labels under which it passes, or none."""
    name_vectors = encoder.encode([split_identifier(topic) for topic in dataset.topics])
    issues = []
    for row, cosines in enumerate(vectors @ name_vectors.T):
        observed = dataset.indicators[row]
        violations = np.where(observed, MIN_OWN_COSINE - cosines, cosines - MAX_OTHER_COSINE)
        if observed.any() and violations[worst := violations.argmax()] > 0:
            similar = cosines > MIN_OWN_COSINE
            passes = (cosines[~similar] <= MAX_OTHER_COSINE).all()
            limit = (
                f"not above {MIN_OWN_COSINE}" if observed[worst] else f"above {MAX_OTHER_COSINE}"
            )
            reason = (
                f"its similarity to the name {dataset.topics[worst]} "
                f"is {cosines[worst]:.2f}, {limit}"
            )
            score = min(float(violations[worst]) / MIN_OWN_COSINE, 1)
            issues.append(LabelIssue(row, similar & passes, score, reason))
    return issues
