"""The entity head's loss and its evaluation."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from newsprism.encoding.mentions import (
    AFFIX_CHANNELS,
    BEGIN,
    ENTITY_TYPES,
    INSIDE,
    OUTSIDE,
    TAG_CHANNELS,
    TYPE_CHANNELS,
)
from newsprism.trainer.heads.examples import Example, Span
from newsprism.trainer.heads.states import EncodedExample

IGNORED = -100  # the label that torch's cross-entropy skips
TYPE_SMOOTHING = 0.05


def compute_entity_loss(logits: Tensor, batch: Sequence[EncodedExample]) -> Tensor:
    tags, types = np.full((2, *logits.shape[:2]), IGNORED)
    affixes = np.zeros((*logits.shape[:2], 2), np.float32)
    for row, encoded in enumerate(batch):
        tags[row, : len(encoded.offsets)] = OUTSIDE
        for span, tokens in encoded.span_tokens:
            tags[row, tokens], tags[row, tokens.start] = INSIDE, BEGIN
            types[row, tokens] = ENTITY_TYPES.index(span.label)
            affixes[row, tokens.start, 0] = encoded.offsets[tokens.start][0] < span.start
            affixes[row, tokens.stop - 1, 1] = encoded.offsets[tokens.stop - 1][1] > span.end
    is_name = torch.from_numpy(types != IGNORED)
    name_logits = logits[is_name]
    tag_loss = functional.cross_entropy(
        logits[..., TAG_CHANNELS].flatten(0, 1), torch.from_numpy(tags).flatten(), reduction="sum"
    )
    type_loss = functional.cross_entropy(
        name_logits[:, TYPE_CHANNELS],
        torch.from_numpy(types)[is_name],
        reduction="sum",
        label_smoothing=TYPE_SMOOTHING,
    )
    affix_loss = functional.binary_cross_entropy_with_logits(
        name_logits[:, AFFIX_CHANNELS], torch.from_numpy(affixes)[is_name], reduction="sum"
    )
    return tag_loss + type_loss + affix_loss


def compute_span_f1(
    examples: Sequence[Example], predictions: Sequence[Sequence[Span]]
) -> dict[str, float]:
    """Return each group's F1. A prediction is right if its span and its type are exact."""
    matches: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for example, predicted in zip(examples, predictions, strict=True):
        matches[example.group] += len(set(example.spans) & set(predicted))
        totals[example.group] += len(example.spans) + len(predicted)
    return {group: 2 * matches[group] / total for group, total in sorted(totals.items()) if total}
