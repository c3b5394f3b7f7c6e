"""Evaluation of a model on labelled articles. The structs define the output of `evaluate --json`.

The classifier is scored alone, on the articles that have one of its topics. For the gate, those
articles are known and all others are new.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from newsprism.core.arrays import Floats
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY
from newsprism.models.exemplars import Example, build_target_matrix
from newsprism.models.gate import apply_strictness
from newsprism.models.model import Model
from newsprism.settings import Settings
from newsprism.trainer.metrics import Predictions, compute_auroc, compute_mean

BOOTSTRAP_SAMPLE_COUNT = 200
CALIBRATION_BIN_COUNT = 10
STRICTNESSES = (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)

Mask = NDArray[np.bool_]
Interval = tuple[float, float]  # a 95% confidence interval


class TopicScore(Struct):
    topic: str
    articles: int
    precision: float | None
    recall: float
    f1: float
    kept: float  # the fraction that the gate routes as known


class LanguageScore(Struct):
    language: str
    articles: int
    accuracy: float
    macro_f1: float
    kept: float


class CalibrationBin(Struct):
    articles: int
    confidence: float
    accuracy: float


class OperatingPoint(Struct):
    strictness: float
    known_kept: float | None
    new_caught: float | None


class LeftOutScore(Struct):
    """The gate's performance on a topic that was excluded from training."""

    topic: str
    articles: int
    auroc: float
    known_kept: float
    new_caught: float
    new_caught_at_95: float  # at the threshold that accepts 95% of known articles


class LeftOutScores(Struct):
    mean: LeftOutScore
    topics: list[LeftOutScore]


class GateScore(OperatingPoint):
    known: int
    new: int
    auroc: float | None
    curve: list[OperatingPoint]
    left_out: LeftOutScores | None = None


class RunStatistics(Struct):
    """One metric over repeated training runs."""

    scores: list[float]
    mean: float
    interval: Interval


class Evaluation(Struct, kw_only=True):
    model: str
    articles: int
    accuracy: float | None = None
    macro_f1: float | None = None
    micro_f1: float | None = None
    intervals: dict[str, Interval] = {}  # bootstrapped over articles
    calibration_error: float | None = None
    gate: GateScore
    topics: list[TopicScore] = []
    languages: list[LanguageScore] = []
    confusion: dict[str, dict[str, int]] = {}  # by label, and then by predicted topic
    calibration: list[CalibrationBin] = []
    runs: dict[str, RunStatistics] | None = None
    retrained_on: int | None = None  # the example count for `runs` and `gate.left_out`


def score_model(model: Model, test: Sequence[Example], settings: Settings) -> Evaluation:
    targets = build_target_matrix([example.labels for example in test], model.topics)
    is_known = targets.any(axis=1)
    novelty = model.compute_novelty([example.item for example in test])
    gate = _score_gate(novelty[is_known], novelty[~is_known], settings.strictness)
    if not is_known.any():
        return Evaluation(model=model.summary.version, articles=len(test), gate=gate)

    items = [test[row].item for row in np.flatnonzero(is_known).tolist()]
    predictions = Predictions.from_probabilities(
        model.predict_probabilities(items, settings.device),
        targets[is_known],
        model.stacker.exclusive,
    )
    is_accepted = _passes_gate(novelty[is_known], settings.strictness)
    bins = list(_compute_calibration_bins(predictions))
    errors = [bin.articles * abs(bin.confidence - bin.accuracy) for bin in bins]
    metrics = predictions.compute_metrics()
    languages = [item.article.language or "unknown" for item in items]
    language_scores = _score_languages(predictions, languages, is_accepted)
    return Evaluation(
        model=model.summary.version,
        articles=len(test),
        accuracy=metrics["accuracy"],
        macro_f1=metrics["macro_f1"],
        micro_f1=metrics["micro_f1"],
        intervals=_bootstrap_intervals(predictions),
        calibration_error=round(sum(errors) / len(items), 4),
        gate=gate,
        topics=list(_score_topics(predictions, model.topics, is_accepted)),
        languages=sorted(language_scores, key=lambda score: -score.articles),
        confusion=_compute_confusion(predictions, model.topics),
        calibration=bins,
    )


def _passes_gate(novelty: Floats, strictness: float) -> Mask:
    return apply_strictness(novelty, strictness) <= MAX_KNOWN_NOVELTY


def _score_gate(known: Floats, new: Floats, strictness: float) -> GateScore:
    """Score the gate, given the novelties of the `known` and the `new` articles."""

    def compute_rates(level: float) -> tuple[float | None, float | None]:
        return _compute_rate(_passes_gate(known, level)), _compute_rate(~_passes_gate(new, level))

    auroc = compute_auroc(known, new) if len(known) and len(new) else None
    curve = [OperatingPoint(level, *compute_rates(level)) for level in STRICTNESSES]
    return GateScore(strictness, *compute_rates(strictness), len(known), len(new), auroc, curve)


def _bootstrap_intervals(predictions: Predictions) -> dict[str, Interval]:
    """Return the percentile bootstrap interval of each overall metric."""
    rng, size = np.random.default_rng(0), len(predictions.is_correct)
    samples: dict[str, list[float]] = {}
    for _ in range(BOOTSTRAP_SAMPLE_COUNT):
        weights = np.bincount(rng.integers(size, size=size), minlength=size).astype(np.float32)
        for name, value in predictions.compute_metrics(weights).items():
            samples.setdefault(name, []).append(value)
    return {
        name: tuple(np.quantile(values, [0.025, 0.975]).round(4).tolist())
        for name, values in samples.items()
    }


def _score_topics(
    predictions: Predictions, topics: Sequence[str], is_accepted: Mask
) -> Iterator[TopicScore]:
    f1_scores = predictions.compute_topic_f1()
    for column in np.flatnonzero(predictions.targets.any(axis=0)).tolist():
        actual, predicted = predictions.targets[:, column] > 0, predictions.predicted[:, column] > 0
        yield TopicScore(
            topic=topics[column],
            articles=int(actual.sum()),
            precision=_compute_rate(actual[predicted]),
            recall=compute_mean(predicted[actual]),
            f1=round(float(f1_scores[column]), 4),
            kept=compute_mean(is_accepted[actual]),
        )


def _score_languages(
    predictions: Predictions, languages: list[str], is_accepted: Mask
) -> Iterator[LanguageScore]:
    for language in sorted(set(languages)):
        rows = np.array(languages) == language
        metrics = predictions.compute_metrics(rows.astype(np.float32))
        accuracy, macro_f1 = metrics["accuracy"], metrics["macro_f1"]
        acceptance_rate = compute_mean(is_accepted[rows])
        yield LanguageScore(language, int(rows.sum()), accuracy, macro_f1, acceptance_rate)


def _compute_confusion(
    predictions: Predictions, topics: Sequence[str]
) -> dict[str, dict[str, int]]:
    """Return the confusion matrix. A correct prediction counts once, even with several labels."""
    top = np.eye(len(topics), dtype=np.float32)[predictions.probabilities.argmax(axis=1)]
    counts = np.where(predictions.is_correct[:, None] > 0, top, predictions.targets).T @ top
    return {
        label: {topics[column]: int(row[column]) for column in np.flatnonzero(row).tolist()}
        for label, row in zip(topics, counts, strict=True)
        if row.any()
    }


def _compute_calibration_bins(predictions: Predictions) -> Iterator[CalibrationBin]:
    confidence = predictions.probabilities.max(axis=1)
    bins = np.minimum((confidence * CALIBRATION_BIN_COUNT).astype(int), CALIBRATION_BIN_COUNT - 1)
    for rows in (bins == index for index in np.unique(bins)):
        accuracy = compute_mean(predictions.is_correct[rows])
        yield CalibrationBin(int(rows.sum()), compute_mean(confidence[rows]), accuracy)


def _compute_rate(mask: Mask) -> float | None:
    return compute_mean(mask) if len(mask) else None
