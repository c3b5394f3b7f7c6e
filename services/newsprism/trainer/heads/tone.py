"""The tone head's loss, its calibration and its evaluation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional

from newsprism.core.arrays import Floats
from newsprism.encoding.mentions import TONE_LABELS, decode_tone
from newsprism.trainer.heads.network import HeadNetwork, predict_logits
from newsprism.trainer.heads.states import EncodedExample

LABEL_SMOOTHING = 0.05
CALIBRATION_BIN_COUNT = 10
CALIBRATION_PENALTY = 1.0  # keeps the calibration near the identity when few targets are held out


class ToneMetrics(NamedTuple):
    macro_f1: float
    opposite_share: float  # of all targets: positive for negative, or the reverse
    calibration_error: float  # the expected difference between `score` and accuracy

    def __str__(self) -> str:
        return (
            f"macro-F1 {self.macro_f1:.3f}, opposite tone {self.opposite_share:.1%}, "
            f"calibration error {self.calibration_error:.3f}"
        )


def compute_tone_loss(logits: Tensor, batch: Sequence[EncodedExample]) -> Tensor:
    """Return the cross-entropy of each target's mean logits."""
    targets = [(row, *target) for row, item in enumerate(batch) for target in item.span_tokens]
    pooling = np.zeros((len(targets), *logits.shape[:2]), np.float32)
    for index, (row, _, tokens) in enumerate(targets):
        pooling[index, row, tokens] = 1 / (tokens.stop - tokens.start)
    return functional.cross_entropy(
        torch.from_numpy(pooling).flatten(1) @ logits.flatten(0, 1),
        torch.tensor([TONE_LABELS.index(span.label) for _, span, _ in targets]),
        reduction="sum",
        label_smoothing=LABEL_SMOOTHING,
    )


def calibrate_network(network: HeadNetwork, examples: Sequence[EncodedExample]) -> None:
    """Fit a temperature and a bias per label on `examples`, and fold them into the output."""
    pooled, labels = [], []
    for example, logits in zip(examples, predict_logits(network, examples), strict=True):
        for span, tokens in example.span_tokens:
            pooled.append(logits[tokens].mean(axis=0))
            labels.append(TONE_LABELS.index(span.label))
    matrix = np.array(pooled, np.float64)

    def compute_loss(parameters: Floats) -> float:
        scores = log_softmax(matrix * np.exp(parameters[0]) + parameters[1:], axis=1)
        penalty = CALIBRATION_PENALTY * parameters @ parameters
        return float(penalty - scores[np.arange(len(labels)), labels].sum())

    parameters = torch.tensor(minimize(compute_loss, np.zeros(1 + len(TONE_LABELS))).x).float()
    with torch.no_grad():
        network.output.weight.mul_(parameters[0].exp())
        network.output.bias.mul_(parameters[0].exp()).add_(parameters[1:])


def compute_tone_metrics(
    examples: Sequence[EncodedExample], logits: Sequence[Floats]
) -> dict[str, ToneMetrics]:
    """Return each group's metrics, given the `logits` of each example's tokens."""
    verdicts: dict[str, list[tuple[str, str, float]]] = {}
    for encoded, token_logits in zip(examples, logits, strict=True):
        for span, tokens in encoded.span_tokens:
            tone = decode_tone(token_logits[tokens])
            verdict = span.label, tone.label, tone.score
            verdicts.setdefault(encoded.example.group, []).append(verdict)
    return {group: _score_verdicts(rows) for group, rows in sorted(verdicts.items())}


def _score_verdicts(verdicts: list[tuple[str, str, float]]) -> ToneMetrics:
    expected, predicted, scores = map(np.array, zip(*verdicts, strict=True))
    is_right = expected == predicted
    bins = (scores * CALIBRATION_BIN_COUNT).astype(int)
    return ToneMetrics(
        float(f1_score(expected, predicted, average="macro")),
        float(np.mean(~is_right & (expected != "neutral") & (predicted != "neutral"))),
        float(np.abs(np.bincount(bins, scores - is_right)).sum() / len(verdicts)),
    )
