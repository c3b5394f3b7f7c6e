"""The `predictions` method, which compares each article's labels with out-of-fold predictions.

`cross_validation` scores the topics, `candidates` lists the plausible label sets, and `noise_model`
gives each set a probability. The most probable set other than the observed one is suggested.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from newsprism.auditor.candidates import CandidateLabels
from newsprism.auditor.cross_validation import CrossValidator
from newsprism.auditor.dataset import Bools, Dataset
from newsprism.auditor.findings import LabelIssue
from newsprism.auditor.noise_model import fit_posterior
from newsprism.core.arrays import Floats, Ints
from newsprism.core.events import Embedded, compute_digest
from newsprism.models.hashing import build_tfidf_text

Group = list[int]  # the row indices of all articles with the same text

BLOCK_SIZE = 12_000  # groups per block, which keeps time linear and memory bounded
ROUND_COUNT = 2  # The second round is trained on the soft labels that the first one inferred.
MIN_EXAMPLES = 4  # A topic with fewer examples is neither added nor removed.
NEIGHBOUR_COUNT = 5  # the number of similar articles whose labels a reason cites
MIN_PROBABILITY = 0.01  # a lower bound that applies even if `min_score` is 0

# Whether a related topic also gets a label is often a choice, which the noise model mistakes for an
# error. This factor scales the odds of a candidate that only adds or only removes labels of a
# labelled article. It was set on the training rows of reuters10.
ADD_OR_REMOVE_DISCOUNT = 0.25


def find_rare_topics(indicators: Bools) -> Bools:
    rare: Bools = indicators.sum(0) < MIN_EXAMPLES
    return rare


def find_issues(dataset: Dataset, items: Sequence[Embedded]) -> list[LabelIssue]:
    """Return the label issues. `items` are the dataset's articles, embedded, in the same order."""
    issues: list[LabelIssue] = []
    observed = dataset.indicators
    for block in _split_into_blocks(observed, items):
        audited = ~find_rare_topics(np.array([observed[group].any(0) for group in block]))
        # An article with only rare topics is left out, since it would seem to have no topic.
        only_rare = (observed @ ~audited) & ~(observed @ audited)
        groups = [kept for group in block if (kept := [row for row in group if not only_rare[row]])]
        if audited.any():
            issues += _audit_block(dataset, items, groups, audited)
    return issues


def _split_into_blocks(indicators: Bools, items: Sequence[Embedded]) -> list[list[Group]]:
    """Group the duplicates, and split the groups into blocks with an even share of each topic."""
    groups = defaultdict(list)
    for row, item in enumerate(items):
        groups[compute_digest(build_tfidf_text(item))].append(row)
    keys = sorted(groups, key=lambda key: (indicators[groups[key][0]].tobytes(), key))
    block_count = ceil(len(keys) / BLOCK_SIZE)
    return [[groups[key] for key in keys[start::block_count]] for start in range(block_count)]


def _audit_block(
    dataset: Dataset, items: Sequence[Embedded], groups: list[Group], audited: Bools
) -> Iterator[LabelIssue]:
    """Find the issues in one block. Only the topics in the mask `audited` may change."""
    rows, first_rows = np.concatenate(groups), np.array([group[0] for group in groups])
    group_ids = np.repeat(np.arange(len(groups)), [*map(len, groups)])
    validator = CrossValidator([items[row] for row in first_rows])
    observed = dataset.indicators[rows]
    candidates, posterior = _infer_true_labels(validator, observed[:, audited], group_ids)
    for index, label_set, probability in _find_best_alternatives(candidates, posterior):
        suggested = observed[index].copy()
        suggested[audited] = label_set
        neighbours = first_rows[validator.find_neighbours(group_ids[index], NEIGHBOUR_COUNT)]
        reason = _format_reason(dataset, observed[index], suggested, neighbours)
        yield LabelIssue(int(rows[index]), suggested, probability, reason)


def _infer_true_labels(
    validator: CrossValidator, observed: Bools, group_ids: Ints
) -> tuple[CandidateLabels, Floats]:
    """Return each article's candidates and their posterior probabilities.

    A group of duplicates is one sample with the mean of their labels. Otherwise a duplicate in the
    training folds would leak its label to the one that is held out.
    """
    starts, sizes = np.flatnonzero(np.diff(group_ids, prepend=-1)), np.bincount(group_ids)
    soft_labels: Floats = observed.astype(float)
    for _ in range(ROUND_COUNT):
        targets = np.add.reduceat(soft_labels, starts) / sizes[:, None]
        scores = validator.predict_out_of_fold(targets)[group_ids]
        candidates = CandidateLabels.from_scores(observed, scores.mean(2))
        posterior = fit_posterior(candidates, scores)
        soft_labels = candidates.compute_marginals(posterior)
    return candidates, posterior


def _find_best_alternatives(
    candidates: CandidateLabels, posterior: Floats
) -> Iterator[tuple[int, Bools, float]]:
    """Yield each article's index, its most probable unobserved set, and that set's probability."""
    only_adds_or_removes = (candidates.added == 0) | (candidates.removed == 0)
    is_labelled = candidates.observed.any(1, keepdims=True)
    scaled = ADD_OR_REMOVE_DISCOUNT * posterior
    discounted = scaled / (scaled + 1 - posterior)
    probabilities = np.where(only_adds_or_removes & is_labelled, discounted, posterior)
    for index in np.flatnonzero(probabilities[:, 1:].max(1) >= MIN_PROBABILITY).tolist():
        best = 1 + int(probabilities[index, 1:].argmax())
        yield index, candidates.get_label_set(index, best), float(probabilities[index, best])


def _format_reason(dataset: Dataset, observed: Bools, suggested: Bools, neighbours: Ints) -> str:
    """Describe the change, and count the neighbours that have each topic that changes."""
    added, removed = suggested & ~observed, observed & ~suggested
    added_names = " and ".join(dataset.get_topic_names(added))
    removed_names = " and ".join(dataset.get_topic_names(removed))
    if not added.any():
        summary = f"does not read like {removed_names}"
    elif removed.any():
        summary = f"reads like {added_names} rather than {removed_names}"
    else:
        summary = f"{'also reads' if observed.any() else 'reads'} like {added_names}"
    counts = dataset.indicators[neighbours].sum(0)
    changed = [*np.flatnonzero(added), *np.flatnonzero(removed)]
    evidence = ", ".join(f"{dataset.topics[topic]} {counts[topic]}" for topic in changed)
    return f"{summary}; among the {len(neighbours)} most similar articles: {evidence}"
