"""Extension of a built encoder graph with outputs that are computed from its hidden states.

The encoder's own nodes are unchanged, so its vectors are too, and no rebuild needs torch.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from newsprism.core.arrays import Floats
from newsprism.encoding.graph_builder import MASKED_SCORE, GraphBuilder
from newsprism.encoding.heads import ATTENTION_HEAD_COUNT, BLOCK_COUNT, MAX_DISTANCE, Head

NORM_OPERATORS = ("LayerNormalization", "SkipLayerNormalization")


class HeadsGraph(GraphBuilder):
    """Adds float32 nodes to the encoder graph at `path`. Outputs are (texts, width, channels)."""

    def __init__(self, path: Path) -> None:
        super().__init__("heads_")
        self._model = onnx.load(path)
        norms = [node for node in self._model.graph.node if node.op_type in NORM_OPERATORS]
        self._layer_norms = norms[::2]  # The first follows the embeddings; each layer has two.
        self.layer_count = len(self._layer_norms) - 1

    def serialize_model(self, outputs: Sequence[str]) -> bytes:
        """Return the encoder's model with the added nodes, and `outputs` after its own output."""
        extension = self.build_graph(dict.fromkeys(outputs, 3))
        existing = {entry.name for entry in self._model.graph.input}
        inputs = [entry for entry in extension.input if entry.name not in existing]
        extension.ClearField("input")
        extension.input.extend(inputs)
        self._model.graph.MergeFrom(extension)
        return bytes(self._model.SerializeToString())

    def add_states(self, layers: Sequence[int]) -> str:
        """Add the input of a head that reads `layers`, for training."""
        states = [self.op("Sub", *self._get_layer_output(layer)) for layer in layers]
        return self.op("Gather", self.op("Concat", *states, axis=1), "slots")

    def add_head(self, head: Head) -> str:
        """Add the logits of `head`, as `trainer.heads.network.HeadNetwork` computes them."""
        tensors = head.tensors
        weights = np.split(tensors["projection.weight"].T, len(head.layers))
        x: str | Floats = tensors["projection.bias"]
        for layer, weight in zip(head.layers, weights, strict=True):
            states, shift = self._get_layer_output(layer)
            x = self.op("Add", self.op("Gemm", states, weight, -shift @ weight), x)
        x = self.op("Gather", x, "slots")
        mask = self.op("Unsqueeze", self.op("Cast", "real", to=TensorProto.FLOAT), [2])
        for index in range(BLOCK_COUNT):
            name = f"blocks.{index}"
            window = self._add_window(self.op("Mul", self._add_norm(x, tensors), mask))
            convolved = self._add_linear(window, tensors, f"{name}.convolution")
            x = self.op("Add", x, self.op("Gelu", convolved))
            x = self.op("Add", x, self._add_attention(self._add_norm(x, tensors), tensors, name))
        return self._add_linear(self._add_norm(x, tensors), tensors, "output")

    def _get_layer_output(self, layer: int) -> tuple[str, Floats]:
        """Return the output of `layer` and the shift of its norm.

        A head reads their difference, because the int8 graphs fold centring into that shift.
        """
        norm = self._layer_norms[layer]
        [shift] = (item for item in self._model.graph.initializer if item.name == norm.input[-1])
        states = norm.output[0]
        if shift.data_type != TensorProto.FLOAT:
            states = self.op("Cast", states, to=TensorProto.FLOAT)
        return states, numpy_helper.to_array(shift).astype(np.float32)

    def _add_linear(self, x: str, tensors: dict[str, Floats], name: str) -> str:
        product = self.op("MatMul", x, tensors[f"{name}.weight"].T)
        return self.op("Add", product, tensors[f"{name}.bias"])

    def _add_norm(self, x: str, tensors: dict[str, Floats]) -> str:
        return self.op("LayerNormalization", x, np.ones_like(tensors["projection.bias"]))

    def _add_window(self, x: str) -> str:
        """Concatenate each token's channels with those of its two neighbours."""
        previous = self.op("Slice", self.op("Pad", x, [0, 1, 0, 0, 0, 0]), [0], [-1], [1])
        following = self.op("Slice", self.op("Pad", x, [0, 0, 0, 0, 1, 0]), [1], [2**31], [1])
        return self.op("Concat", previous, x, following, axis=2)

    def _add_attention(self, x: str, tensors: dict[str, Floats], name: str) -> str:
        def add_projection(part: str, permutation: list[int]) -> str:
            projected = self._add_linear(x, tensors, f"{name}.{part}")
            split = self.op("Reshape", projected, [0, 0, ATTENTION_HEAD_COUNT, -1])
            return self.op("Transpose", split, perm=permutation)

        query, key = add_projection("query", [0, 2, 1, 3]), add_projection("key", [0, 2, 3, 1])
        scale = (len(tensors["projection.bias"]) // ATTENTION_HEAD_COUNT) ** -0.5
        bias = self.op("Gather", tensors[f"{name}.distance_bias"], self._add_distances(), axis=1)
        mask = self.op("Unsqueeze", self.op("Where", "real", 0.0, MASKED_SCORE), [1, 2])
        scores = self.op("Add", self.op("MatMul", self.op("Mul", query, scale), key), bias)
        attention = self.op("Softmax", self.op("Add", scores, mask))
        context = self.op("MatMul", attention, add_projection("value", [0, 2, 1, 3]))
        return self.op("Reshape", self.op("Transpose", context, perm=[0, 2, 1, 3]), [0, 0, -1])

    def _add_distances(self) -> str:
        """Add the index into `distance_bias` of each pair of positions."""
        positions = self.op("Range", 0, self.op("Gather", self.op("Shape", "slots"), 1), 1)
        distances = self.op("Sub", positions, self.op("Unsqueeze", positions, [1]))
        return self.op("Clip", self.op("Add", distances, MAX_DISTANCE), 0, 2 * MAX_DISTANCE)
