"""Construction of ONNX graphs, one node per call."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MS_DOMAIN = "com.microsoft"  # the domain of ONNX Runtime's contrib operators
MASKED_SCORE = -10_000.0  # an attention score that softmax maps to exactly zero

INPUTS = {
    "words": (TensorProto.FLOAT16, ["tokens", "hidden"]),
    "owners": (TensorProto.INT64, ["tokens"]),
    "positions": (TensorProto.INT64, ["tokens"]),
    "starts": (TensorProto.INT64, ["texts"]),
    "slots": (TensorProto.INT64, ["texts", "width"]),
    "real": (TensorProto.BOOL, ["texts", "width"]),
    "offsets": (TensorProto.INT32, ["texts", "width"]),
    "bounds": (TensorProto.INT32, ["texts_and_one"]),
}


class GraphBuilder:
    """Collects nodes and constants, whose names start with `prefix`."""

    dtype: type[np.floating[Any]] = np.float32

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._nodes: dict[str, onnx.NodeProto] = {}
        self._constants: dict[str, onnx.TensorProto] = {}

    def op(self, op_type: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add a node, unless an identical one exists, and return the name of its output.

        A string in `inputs` names another node's output; any other value becomes a constant.
        """
        names = [item if isinstance(item, str) else self._add_constant(item) for item in inputs]
        output = f"{self._prefix}{op_type}_{len(self._nodes)}"
        node = helper.make_node(op_type, names, [output], domain=domain, **attributes)
        return str(self._nodes.setdefault(repr((op_type, names, attributes)), node).output[0])

    def build_graph(self, output_ranks: dict[str, int]) -> onnx.GraphProto:
        """Return the graph whose float32 outputs are the keys of `output_ranks`."""
        used = {name for node in self._nodes.values() for name in node.input}
        return helper.make_graph(
            list(self._nodes.values()),
            "encoder",
            [helper.make_tensor_value_info(name, *INPUTS[name]) for name in INPUTS if name in used],
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank)
                for name, rank in output_ranks.items()
            ],
            list(self._constants.values()),
        )

    def _add_constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype.kind == "f" else array
        name = f"{self._prefix}constant_{len(self._constants)}"
        cache_key = repr((array.dtype, array.tolist())) if array.size <= 64 else name
        return str(self._constants.setdefault(cache_key, numpy_helper.from_array(array, name)).name)
