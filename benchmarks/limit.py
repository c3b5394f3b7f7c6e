"""The compute bound: the embedding rate if only the int8 matrix products took time."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx

from newsprism.encoding import load_encoder
from newsprism.encoding.cache import Build
from newsprism.encoding.loading import count_usable_cores
from newsprism.encoding.runtime import list_precisions, open_session

ROWS, INPUTS, OUTPUTS, REPEATS = 480, 768, 3072, 200


def estimate_max_rate(settings, texts):
    tokens = np.mean(load_encoder(settings).count_tokens(texts))
    return measure_mac_rate() / count_macs_per_token(settings) / tokens


def measure_mac_rate():
    """Return multiply-accumulates per second on all cores, with prepacked, cached weights."""
    graph = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> product (uint8[{ROWS}, {INPUTS}] a) '
        f"=> (int32[{ROWS}, {OUTPUTS}] c) {{ c = MatMulInteger(a, b) }}"
    )
    graph.graph.initializer.append(
        onnx.numpy_helper.from_array(np.ones((INPUTS, OUTPUTS), np.int8), "b")
    )
    session, rows = (
        open_session(graph.SerializeToString(), "cpu"),
        np.ones((ROWS, INPUTS), np.uint8),
    )
    runs = REPEATS * count_usable_cores()
    with ThreadPoolExecutor(count_usable_cores()) as executor:
        started = time.perf_counter()
        list(executor.map(lambda _: session.run(None, {"a": rows}) and None, range(runs)))
    return runs * ROWS * INPUTS * OUTPUTS / (time.perf_counter() - started)


def count_macs_per_token(settings):
    """Return the multiply-accumulates per token: one for each int8 weight."""
    graph = onnx.load(
        Build.from_settings(settings).get_graph_path(list_precisions(settings)[0])
    ).graph
    byte_types = (onnx.TensorProto.INT8, onnx.TensorProto.UINT8)
    return sum(
        int(np.prod(tensor.dims)) for tensor in graph.initializer if tensor.data_type in byte_types
    )
