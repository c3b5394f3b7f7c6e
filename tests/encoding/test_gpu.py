"""Tests of the CUDA code path that need no GPU."""

import subprocess
import threading

import numpy as np
import pytest

from newsprism.encoding import onnx_encoder, runtime
from newsprism.encoding.cache import Build
from newsprism.encoding.onnx_encoder import OnnxEncoder
from newsprism.errors import NewsprismError

HEADLINES = [f"Dam number {n} fails after {'very ' * (n % 20)}heavy rain" for n in range(1024)]


@pytest.fixture
def simulated_gpu(settings, encoder, monkeypatch):
    """Return an encoder with CUDA batching and a CPU session, and the list of its recorded runs."""
    build, precision, runs = Build.from_settings(settings), encoder.provider.split()[-1], []
    session = runtime.open_session(build.get_graph_path(precision), "cpu")

    class RecordingSession:
        get_inputs = session.get_inputs

        def run(self, outputs, inputs):
            runs.append((threading.current_thread(), len(inputs["words"])))
            if len(inputs["words"]) < 1000:
                return session.run(outputs, inputs)
            return [np.ones((len(inputs["real"]), encoder.profile.dimensions), np.float32)]

    monkeypatch.setattr(onnx_encoder, "open_session", lambda *_: RecordingSession())
    return OnnxEncoder(build, precision, "cuda", worker_count=2), runs


def test_warm_up_runs_once_on_the_calling_thread(simulated_gpu):
    _, runs = simulated_gpu
    assert [thread for thread, _ in runs] == [threading.current_thread()]


def test_a_batch_fills_the_token_budget_of_a_run(simulated_gpu):
    gpu, runs = simulated_gpu
    gpu.encode(HEADLINES)
    *_, partial_run, full_run = sorted(tokens for _, tokens in runs[1:])
    assert 16_300 < full_run <= 16_384 and full_run + partial_run == sum(
        gpu.count_tokens(HEADLINES)
    )


def test_cuda_batching_gives_the_same_vectors(simulated_gpu, encoder):
    gpu, _ = simulated_gpu
    assert np.allclose(gpu.encode(HEADLINES[:20]), encoder.encode(HEADLINES[:20]), atol=1e-3)


def test_error_lists_missing_libraries_except_the_driver(tmp_path, monkeypatch, missing_tool):
    def link_library(name, *libraries):
        flags = ["-shared", "-xc", "/dev/null", "-xnone", "-Wl,--no-as-needed"]
        command = ["cc", *flags, f"-Wl,-soname,{name}", "-o", tmp_path / name, *libraries]
        try:
            subprocess.run(command, check=True)
        except FileNotFoundError:
            missing_tool("a C compiler is needed")
        return tmp_path / name

    provider = link_library(
        "libprovider.so", link_library("libcurand.so.0"), link_library(runtime.CUDA_DRIVER)
    )
    monkeypatch.setattr(runtime, "CUDA_PROVIDER", provider)
    with pytest.raises(NewsprismError, match=r"needs libcurand\.so\.0, which cannot be loaded"):
        runtime.load_cuda_libraries()
