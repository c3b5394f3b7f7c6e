"""Measure how well each audit method finds labels that were corrupted with synthetic noise.

    python -m benchmarks.audit --data DIR

It needs cleanlab, from the `bench` dependency group. Settings were chosen on the training splits
with seeds up to 10, so the seeds here start at 101.
"""

from dataclasses import replace

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.multilabel_classification.filter import find_multilabel_issues_per_class
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from benchmarks.corpus import DiskCachedEncoder, create_parser, read_corpus_articles
from newsprism.auditor import dominance, names, predictions
from newsprism.auditor.auditing import DEFAULT_MIN_SCORE
from newsprism.auditor.dataset import Dataset
from newsprism.encoding.articles import embed_articles, stack_vectors
from newsprism.settings import Settings

NOISE_RATE = 0.1  # the fraction of articles with one corrupted label
FIRST_SEED = 101
CORRUPTIONS = {
    "bbc": ("swap", "confuse"),
    "reuters10": ("swap+drop", "swap+thin"),
    "masakhanews": ("swap",),
}


def corrupt_labels(truth, kind, seed):
    """Return a copy of a label indicator matrix with noise of the given kind.

    `swap` replaces a label with any other topic, and `confuse` always with the same other topic.
    With `+drop`, half of the corrupted articles lose a label instead, which may be their only one.
    With `+thin`, only articles with several labels lose one.
    """
    generator, noisy = np.random.default_rng(seed), truth.copy()
    count, sizes = round(NOISE_RATE * len(truth)), truth.sum(1)
    weights = sizes > 1 if kind == "swap+thin" else sizes
    dropped = generator.choice(
        len(truth), count // 2 * ("+" in kind), False, weights / weights.sum()
    )
    swapped = generator.choice(
        np.delete(np.arange(len(truth)), dropped), count - len(dropped), False
    )
    cycle = generator.permutation(truth.shape[1])
    confused_with = dict(zip(cycle, np.roll(cycle, 1), strict=True))
    for row in (*dropped, *swapped):
        noisy[row, generator.choice(np.flatnonzero(truth[row]))] = False
    for row in swapped:
        other = generator.choice(np.flatnonzero(~truth[row]))
        noisy[row, confused_with[truth[row].argmax()] if kind == "confuse" else other] = True
    return noisy


def correct_with_cleanlab(observed, vectors):
    """Replace the labels that cleanlab flags with those of a five-fold logistic regression.

    The default C of 1 served cleanlab better than 3, 10, 30 and 100 on the training splits.
    """
    model, folds = LogisticRegression(max_iter=500), KFold(5, shuffle=True, random_state=0)
    if (observed.sum(1) == 1).all():
        labels = observed.argmax(1)
        probabilities = cross_val_predict(model, vectors, labels, cv=folds, method="predict_proba")
        flagged = find_label_issues(labels, probabilities, n_jobs=1)
        predicted = probabilities == probabilities.max(1, keepdims=True)
    else:
        model, labels = (
            OneVsRestClassifier(model),
            [np.flatnonzero(row).tolist() for row in observed],
        )
        probabilities = cross_val_predict(
            model, vectors, observed, cv=folds, method="predict_proba"
        )
        flagged = find_multilabel_issues_per_class(labels, probabilities, n_jobs=1).any(1)
        predicted = probabilities > 0.5
    return np.where(flagged[:, None], predicted, observed)


def run_methods(dataset, items, encoder):
    """Yield each method's name, and the label indicator matrix with its suggestions applied."""
    vectors = stack_vectors(items)
    issues_by_method = {
        "predictions": predictions.find_issues(dataset, items),
        "map": dominance.find_issues(dataset)[0],
        "names": names.find_issues(dataset, vectors, encoder),
    }
    for method, issues in issues_by_method.items():
        corrected = dataset.indicators.copy()
        for issue in issues:
            if issue.score >= DEFAULT_MIN_SCORE[method]:
                corrected[issue.row] = issue.suggested
        yield method, corrected
    yield "cleanlab", correct_with_cleanlab(dataset.indicators, vectors)


def evaluate_corrections(truth, observed, corrected):
    """Return the suggestion count, the F1 of detection, and the precision and recall of repair.

    A corrupted article is detected if it is flagged, and repaired if its true labels are restored.
    """
    noisy, flagged = (observed != truth).any(1), (corrected != observed).any(1)
    repaired = (flagged & (corrected == truth).all(1)).sum()
    f1 = f1_score(noisy, flagged, zero_division=0)
    return flagged.sum(), f1, repaired / max(flagged.sum(), 1), repaired / max(noisy.sum(), 1)


def measure_dataset(name, split, dataset, encoder, seeds):
    items, truth = embed_articles(dataset.articles, encoder, Settings()), dataset.indicators
    for kind in (*CORRUPTIONS[name], "none"):
        runs = {}
        for observed in (
            [truth] if kind == "none" else [corrupt_labels(truth, kind, seed) for seed in seeds]
        ):
            noisy = replace(dataset, indicators=observed)
            for method, corrected in run_methods(noisy, items, encoder):
                runs.setdefault(method, []).append(evaluate_corrections(truth, observed, corrected))
        for method, results in runs.items():
            (count, *means), (_, *minimums) = np.mean(results, 0), np.min(results, 0)
            cells = [
                f"{mean:.3f} ({minimum:.3f})" for mean, minimum in zip(means, minimums, strict=True)
            ]
            row = [f"{name} {split}", kind, method, f"{count:.0f}", *cells * (kind != "none")]
            print("| " + " | ".join(row) + " |", flush=True)


def main():
    parser = create_parser(__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", choices=CORRUPTIONS, default=list(CORRUPTIONS))
    parser.add_argument("--splits", nargs="+", default=["test", "train"])
    parser.add_argument("--seeds", type=int, default=5, help="corruptions of each kind")
    options = parser.parse_args()
    encoder, seeds = DiskCachedEncoder(options.encoder), FIRST_SEED + np.arange(options.seeds)
    print("Means over the seeds, with the lowest in brackets.\n")
    print("| Data | Corruption | Method | Suggestions | Detection F1 | Repair precision | Recall |")
    print("|---" * 7 + "|")
    for name in options.sets:
        for split in options.splits:
            dataset = Dataset.from_articles(
                read_corpus_articles(options.data, name, split), Settings()
            )
            measure_dataset(name, split, dataset, encoder, seeds)


if __name__ == "__main__":
    main()
