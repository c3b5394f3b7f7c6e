"""Incremental learning: adding topics or examples to a model without its training data."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from msgspec import convert
from msgspec.structs import replace

from newsprism.core.arrays import Floats
from newsprism.core.events import compute_digest
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY
from newsprism.errors import NewsprismError
from newsprism.models import ModelRepository
from newsprism.models.exemplars import Example, hash_examples
from newsprism.models.gate import Thresholds
from newsprism.models.history import Taught
from newsprism.models.keywords import Keywords
from newsprism.models.model import Model
from newsprism.models.scorers import EMBEDDING, HEAD, Stacker, append_head_scores, pad_topics
from newsprism.models.summary import Summary
from newsprism.trainer.background import find_on_topic_rows
from newsprism.trainer.calibration import (
    compute_held_out_evidence,
    fit_learned_thresholds,
    fit_stacker,
    fit_thresholds,
)
from newsprism.trainer.examples import deduplicate_examples, normalize_labels
from newsprism.trainer.herding import EXEMPLARS_PER_TOPIC, select_exemplars, select_negatives
from newsprism.trainer.least_squares import (
    Hyperparameters,
    ReplaySet,
    apply_language_fallback,
    update_scorers,
)
from newsprism.trainer.training import add_keywords, collect_topics, compute_validation_metrics
from newsprism.trainer.training_set import Role, TrainingSet

MIN_TOTAL_WEIGHT = 5  # of the new examples, so that a single correction has an effect
FULL_RECALIBRATION_FRACTION = 0.3  # A sample of this fraction of all examples recalibrates fully.
# An update is rejected if it would misclassify these additional fractions of the exemplars.
MAX_TOPIC_REGRESSION, MAX_TOTAL_REGRESSION = 0.25, 0.08
MIN_REGRESSION_COUNT = 5  # Fewer regressions can arise by chance.


def learn_examples(
    models: ModelRepository,
    examples: Sequence[Example],
    *,
    keywords: Keywords | None = None,
    force: bool = False,
) -> Summary:
    """Store a version with `examples` and `keywords` added, unless the model has them all."""

    def transform(model: Model) -> Model:
        updated = add_keywords(update_model(model, examples, force=force), keywords or {})
        if updated is model or model.summary.base is None:
            return updated
        # Undoing an earlier decision replays the history, which must then include these examples.
        taught = Taught(None, [example.strip_unused_fields() for example in examples])
        return replace(updated, history=[*model.history, taught])

    return models.update(transform)


def update_model(
    model: Model,
    examples: Sequence[Example],
    *,
    force: bool = False,
    exemplars: int = EXEMPLARS_PER_TOPIC,
) -> Model:
    """Return `model` updated with `examples`, or `model` itself if it has seen them all."""
    examples = _filter_unseen(model, deduplicate_examples(normalize_labels(examples, model.topics)))
    if not examples:
        return model
    if model.bilstm:
        raise NewsprismError("--head bilstm does not support `learn`; retrain the model")
    model.check_encoder([example.item for example in examples])
    topics = collect_topics([example.labels for example in examples], model.topics)
    new = TrainingSet.from_examples(examples, topics, model.projection, Role.USER)
    replay, corrected = _build_replay_set(model, new, topics)
    counts = replay.counts + new.user_targets.sum(axis=0)
    if not counts.all():
        raise NewsprismError(f"the topic {topics[counts.argmin()]} would have no examples")
    new = new.balance_classes(counts, min_weight=MIN_TOTAL_WEIGHT / len(new))
    data, replay_count = replay.exemplars + new, len(replay.exemplars)

    sums = pad_topics(model.scorers.sums, len(topics))
    sums -= corrected.vectors.T @ corrected.user_targets
    tuning = convert(model.summary.tuning, Hyperparameters)
    scorers, held_out = update_scorers(replace(model.scorers, sums=sums), replay, new, tuning)
    if model.head:
        old_residuals = replay.held_out[..., HEAD] - replay.held_out[..., EMBEDDING]
        new_residuals = model.head.compute_residual(new.vectors, len(topics))
        held_out = append_head_scores(held_out, np.r_[old_residuals, new_residuals])
    scores = apply_language_fallback(held_out, scorers, data)
    weights = np.append(_compute_exemplar_weights(replay), np.ones(len(new)))
    # A format 1 model has no background penalty, and its thresholds are calibrated without one.
    background = data.vectors[data.roles == Role.BACKGROUND][: len(model.negatives.background)]
    evidence = compute_held_out_evidence(data, scores, background)
    stacker, thresholds = _recalibrate(model, data, scores, evidence, counts, weights)
    accuracy, macro_f1 = compute_validation_metrics(stacker, data, scores, counts, weights)
    hashes = hash_examples(examples)
    summary = replace(
        model.summary,
        version=compute_digest(model.summary.version, hashes.tobytes()),
        created_at=datetime.now(UTC).replace(microsecond=0),
        change=_describe_update(len(examples), topics[len(model.topics) :]),
        topics=dict(zip(topics, counts.astype(int).tolist(), strict=True)),
        accuracy=accuracy,
        macro_f1=macro_f1,
    )
    updated = replace(
        model,
        summary=summary,
        scorers=scorers,
        stacker=stacker,
        thresholds=thresholds,
        negatives=select_negatives(new, background, previous=model.negatives.given),
    )
    if model.binary_gate:
        from newsprism.trainer.networks import fit_binary_gate

        updated = replace(updated, binary_gate=fit_binary_gate(data))
    if not force:
        _check_forgetting(model, updated, replay, scores[:replay_count])

    data.pinned[replay_count:] = _find_misclassified(updated, new)
    seen = model.exemplars.seen
    seen = np.r_[seen[~np.isin(seen[:, 0], hashes[:, 0])], hashes]
    selected = select_exemplars(data, held_out, scorers, counts, exemplars, seen, replay.prototypes)
    return replace(updated, exemplars=selected)


def _filter_unseen(model: Model, examples: list[Example]) -> list[Example]:
    """Return the `examples` that `model` has not been trained on with the same labels."""
    seen = dict(model.exemplars.seen.tolist())
    pairs = zip(examples, hash_examples(examples).tolist(), strict=True)
    return [example for example, (passage, labels) in pairs if seen.get(passage) != labels]


def _build_replay_set(
    model: Model, new: TrainingSet, topics: list[str]
) -> tuple[ReplaySet, TrainingSet]:
    """Return the exemplars that remain valid, and those whose labels `new` corrects."""
    exemplars = model.exemplars
    old = TrainingSet.from_examples(exemplars.examples, topics, model.projection, Role.USER)
    old.roles[exemplars.background] = Role.BACKGROUND
    old.weights[:], old.pinned[:] = exemplars.weights, exemplars.pinned
    new_hashes = hash_examples([*new.examples])
    is_corrected = np.isin(hash_examples(exemplars.examples)[:, 0], new_hashes[:, 0])
    is_valid, new_columns = ~is_corrected, range(len(model.topics), len(topics))
    is_on_topic = find_on_topic_rows(old[exemplars.background], new, new_columns)
    is_valid[exemplars.background] &= ~is_on_topic
    counts = np.array([model.summary.topics.get(topic, 0) for topic in topics], float)
    counts -= old[is_corrected].user_targets.sum(axis=0)
    held_out = pad_topics(exemplars.held_out[is_valid].astype(float), len(topics))
    return ReplaySet(old[is_valid], held_out, counts, exemplars.prototypes), old[is_corrected]


def _compute_exemplar_weights(replay: ReplaySet) -> Floats:
    """Return the number of training examples that each exemplar represents."""
    ratios = replay.counts / np.maximum(replay.exemplars.user_targets.sum(axis=0), 1)
    weights: Floats = np.maximum(ratios[replay.exemplars.get_rarest_topics(replay.counts)], 1)
    return weights


def _recalibrate(
    model: Model,
    data: TrainingSet,
    scores: Floats,
    evidence: Floats,
    counts: Floats,
    weights: Floats,
) -> tuple[Stacker, Thresholds]:
    """Interpolate between the old calibration and a refitted one, by the new sample's size.

    The exemplars may be a small sample, which must not override a fit on a large training set.
    """
    stacker, thresholds, rows = model.stacker, model.thresholds, data.get_validation_rows(counts)
    old_count, total = len(model.topics), float(counts.sum())
    added_examples = total - sum(model.summary.topics.values())
    sample_size = len(rows) if len(counts) > old_count else added_examples
    step = min(max(sample_size / (FULL_RECALIBRATION_FRACTION * total), 0), 1)

    def interpolate(old: Any, new: Any) -> Any:
        return old + step * (new - old)

    fitted = fit_stacker(scores[rows], data.targets[rows], weights[rows], stacker.exclusive)
    new_biases = (
        fitted.biases[old_count:] + stacker.biases.mean() - fitted.biases[:old_count].mean()
    )
    biases = interpolate(np.r_[stacker.biases, new_biases], fitted.biases)
    stacker = Stacker(interpolate(stacker.weights, fitted.weights), biases, stacker.exclusive)

    ratio = float(thresholds.width[0] / thresholds.width[1])  # 1 if the examples are headlines
    headline_ratio = ratio if ratio < 1 else None
    refitted = fit_thresholds(data, evidence, counts, weights, headline_ratio, thresholds.max_lost)
    is_learned = np.r_[thresholds.by_topic[1] > 0, np.ones(len(counts) - old_count, bool)]
    for column in np.flatnonzero(is_learned).tolist():
        refitted.by_topic[:, column] = fit_learned_thresholds(data, evidence, column)
    return stacker, replace(
        thresholds,
        common=interpolate(thresholds.common, refitted.common),
        by_topic=refitted.by_topic,
        width=interpolate(thresholds.width, refitted.width),
        floor=interpolate(thresholds.floor, refitted.floor),
    )


def _find_misclassified(model: Model, data: TrainingSet) -> list[bool]:
    """Return, for each row of `data`, whether `model` assigns it the wrong set of labels."""
    novelties, predictions = model.compute_novelty(data.items), model.predict_labels(data.items)
    return [
        {label.id for label in labels if novelty <= MAX_KNOWN_NOVELTY} != set(example.labels)
        for example, novelty, labels in zip(data.examples, novelties, predictions, strict=True)
    ]


def _check_forgetting(old: Model, new: Model, replay: ReplaySet, scores: Floats) -> None:
    """Raise if `new`, with held-out `scores`, misclassifies far more exemplars than `old` does."""
    rows, old_count = replay.exemplars.targets.any(axis=1), len(old.topics)
    if not rows.any():
        return
    data = replay.exemplars[rows]
    old_scores = apply_language_fallback(replay.held_out[rows, :old_count], old.scorers, data)
    regressed = _find_correct(old, old_scores, data) - _find_correct(new, scores[rows], data)
    targets = data.user_targets[:, :old_count]
    regressions, sizes = regressed @ targets, np.maximum(targets.sum(axis=0), 1)
    worst = int(np.argmax((regressions >= MIN_REGRESSION_COUNT) + regressions / sizes))
    topic_limit = max(MIN_REGRESSION_COUNT, MAX_TOPIC_REGRESSION * sizes[worst])
    total_limit = max(MIN_REGRESSION_COUNT, MAX_TOTAL_REGRESSION * sizes.sum())
    if regressions[worst] >= topic_limit or regressions.sum() >= total_limit:
        raise NewsprismError(
            f"the update would degrade known topics, {old.topics[worst]} most: "
            f"{regressions[worst]:.0f} of its {sizes[worst]:.0f} stored examples would become "
            "misclassified; check the labels, or use --force"
        )


def _find_correct(model: Model, scores: Floats, data: TrainingSet) -> Floats:
    """Return 1 for each row that passes the gate and whose top topic is a label of it, else 0."""
    evidence = compute_held_out_evidence(data, scores, model.negatives.background)
    novelty = model.thresholds.compute_novelty(data.items, evidence, model.scorers.tfidf)
    top_columns = model.stacker.predict_probabilities(scores).argmax(axis=1)
    is_correct: Floats = data.targets[np.arange(len(data)), top_columns]
    return (novelty <= MAX_KNOWN_NOVELTY) * is_correct


def _describe_update(example_count: int, new_topics: Sequence[str]) -> str:
    description = f"learned {example_count:,} example{'s' * (example_count > 1)}"
    return f"{description}; added {', '.join(new_topics)}" if new_topics else description
