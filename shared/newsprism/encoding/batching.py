"""Token-budget batching, and the input tensors of the ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newsprism.core.arrays import Floats, Ints


@dataclass(frozen=True)
class RunLimits:
    """The size limits of one inference run. A single text may exceed them."""

    tokens: int  # tokens without padding, the input size of the matrix products
    slots: int  # tokens with padding, the input size of attention
    step: int  # Attention pads each text to a multiple of `step`.


def plan_runs(lengths: Sequence[int], limits: RunLimits) -> list[tuple[Ints, int]]:
    """Group texts by length, longest first. Return each run's text indices and padded width."""
    order = np.argsort(lengths, kind="stable")[::-1]
    remaining = np.asarray(lengths)[order]
    runs: list[tuple[Ints, int]] = []
    while len(order):
        width = -(-int(remaining[0]) // limits.step) * limits.step
        totals = np.cumsum(remaining[: limits.slots // width])
        count = max(1, int(np.searchsorted(totals, limits.tokens, side="right")))
        runs.append((order[:count], width))
        order, remaining = order[count:], remaining[count:]
    return runs


def build_graph_inputs(words: Floats, lengths: Ints, width: int) -> dict[str, NDArray[Any]]:
    """Return the graph inputs for the concatenated embeddings `words` of texts of `lengths`."""
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    is_token = np.arange(width) < lengths[:, None]
    text_indices, positions = np.nonzero(is_token)
    offsets = np.argsort(~is_token.ravel(), kind="stable").reshape(is_token.shape)
    return {
        "words": words,
        "owners": np.ascontiguousarray(text_indices),  # each token's text index
        "positions": np.ascontiguousarray(positions),  # each token's position in its text
        "starts": bounds[:-1],
        "real": is_token,  # whether each padded slot holds a token
        "slots": bounds[:-1, None] + np.arange(width) * is_token,  # token index of each slot
        # Packed attention takes the token slots followed by the padding, and the bounds of texts.
        "offsets": offsets.astype(np.int32),
        "bounds": bounds.astype(np.int32),
    }
