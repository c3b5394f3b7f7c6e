import json
import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.encoding import load_encoder, load_profile, reference
from newsprism.encoding.batching import RunLimits, plan_runs
from newsprism.encoding.cache import Build
from newsprism.encoding.memoized import MemoizedEncoder
from newsprism.encoding.onnx_encoder import OnnxEncoder
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from tests.encoding.tiny import build_tiny_encoder, create_tiny_model
from tests.samples import SAMPLE, TEST_ENCODER

ROWS = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
TEXTS = [f"{row['title']} {row.get('body', '')}" for row in ROWS]


def test_vectors_agree_with_sentence_transformers(encoder):
    expected = reference.encode_texts(reference.load_reference(TEST_ENCODER), TEXTS)
    cosines = (encoder.encode(TEXTS) * expected).sum(axis=1)
    assert encoder.provider.endswith((" int8", " int8-reduced"))
    assert cosines.mean() > 0.997 and cosines.min() > 0.99


def test_vectors_are_batch_invariant(settings, encoder):
    uncached = OnnxEncoder(
        Build.from_settings(settings), encoder.provider.split()[-1], "cpu", worker_count=2
    )
    singles = np.vstack([uncached.encode([text]) for text in TEXTS])
    assert np.array_equal(uncached.encode(TEXTS), singles)
    assert np.array_equal(uncached.encode(TEXTS[::-3]), singles[::-3])


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=40), max_size=4))
def test_any_text_gives_a_unit_vector(encoder, texts):
    vectors = encoder.encode(texts)
    assert vectors.shape == (len(texts), 384)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


@given(st.lists(st.integers(1, 300), max_size=200))
def test_runs_contain_each_text_once_and_respect_the_limits(lengths):
    runs = plan_runs(lengths, RunLimits(tokens=400, slots=512, step=8))
    assert sorted(text for texts, _ in runs for text in texts) == list(range(len(lengths)))
    for texts, width in runs:
        assert width - 8 < max(lengths[text] for text in texts) <= width and width % 8 == 0
        assert len(texts) * width <= 512 and sum(lengths[text] for text in texts) <= 400


def test_duplicate_text_is_encoded_once(encoder):
    encoded_texts = []

    class RecordingEncoder:
        profile, provider = encoder.profile, encoder.provider

        def encode_and_tag(self, texts):
            encoded_texts.extend(texts)
            return encoder.encode_and_tag(texts)

    memoized = MemoizedEncoder(RecordingEncoder())
    first = memoized.encode(["a dam", "a flood", "a dam"])
    assert np.array_equal(memoized.encode(["a flood"])[0], first[1])
    assert encoded_texts == ["a dam", "a flood"]


def test_non_bert_model_loads_from_a_directory_and_runs_on_torch(tmp_path):
    model = create_tiny_model(tmp_path, "mpnet", "mean")
    encoder = load_encoder(Settings(encoder=str(tmp_path / "model"), cache=tmp_path / "cache"))
    assert encoder.provider == "torch cpu"
    assert np.allclose(
        encoder.encode(TEXTS[:5]), reference.encode_texts(model, TEXTS[:5]), atol=1e-5
    )
    assert encoder.count_tokens(["dam", "dam " * 99]) == [5, 48]


def test_inaccurate_int8_graph_falls_back_to_float32(tmp_path):
    _, settings = build_tiny_encoder(tmp_path / "right", "float32")
    _, other_settings = build_tiny_encoder(tmp_path / "wrong", "int8-reduced", seed=1)
    for precision in ("int8", "int8-reduced"):
        shutil.copy(
            Build.from_settings(other_settings).get_graph_path("int8-reduced"),
            Build.from_settings(settings).get_graph_path(precision),
        )
    assert load_encoder(settings).provider == "CPUExecutionProvider float32"
    assert load_profile(settings).fingerprint != load_profile(other_settings).fingerprint


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="GPU")
def test_cuda_device_without_cuda_support_raises(settings):
    with pytest.raises(NewsprismError, match="onnxruntime-gpu"):
        load_encoder(replace(settings, device="cuda"))


def test_missing_encoder_directory_raises(tmp_path):
    with pytest.raises(NewsprismError, match="absent does not exist"):
        load_encoder(Settings(encoder=str(tmp_path / "absent"), cache=tmp_path))
