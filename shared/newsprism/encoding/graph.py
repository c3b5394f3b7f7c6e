"""The encoder as an ONNX graph over packed tokens.

The tokens of all texts in a batch are concatenated in one matrix, so the matrix products compute no
padding. Only attention is padded per text. `batching.build_graph_inputs` builds the inputs.
"""

from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper

from newsprism.encoding.graph_builder import MASKED_SCORE, MS_DOMAIN, GraphBuilder
from newsprism.encoding.weights import Block, Linear, Norm, Weights


class Graph(GraphBuilder):
    """The float32 graph builder. Subclasses override the matrix products and attention."""

    tensor_type: int = TensorProto.FLOAT

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weights = weights
        self.hidden, self.heads = weights.words.shape[1], weights.heads
        self.head_size = self.hidden // self.heads

    def build_model(self) -> onnx.ModelProto:
        weights = self.weights
        words = self.op("Cast", "words", to=self.tensor_type)
        positions = self.op("Gather", weights.positions, "positions")
        x = self.add_norm(words, positions, weights.input_norm)
        for block in weights.blocks:
            x = self.add_block(x, block, weights.pooling == "cls" and block is weights.blocks[-1])
        if weights.pooling == "mean":
            x = self.add_mean_pooling(x)
        if weights.dense:
            x = self.op("Tanh", self.add_linear(x, weights.dense))
        graph = self.build_graph({self.op("Cast", x, to=TensorProto.FLOAT): 2})
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MS_DOMAIN, 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)

    def add_block(self, x: str, block: Block, cls_only: bool) -> str:
        """Add one transformer layer. With `cls_only`, output only each text's first token."""
        context = self.add_attention(x, block, cls_only)
        x = self.op("Gather", x, "starts") if cls_only else x
        attended = self.add_attention_output(context, block.attention_output)
        x = self.add_norm(attended, x, block.attention_norm)
        expanded = self.op("Gelu", self.add_linear(x, block.up_projection))
        projected = self.add_down_projection(expanded, block.down_projection)
        return self.add_norm(projected, x, block.output_norm)

    def add_attention(self, x: str, block: Block, cls_only: bool) -> str:
        if cls_only:
            query = self.add_linear(self.op("Gather", x, "starts"), block.query)
            query = self.op("Reshape", query, [-1, self.heads, 1, self.head_size])
            key, value = self._split_heads(x, block.key, block.value)
        else:
            query, key, value = self._split_heads(x, block.query, block.key, block.value)
        scale = self.head_size**-0.5
        scores = self.op("FusedMatMul", query, key, domain=MS_DOMAIN, transB=1, alpha=scale)
        mask = self.op("Unsqueeze", self.op("Where", "real", 0.0, MASKED_SCORE), [1, 2])
        context = self.op("MatMul", self.op("Softmax", self.op("Add", scores, mask)), value)
        packed = context if cls_only else self._merge_heads(context)
        return self.op("Reshape", packed, [-1, self.hidden])

    def add_linear(self, x: str, layer: Linear) -> str:
        return self.op("Gemm", x, layer.weight, layer.bias)

    def add_attention_output(self, x: str, layer: Linear) -> str:
        """Add the projection that follows attention."""
        return self.add_linear(x, layer)

    def add_down_projection(self, x: str, layer: Linear) -> str:
        """Add the projection that follows GELU."""
        return self.add_linear(x, layer)

    def add_norm(self, x: str, skip: str, layer: Norm) -> str:
        """Add layer normalisation of `x + skip`, unfused: fused is 5x slower on a CPU."""
        total = self.op("Add", x, skip)
        epsilon = self.weights.epsilon
        return self.op("LayerNormalization", total, layer.scale, layer.shift, epsilon=epsilon)

    def add_mean_pooling(self, x: str) -> str:
        mask = self.op("Unsqueeze", self.op("Cast", "real", to=self.tensor_type), [1])
        weights = self.op("Div", mask, self.op("ReduceSum", mask, [2]))
        return self.op("Squeeze", self.op("MatMul", weights, self.op("Gather", x, "slots")), [1])

    def _split_heads(self, x: str, *layers: Linear) -> list[str]:
        """Return each layer's output in the shape (texts, heads, width, head_size)."""
        rows = self.op("Reshape", self.add_linear(x, _concat_layers(*layers)), [-1, self.head_size])
        offset = self.op("Mul", self.op("Unsqueeze", "slots", [1]), [len(layers) * self.heads])
        heads = np.arange(len(layers) * self.heads).reshape(len(layers), self.heads, 1)
        return [self.op("Gather", rows, self.op("Add", offset, part)) for part in heads]

    def _merge_heads(self, context: str) -> str:
        """Invert `_split_heads`, and drop the padding."""
        offset = self.op("Mul", self.op("Unsqueeze", "owners", [1]), [self.heads])
        width = self.op("Shape", "slots", start=1)
        row = self.op("Mul", self.op("Add", offset, np.arange(self.heads)), width)
        index = self.op("Add", row, self.op("Unsqueeze", "positions", [1]))
        return self.op("Gather", self.op("Reshape", context, [-1, self.head_size]), index)


class CudaGraph(Graph):
    """The float16 graph builder, with fused operators that require or benefit from CUDA."""

    dtype = np.float16
    tensor_type = TensorProto.FLOAT16

    def add_attention(self, x: str, block: Block, cls_only: bool) -> str:
        layer = _concat_layers(block.query, block.key, block.value)
        # The operator expects query, key and value to be interleaved per head.
        order = np.arange(3 * self.hidden).reshape(3, self.heads, -1).swapaxes(0, 1).ravel()
        layer = replace(layer, weight=layer.weight[:, order], bias=layer.bias[order])
        packed = self.op("Reshape", self.add_linear(x, layer), [-1, self.heads, 3, self.head_size])
        inputs = packed, "", "", "", "offsets", "bounds"
        context = self.op(
            "PackedMultiHeadAttention", *inputs, domain=MS_DOMAIN, num_heads=self.heads
        )
        return self.op("Gather", context, "starts") if cls_only else context

    def add_norm(self, x: str, skip: str, layer: Norm) -> str:
        inputs = x, skip, layer.scale, layer.shift
        epsilon = self.weights.epsilon
        return self.op("SkipLayerNormalization", *inputs, domain=MS_DOMAIN, epsilon=epsilon)


def _concat_layers(*layers: Linear) -> Linear:
    """Merge `layers`, which share an input, into one matrix product."""
    weight = np.hstack([layer.weight for layer in layers])
    return replace(layers[0], weight=weight, bias=np.concatenate([layer.bias for layer in layers]))
