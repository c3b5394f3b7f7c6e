"""One model version and its inference.

All arithmetic is in float64, so that rounded results do not depend on the batch.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded, TopicLabel
from newsprism.errors import NewsprismError
from newsprism.models.beat import BeatClassifier
from newsprism.models.exemplars import Example, Exemplars, build_target_matrix
from newsprism.models.gate import Negatives, Thresholds, apply_strictness, compute_evidence
from newsprism.models.heads import FeedForward, to_probabilities
from newsprism.models.history import Change, Taught, list_beats, list_taught_examples
from newsprism.models.keywords import LOGIT_SCALE, Keywords, KeywordScorer
from newsprism.models.scorers import Head, LinearScorers, Projection, Stacker, append_head_scores
from newsprism.models.summary import Summary

MAX_TOPICS = 3  # per article
MIN_EXTRA_TOPIC_SCORE = 0.3  # Any topic but the best must exceed this score.
CHUNK_SIZE = 64  # articles scored at once, which bounds memory
PIN_COSINE_RANGE = (0.8, 0.95)  # A pinned example's weight rises from 0 to 1 over this range.


class Model(Struct, frozen=True, kw_only=True, dict=True):
    summary: Summary
    projection: Projection
    scorers: LinearScorers
    head: Head | None
    stacker: Stacker
    thresholds: Thresholds
    negatives: Negatives
    exemplars: Exemplars
    binary_gate: FeedForward | None = None  # replaces `thresholds` with `--gate binary`
    bilstm: dict[str, Floats] | None = None  # replaces `stacker` with `--head bilstm`
    history: list[Change] = []
    keywords: Keywords = {}

    @cached_property
    def topics(self) -> tuple[str, ...]:
        """The ids of the trained topics, in column order."""
        return tuple(self.summary.topics)

    @cached_property
    def beats(self) -> list[BeatClassifier]:
        """The beats that are not retired."""
        return [beat for beat in list_beats(self.history) if beat.name not in self.summary.retired]

    def compute_novelty(self, items: Sequence[Embedded], strictness: float = 0.5) -> Floats:
        """Return each item's novelty in [0, 1]; above 0.5 it is new. See `models.gate`."""
        gate_scores = self._map_chunks(self._compute_gate_scores, items)
        return apply_strictness(1 - gate_scores.max(axis=1), strictness)

    def predict_probabilities(self, items: Sequence[Embedded], device: str = "cpu") -> Floats:
        """Return P(topic | the item is known), as a matrix of `items` by trained topics."""
        if self.bilstm is None:
            return self._map_chunks(self._compute_probabilities, items)
        from newsprism.models.bilstm import predict_bilstm_logits

        self.check_encoder(items)
        logits = predict_bilstm_logits(self.bilstm, self.summary.encoder, items, device)
        return to_probabilities(logits, self.stacker.exclusive)

    def predict_labels(
        self, items: Sequence[Embedded], device: str = "cpu"
    ) -> list[list[TopicLabel]]:
        """Return each item's labels, best first, scored P(known) * P(topic | known) or as beats."""
        gate_scores = self._map_chunks(self._compute_gate_scores, items)
        topic_scores = gate_scores[:, :1] * self.predict_probabilities(items, device)
        scores = np.hstack([topic_scores, gate_scores[:, 1:]])
        ids = [*self.topics, *(beat.name for beat in self.beats)]
        scores[:, np.isin(ids, self.summary.retired)] = -1
        top_columns = np.argsort(-scores, axis=1, kind="stable")[:, :MAX_TOPICS]
        labels = []
        for columns, row in zip(top_columns.tolist(), scores.round(3).tolist(), strict=True):
            selected: dict[str, float] = {}
            for column in columns:
                if not selected or row[column] > MIN_EXTRA_TOPIC_SCORE:
                    selected.setdefault(ids[column], row[column])
            labels.append([self.summary.create_label(id, score) for id, score in selected.items()])
        return labels

    def remove_articles(self, keys: Collection[str]) -> "Model":
        """Return a copy without the texts of the articles in `keys`, or `self` if it has none."""

        def is_retained(example: Example) -> bool:
            return example.item.article.key not in keys

        if all(map(is_retained, self.exemplars.examples + list_taught_examples(self.history))):
            return self
        history = [
            replace(change, examples=[*filter(is_retained, change.examples)])
            if isinstance(change, Taught)
            else change
            for change in self.history
        ]
        return replace(self, exemplars=self.exemplars.remove_articles(keys), history=history)

    def check_encoder(self, items: Sequence[Embedded]) -> None:
        if any(item.embedding.encoder != self.summary.fingerprint for item in items):
            raise NewsprismError(
                f"the model was trained with the encoder {self.summary.encoder}, but the article "
                "was embedded with another; pass that --encoder, or retrain the model"
            )

    def _map_chunks(
        self, compute: Callable[[Sequence[Embedded], Floats], Floats], items: Sequence[Embedded]
    ) -> Floats:
        self.check_encoder(items)
        chunks = (items[start : start + CHUNK_SIZE] for start in range(0, len(items), CHUNK_SIZE))
        outputs = [compute(chunk, self.projection.transform(chunk)) for chunk in chunks]
        return np.concatenate(outputs)

    def _compute_gate_scores(self, items: Sequence[Embedded], vectors: Floats) -> Floats:
        """Return a column with P(any trained topic), followed by one column per beat."""
        scores = self.scorers.compute_scores(items, vectors)
        evidence = compute_evidence(scores) - self.negatives.compute_penalty(vectors, scores)
        offsets = self._keyword_scorer.compute_offsets(items)
        if self.binary_gate:
            novelty = self.binary_gate.compute_scores(vectors)[:, 0]
        else:
            novelty = self.thresholds.compute_novelty(items, evidence, self.scorers.tfidf, offsets)
        # An article whose best topic is retired is new, so that no similar topic takes it over.
        known = np.where(self._is_retired[(evidence + offsets).argmax(axis=1)], 0, 1 - novelty)

        pin_weights, pin_targets = self._find_nearest_pins(vectors)
        known += pin_weights * (pin_targets[:, ~self._is_retired].any(axis=1) - known)
        beat_scores = [(1 - pin_weights) * beat.compute_scores(items) for beat in self.beats]
        return np.stack([known, *beat_scores], axis=1)

    def _compute_probabilities(self, items: Sequence[Embedded], vectors: Floats) -> Floats:
        scores = self.scorers.compute_scores(items, vectors)
        if self.head:
            residual = self.head.compute_residual(vectors, len(self.topics))
            scores = append_head_scores(scores, residual)
        logit_offsets = LOGIT_SCALE * self._keyword_scorer.compute_offsets(items)
        probabilities = self.stacker.predict_probabilities(scores, logit_offsets)
        pin_weights, pin_targets = self._find_nearest_pins(vectors)
        pin_weights *= pin_targets.any(axis=1)
        return probabilities + pin_weights[:, None] * (pin_targets - probabilities)

    def _find_nearest_pins(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Return the weight (0 to 1) and the targets of each vector's nearest pinned example."""
        pin_vectors, pin_targets = self._pins
        cosines = vectors @ pin_vectors.T
        weights = np.interp(cosines.max(axis=1), PIN_COSINE_RANGE, (0, 1))
        return weights, pin_targets[cosines.argmax(axis=1)]

    @cached_property
    def _pins(self) -> tuple[Floats, Floats]:
        """The pinned examples' vectors and targets, after a sentinel row of zeros."""
        pins = [self.exemplars.examples[row] for row in np.flatnonzero(self.exemplars.pinned)]
        vectors = np.pad(self.projection.transform([pin.item for pin in pins]), [(1, 0), (0, 0)])
        return vectors, build_target_matrix([(), *(pin.labels for pin in pins)], self.topics)

    @cached_property
    def _keyword_scorer(self) -> KeywordScorer:
        return KeywordScorer(self.keywords, self.topics, self.exemplars.examples)

    @cached_property
    def _is_retired(self) -> NDArray[np.bool_]:
        return np.isin(self.topics, self.summary.retired)
