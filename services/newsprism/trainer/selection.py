"""Model selection by cross-validation: the linear scorers alone, or combined with a head."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.models.heads import FeedForward, NearestNeighbours
from newsprism.models.scorers import EMBEDDING, Head, LinearScorers, Stacker, append_head_scores
from newsprism.trainer.calibration import compute_log_loss, fit_stacker
from newsprism.trainer.least_squares import Hyperparameters, apply_language_fallback, fit_scorers
from newsprism.trainer.recipe import FeedForwardConfig, NeighboursConfig, Recipe
from newsprism.trainer.training_set import FOLD_COUNT, TrainingSet

if TYPE_CHECKING:
    from optuna import Trial

MIN_SELECTION_EXAMPLES = 1000  # With fewer, cross-validation cannot show that a head helps.
MAX_NEIGHBOURS = 3000  # examples stored by the neighbours head, which bounds its latency
HEAD_LOSS_PENALTY = 0.01  # A head must reduce the loss by this fraction to justify its latency.

HeadConfig = NeighboursConfig | FeedForwardConfig
DEFAULT_CONFIGS: dict[str, HeadConfig | None] = {
    "linear": None,
    "neighbours": NeighboursConfig(),
    "network": FeedForwardConfig(),
}


@dataclass(frozen=True)
class Candidate:
    name: str
    config: HeadConfig | None
    hyperparameters: Hyperparameters
    scorers: LinearScorers
    held_out: Floats  # cross-validated scores
    stacker: Stacker
    loss: float  # cross-validated, and including `HEAD_LOSS_PENALTY`


class ModelSelector:
    def __init__(self, data: TrainingSet, exclusive: bool, recipe: Recipe) -> None:
        self._data, self._exclusive, self._recipe = data, exclusive, recipe
        self._labelled_rows = np.flatnonzero(data.user_targets.any(axis=1))
        self._validation_rows = data.get_validation_rows(data.user_targets.sum(axis=0))
        self._is_large = len(self._labelled_rows) >= MIN_SELECTION_EXAMPLES
        self._fit_scorers = lru_cache(maxsize=2)(partial(fit_scorers, data))

    def select_candidate(self) -> Candidate:
        """Return the candidate of lowest loss, among the defaults and any search trials."""
        names = self._list_head_names()
        options = [Hyperparameters(), Hyperparameters(bigrams=True)][: 1 + self._is_large]
        tuning = min(options, key=lambda option: self._evaluate("linear", None, option).loss)
        candidates = (self._evaluate(name, DEFAULT_CONFIGS[name], tuning) for name in names)
        best = min(candidates, key=attrgetter("loss"))
        return self._search_hyperparameters(names, best) if self._recipe.search_seconds else best

    def fit_head(self, candidate: Candidate) -> Head | None:
        """Fit the head of `candidate`, if it has one, on all labelled examples."""
        if candidate.config is None:
            return None
        classifier = self._fit_classifier(candidate.config, self._data[self._labelled_rows])
        return Head(classifier, candidate.scorers.embedding)

    def _list_head_names(self) -> list[str]:
        if self._recipe.head == "auto" and (self._is_large or self._recipe.search_seconds):
            return list(DEFAULT_CONFIGS)
        return [self._recipe.head if self._recipe.head in DEFAULT_CONFIGS else "linear"]

    def _search_hyperparameters(self, names: list[str], best: Candidate) -> Candidate:
        import optuna

        def run_trial(trial: Trial) -> float:
            nonlocal best
            candidate = self._evaluate(*_sample_config(trial, names))
            best = min(best, candidate, key=attrgetter("loss"))
            return candidate.loss

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=self._recipe.seed))
        study.optimize(run_trial, timeout=self._recipe.search_seconds)
        return best

    def _evaluate(self, name: str, config: HeadConfig | None, tuning: Hyperparameters) -> Candidate:
        scorers, held_out = self._fit_scorers(tuning)
        if config:
            residual = self._cross_validate(config) - held_out[..., EMBEDDING]
            held_out = append_head_scores(held_out, residual)
        scores = apply_language_fallback(held_out, scorers, self._data)[self._validation_rows]
        targets = self._data.targets[self._validation_rows]
        stacker = fit_stacker(scores, targets, np.ones(len(targets)), self._exclusive)
        losses = compute_log_loss(stacker.predict_probabilities(scores), targets, self._exclusive)
        loss = float(losses.sum()) * (1 + HEAD_LOSS_PENALTY * bool(config))
        return Candidate(name, config, tuning, scorers, held_out, stacker, loss)

    def _cross_validate(self, config: HeadConfig) -> Floats:
        data, folds, rows = self._data, self._data.assign_folds(), self._labelled_rows
        scores = np.zeros(data.targets.shape)
        for fold in range(FOLD_COUNT):
            train, is_test = data[rows[folds[rows] != fold]], folds == fold
            if len(train) and is_test.any():
                classifier = self._fit_classifier(config, train)
                scores[is_test] = classifier.compute_scores(data.vectors[is_test])
        return scores

    def _fit_classifier(
        self, config: HeadConfig, data: TrainingSet
    ) -> NearestNeighbours | FeedForward:
        vectors, targets, seed = data.vectors, data.targets, self._recipe.seed
        if isinstance(config, FeedForwardConfig):
            from newsprism.trainer.networks import fit_feed_forward

            return fit_feed_forward(config, vectors, targets, self._exclusive, seed)
        # Store a random sample, weighted towards the examples of rare topics.
        rarity = (targets / np.maximum(targets.sum(axis=0), 1)).max(axis=1)
        rows = np.argsort(np.random.default_rng(seed).random(len(data)) / rarity)[:MAX_NEIGHBOURS]
        return NearestNeighbours(vectors[rows], targets[rows], config.count, config.sharpness)


def _sample_config(
    trial: Trial, names: list[str]
) -> tuple[str, HeadConfig | None, Hyperparameters]:
    tuning = Hyperparameters(
        trial.suggest_float("embedding_penalty", 0.3, 30, log=True),
        trial.suggest_float("tfidf_penalty", 0.05, 3, log=True),
        bool(trial.suggest_categorical("bigrams", [False, True])),
    )
    name = trial.suggest_categorical("head", names)
    config: HeadConfig | None = None
    if name == "neighbours":
        config = NeighboursConfig(
            trial.suggest_int("count", 1, 100, log=True), trial.suggest_float("sharpness", 0, 40)
        )
    elif name == "network":
        config = FeedForwardConfig(
            units=trial.suggest_int("units", 32, 512, log=True),
            layers=trial.suggest_int("layers", 1, 3),
            activation="tanh" if trial.suggest_categorical("tanh", [False, True]) else "relu",
            dropout=trial.suggest_float("dropout", 0, 0.7),
            rate=trial.suggest_float("rate", 3e-4, 1e-2, log=True),
            epochs=trial.suggest_int("epochs", 3, 30, log=True),
        )
    return name, config, tuning
