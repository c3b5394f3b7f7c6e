"""The CPU graph, with every large matrix product quantised to int8.

No scale depends on the batch, and integer sums are exact, so a text's vector is batch-invariant.
ONNX Runtime's dynamic quantisation uses one scale per batch, which gives incorrect vectors.
"""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.encoding.graph import Graph
from newsprism.encoding.graph_builder import MS_DOMAIN
from newsprism.encoding.weights import Block, Linear, Norm, Range, Weights

# SmoothQuant's migration strength. A few outlier channels have much larger values than the rest.
# Dividing each channel by its range to this power, and scaling the weights inversely, allows one
# fixed scale. Of 0.5, 0.75 and 1, 0.75 keeps LaBSE closest to float32.
SMOOTHQUANT_ALPHA = 0.75
HEADROOM = 1.1  # the margin for inputs outside the calibrated range
GELU_MAX_NEGATIVE = 0.17  # GELU's minimum is about -0.17.
GELU_ZERO_POINT = 32  # leaves 223 levels for positive values


class Int8Graph(Graph):
    """Multiplies uint8 inputs by int8 weights, the fastest form with VNNI and on Arm."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(_fold_centring(weights))

    def add_linear(self, x: str, layer: Linear) -> str:
        centred = self.op("Sub", x, _get_midpoint(layer)) if _get_midpoint(layer).any() else x
        return self.add_attention_output(self.op("Mul", centred, 1 / _compute_scale(layer)), layer)

    def add_attention(self, x: str, block: Block, cls_only: bool) -> str:
        """Fold the output's centring and scaling into the values, which attention averages."""
        scale, value = _compute_scale(block.attention_output), block.value
        bias = (value.bias - _get_midpoint(block.attention_output)) / scale
        value = replace(value, weight=value.weight / scale, bias=bias)
        return super().add_attention(x, replace(block, value=value), cls_only)

    def add_attention_output(self, x: str, layer: Linear) -> str:
        """Add a matrix product whose input `x` is already centred and divided by its scale."""
        quantised = self.op("QuantizeLinear", x, 1.0, np.uint8(128))
        weight = layer.weight * _compute_scale(layer)[:, None]
        return self._add_matmul(quantised, 128, weight, _centre_layer(layer).bias)

    def add_down_projection(self, x: str, layer: Linear) -> str:
        """Quantise with a scale per token, since GELU's output has outliers in any channel."""
        peak = self.op("ReduceMax", x, [1], keepdims=0)
        min_scale = GELU_MAX_NEGATIVE / GELU_ZERO_POINT
        scale = self.op("Max", self.op("Div", peak, 255.0 - GELU_ZERO_POINT), min_scale)
        zero_points = self.op("Expand", np.uint8(GELU_ZERO_POINT), self.op("Shape", scale))
        quantised = self.op("QuantizeLinear", x, scale, zero_points, axis=0)
        product = self._add_matmul(quantised, GELU_ZERO_POINT, layer.weight, "")
        return self.op("Add", self.op("Mul", product, self.op("Unsqueeze", scale, [1])), layer.bias)

    def _add_matmul(self, x: str, zero_point: int, weight: Floats, bias: Floats | str) -> str:
        scale = np.maximum(self._compute_column_bounds(weight), 1e-12) / 127
        quantised = np.round(weight / scale).astype(np.int8)
        inputs = x, quantised, 1.0, scale, np.uint8(zero_point), "", bias
        return self.op("MatMulIntegerToFloat", *inputs, domain=MS_DOMAIN)

    def _compute_column_bounds(self, weight: Floats) -> Floats:
        """Return, for each column of `weight`, the value that is quantised to 127."""
        bounds: Floats = np.abs(weight).max(axis=0)
        return bounds


class ReducedRangeGraph(Int8Graph):
    """For x86 without VNNI, which adds the products of two adjacent weights in 16 bits.

    That sum cannot saturate if the two levels add up to at most 128, since 255 * 128 < 2**15. Large
    weights are seldom adjacent, so this costs less precision than the usual 7-bit weights do.
    """

    def _compute_column_bounds(self, weight: Floats) -> Floats:
        pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
        return super()._compute_column_bounds(np.vstack([weight, pairs]))


def _get_midpoint(layer: Linear) -> Floats:
    return (layer.input_range.low + layer.input_range.high) / 2


def _compute_scale(layer: Linear) -> Floats:
    """Return the quantisation scale of each input channel of `layer`."""
    half_range = np.maximum(layer.input_range.high - _get_midpoint(layer), 1e-4)
    weight_rms = np.maximum(np.sqrt(np.mean(layer.weight**2, axis=1)), 1e-6)
    scale: Floats = half_range**SMOOTHQUANT_ALPHA / weight_rms ** (1 - SMOOTHQUANT_ALPHA)
    scale *= (half_range / scale).max() * HEADROOM / 127
    return scale


def _centre_layer(layer: Linear) -> Linear:
    """Return the equivalent layer for an input from which its midpoint has been subtracted."""
    half_range = layer.input_range.high - _get_midpoint(layer)
    bias = layer.bias + _get_midpoint(layer) @ layer.weight
    return Linear(layer.weight, bias, Range(-half_range, half_range))


def _fold_centring(weights: Weights) -> Weights:
    """Fold each input's centring into the preceding norm, and its inverse into the next bias."""

    def shift_norm(norm: Norm, next_layer: Linear | None) -> Norm:
        return replace(norm, shift=norm.shift - _get_midpoint(next_layer)) if next_layer else norm

    def restore_residual(layer: Linear, first_layer: Linear) -> Linear:
        return replace(layer, bias=layer.bias + _get_midpoint(first_layer))

    queries = [block.query for block in weights.blocks]
    blocks = [
        Block(
            query=_centre_layer(block.query),
            key=_centre_layer(block.key),
            value=_centre_layer(block.value),
            attention_output=restore_residual(block.attention_output, block.query),
            attention_norm=shift_norm(block.attention_norm, block.up_projection),
            up_projection=_centre_layer(block.up_projection),
            down_projection=restore_residual(block.down_projection, block.up_projection),
            output_norm=shift_norm(block.output_norm, next_query),
        )
        for block, next_query in zip_longest(weights.blocks, queries[1:])
    ]
    return replace(weights, input_norm=shift_norm(weights.input_norm, queries[0]), blocks=blocks)
