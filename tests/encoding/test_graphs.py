"""Comparison of each ONNX graph with torch, on small random models."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx.numpy_helper import to_array
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from scipy.special import softmax

from newsprism.core.arrays import normalize_vectors
from newsprism.encoding import reference
from newsprism.encoding.batching import build_graph_inputs
from newsprism.encoding.build import GRAPHS, load_sample_texts
from newsprism.encoding.graph_builder import MS_DOMAIN
from newsprism.encoding.heads import Head
from newsprism.encoding.heads_graph import HeadsGraph
from newsprism.encoding.runtime import load_cuda_libraries, open_session
from newsprism.trainer.heads.network import HeadNetwork, predict_logits
from newsprism.trainer.heads.states import EncodedExample
from tests.encoding.tiny import create_tiny_model

TEXTS = ["Dam fails", "a", "Le barrage cède après trois jours de pluie", "洪水 " * 40]
HAS_GPU = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
NEEDS_GPU = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU and `make install-gpu`")
ARCHITECTURES = [("bert", "cls", True), ("bert", "mean", False), ("xlm-roberta", "mean", True)]


@pytest.fixture(scope="module", params=ARCHITECTURES, ids=str)
def case(request, tmp_path_factory):
    model = create_tiny_model(tmp_path_factory.mktemp("tiny"), *request.param)
    weights = reference.extract_weights(model, [*load_sample_texts(), *TEXTS])
    ids = model.tokenizer(TEXTS, truncation=True, max_length=48)["input_ids"]
    words = weights.words[np.concatenate(ids)].astype(np.float16)
    return (
        weights,
        build_graph_inputs(words, np.array(list(map(len, ids))), 52),
        reference.encode_texts(model, TEXTS),
    )


def run_model(model, device, inputs):
    session = open_session(model, device)
    return session.run(None, {entry.name: inputs[entry.name] for entry in session.get_inputs()})


def run_graph(device, precision, weights, inputs):
    model = GRAPHS[precision](weights).build_model().SerializeToString()
    return normalize_vectors(run_model(model, device, inputs)[0])


@pytest.mark.parametrize(
    ("precision", "min_cosine"), [("float32", 0.99999), ("int8-reduced", 0.995)]
)
def test_a_cpu_graph_agrees_with_torch(case, precision, min_cosine):
    weights, inputs, expected = case
    assert (run_graph("cpu", precision, weights, inputs) * expected).sum(axis=1).min() > min_cosine


def test_no_two_adjacent_reduced_weights_can_saturate_a_16_bit_sum(case):
    constants = GRAPHS["int8-reduced"](case[0]).build_model().graph.initializer
    weights = [
        to_array(tensor) for tensor in constants if tensor.data_type == onnx.TensorProto.INT8
    ]
    sums = [np.abs(tensor[0::2].astype(int) + tensor[1::2]).max() for tensor in weights]
    assert len(sums) >= 8 and min(sums) >= 120 and 255 * max(sums) < 2**15


@NEEDS_GPU
@pytest.mark.parametrize(("precision", "min_cosine"), [("float32", 0.9999), ("float16", 0.9995)])
def test_a_gpu_graph_agrees_with_torch(case, precision, min_cosine):
    weights, inputs, expected = case
    load_cuda_libraries()
    assert (run_graph("cuda", precision, weights, inputs) * expected).sum(axis=1).min() > min_cosine


class PackedMultiHeadAttention(OpRun):
    """A NumPy implementation of the operator, following ONNX Runtime's documentation."""

    op_domain = MS_DOMAIN

    def _run(self, packed, key, value, bias, offsets, bounds, num_heads):
        assert packed.shape[1:3] == (num_heads, 3) and offsets.dtype == bounds.dtype == np.int32
        width, spans = offsets.shape[1], list(itertools.pairwise(bounds))
        token_slots = [
            text * width + position
            for text, (a, b) in enumerate(spans)
            for position in range(b - a)
        ]
        assert offsets.ravel()[: len(token_slots)].tolist() == token_slots
        contexts = []
        for start, end in spans:
            q, k, v = packed[start:end].astype(np.float32).transpose(2, 1, 0, 3)
            attention_weights = softmax(q @ k.swapaxes(1, 2) / q.shape[-1] ** 0.5, axis=-1)
            contexts.append((attention_weights @ v).swapaxes(0, 1).reshape(end - start, -1))
        return (np.vstack(contexts).astype(packed.dtype),)


class SkipLayerNormalization(OpRun):
    op_domain = MS_DOMAIN

    def _run(self, x, skip, scale, shift, epsilon):
        total = x.astype(np.float32) + skip
        total = (total - total.mean(1, keepdims=True)) / np.sqrt(
            total.var(1, keepdims=True) + epsilon
        )
        return ((total * scale + shift).astype(x.dtype),)


def simulate_cuda(model, inputs):
    onnx.checker.check_model(model)
    evaluator = ReferenceEvaluator(
        model, new_ops=[PackedMultiHeadAttention, SkipLayerNormalization]
    )
    return evaluator.run(None, {name: inputs[name] for name in evaluator.input_names})


def test_the_cuda_graph_agrees_with_torch_when_its_operators_are_simulated(case):
    weights, inputs, expected = case
    model = GRAPHS["float16"](weights).build_model().SerializeToString()
    vectors = normalize_vectors(simulate_cuda(model, inputs)[0])
    assert (vectors * expected).sum(axis=1).min() > 0.9995


@pytest.mark.parametrize(
    ("precision", "device", "tolerance"),
    [
        ("float32", "cpu", 0.005),
        ("int8-reduced", "cpu", 0.2),
        ("float16", "simulated", 0.02),
        pytest.param("float16", "cuda", 0.02, marks=NEEDS_GPU),
    ],
)
def test_a_head_agrees_with_torch_in_every_graph(case, tmp_path, precision, device, tolerance):
    weights, inputs, _ = case

    def extend_graph(precision):
        onnx.save(GRAPHS[precision](weights).build_model(), tmp_path / "graph.onnx")
        return HeadsGraph(tmp_path / "graph.onnx")

    graph, is_token = extend_graph("float32"), inputs["real"]
    states = run_model(graph.serialize_model([graph.add_states([0, 1])]), "cpu", inputs)[1]
    examples = [
        EncodedExample(None, [], row[mask], []) for row, mask in zip(states, is_token, strict=True)
    ]
    torch.manual_seed(0)
    network = HeadNetwork(examples, width=16, channel_count=5).eval()
    graph = extend_graph(precision)
    model = graph.serialize_model([graph.add_head(Head("", [0, 1], network.export_tensors()))])
    if device == "cuda":
        load_cuda_libraries()
    _, logits = (
        simulate_cuda(model, inputs) if device == "simulated" else run_model(model, device, inputs)
    )
    expected = np.concatenate(predict_logits(network, examples))
    assert np.abs(logits[is_token] - expected).max() < tolerance


def test_onnx_runtime_accepts_the_cuda_graph_up_to_its_missing_kernel(case):
    with pytest.raises(Exception, match=r"NOT_IMPLEMENTED.*PackedMultiHeadAttention"):
        open_session(GRAPHS["float16"](case[0]).build_model().SerializeToString(), "cpu")
