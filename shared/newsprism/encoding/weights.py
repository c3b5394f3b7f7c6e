"""The weights of a BERT sentence encoder as NumPy arrays."""

from dataclasses import dataclass
from typing import Literal

from newsprism.core.arrays import Floats


@dataclass(frozen=True)
class Range:
    """The minimum and maximum of each input channel of a layer, over the calibration texts."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class Linear:
    weight: Floats  # shape (inputs, outputs)
    bias: Floats
    input_range: Range


@dataclass(frozen=True)
class Norm:
    scale: Floats
    shift: Floats


@dataclass(frozen=True)
class Block:
    query: Linear
    key: Linear
    value: Linear
    attention_output: Linear
    attention_norm: Norm
    up_projection: Linear
    down_projection: Linear
    output_norm: Norm


@dataclass(frozen=True)
class Weights:
    words: Floats
    positions: Floats  # Row 0 is the first token's. The token type embedding is included.
    input_norm: Norm
    blocks: list[Block]
    heads: int
    epsilon: float
    pooling: Literal["cls", "mean"]
    dense: Linear | None  # the projection after pooling, followed by tanh; LaBSE requires it
