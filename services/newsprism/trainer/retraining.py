"""Metrics that require retraining: leave-one-topic-out, and repeated runs."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import astuple
from scipy.special import stdtrit

from newsprism.core.events.articles import MAX_KNOWN_NOVELTY
from newsprism.encoding.base import Encoder
from newsprism.errors import NewsprismError
from newsprism.models.exemplars import Example, build_target_matrix
from newsprism.models.model import Model
from newsprism.settings import Settings
from newsprism.trainer.evaluation import LeftOutScore, LeftOutScores, RunStatistics
from newsprism.trainer.metrics import Predictions, compute_auroc, compute_mean
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.training import add_keywords, fit_model

SAMPLE_FRACTION = 0.9  # Each run trains on this fraction of the examples.


class Retrainer:
    """Trains models with the configuration of `model` on subsets of `examples`."""

    def __init__(
        self, model: Model, examples: Sequence[Example], encoder: Encoder, settings: Settings
    ) -> None:
        self._summary, self._keywords = model.summary, model.keywords
        self._examples, self._encoder, self._settings = examples, encoder, settings

    def leave_topics_out(self, test: Sequence[Example]) -> LeftOutScores:
        topics = self._summary.topics
        scores = [score for topic in topics if (score := self._score_left_out(topic, test))]
        if not scores:
            raise NewsprismError("--leave-out requires test articles of at least two known topics")
        _, article_counts, *metrics = zip(*map(astuple, scores), strict=True)
        mean = LeftOutScore("mean", sum(article_counts), *map(compute_mean, metrics))
        return LeftOutScores(mean, scores)

    def repeat_training(self, test: Sequence[Example], run_count: int) -> dict[str, RunStatistics]:
        """Retrain with `run_count` seeds and samples, and return each metric's statistics."""
        test = [example for example in test if self._summary.topics.keys() & example.labels]
        if run_count < 2 or not test:
            raise NewsprismError("--runs must be at least 2, with test articles of known topics")
        runs = [self._score_run(seed, test) for seed in range(run_count)]
        return {name: _compute_statistics([run[name] for run in runs]) for name in runs[0]}

    def _score_left_out(self, topic: str, test: Sequence[Example]) -> LeftOutScore | None:
        train = [example for example in self._examples if topic not in example.labels]
        trained_topics = {label for example in train for label in example.labels}
        new_items, known_items = [], []
        for example in test:
            has_trained_topic = not trained_topics.isdisjoint(example.labels)
            if topic in example.labels and not has_trained_topic:
                new_items.append(example.item)
            elif topic not in example.labels and has_trained_topic:
                known_items.append(example.item)
        if not new_items or not known_items:
            return None
        model = self._fit_model(train, "linear", seed=0)  # The gate does not use a head.
        known = model.compute_novelty(known_items, self._settings.strictness)
        new = model.compute_novelty(new_items, self._settings.strictness)
        return LeftOutScore(
            topic=topic,
            articles=len(new),
            auroc=compute_auroc(known, new),
            known_kept=compute_mean(known <= MAX_KNOWN_NOVELTY),
            new_caught=compute_mean(new > MAX_KNOWN_NOVELTY),
            new_caught_at_95=compute_mean(new > np.quantile(known, 0.95)),
        )

    def _score_run(self, seed: int, test: Sequence[Example]) -> dict[str, float]:
        order = np.random.default_rng(seed).permutation(len(self._examples))
        # Include one example of each topic, so that every run has every topic.
        topic_rows = {label: row for row in order for label in self._examples[row].labels}
        rows = sorted({*order[: round(SAMPLE_FRACTION * len(order))], *topic_rows.values()})
        model = self._fit_model([self._examples[row] for row in rows], self._summary.head, seed)
        items = [example.item for example in test]
        return Predictions.from_probabilities(
            model.predict_probabilities(items, self._settings.device),
            build_target_matrix([example.labels for example in test], model.topics),
            model.stacker.exclusive,
        ).compute_metrics()

    def _fit_model(self, examples: Sequence[Example], head: str, seed: int) -> Model:
        recipe = Recipe(head=head, gate=self._summary.gate, seed=seed)  # type: ignore[arg-type]
        model = fit_model(examples, self._encoder, self._settings, recipe)
        return add_keywords(model, self._keywords)


def _compute_statistics(scores: list[float]) -> RunStatistics:
    """Return the mean of `scores` and its 95% Student's t interval, clipped to [0, 1]."""
    mean, count = compute_mean(scores), len(scores)
    margin = float(stdtrit(count - 1, 0.975) * np.std(scores, ddof=1) / count**0.5)
    interval = round(max(mean - margin, 0), 4), round(min(mean + margin, 1), 4)
    return RunStatistics(scores, mean, interval)
