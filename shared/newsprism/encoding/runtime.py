"""ONNX Runtime sessions, and detection of the precisions that the hardware supports."""

import ctypes
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from newsprism.core.failures import summarize_error
from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError
from newsprism.settings import EncoderSettings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it on import.
import onnxruntime

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
CUDA_PROVIDER = Path(onnxruntime.__file__).parent / "capi" / "libonnxruntime_providers_cuda.so"
CUDA_DRIVER = "libcuda.so.1"  # installed by the host's NVIDIA driver, not by a wheel
SATURATION_TEST_GRAPH = """<ir_version: 10, opset_import: ["": 21]>
product (uint8[8, 64] a, int8[64, 16] b) => (int32[8, 16] c) { c = MatMulInteger(a, b) }"""


def open_session(graph: Path | bytes, device: str) -> Any:
    """Open a thread-safe session that runs inference on the calling thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # Patterns are cached per input shape, and shapes vary.
    if device == "cpu":  # The graph is already fused, so optimising it only delays the start.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        # With `enable_fallback`, ONNX Runtime would silently switch to the CPU after a GPU error.
        session = onnxruntime.InferenceSession(
            graph, options, providers=[PROVIDERS[device]], enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's exceptions have no narrower common base.
        if device == "cpu":
            raise
        raise _build_gpu_error(summarize_error(error)) from error
    if PROVIDERS[device] not in session.get_providers():  # ONNX Runtime would only warn.
        raise _build_gpu_error("see the ONNX Runtime log above")
    return session


def _build_gpu_error(reason: str) -> NewsprismError:
    if not _can_load(CUDA_DRIVER):
        reason = f"NVIDIA driver {CUDA_DRIVER} is not installed, or not mounted in this container"
    return NewsprismError(f"--device cuda failed to initialise a GPU: {reason}")


def list_precisions(settings: EncoderSettings) -> list[str]:
    """Return the graph precisions to try on `settings.device`, fastest first."""
    device = settings.device
    if PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise NewsprismError(
            "--device cuda requires an ONNX Runtime build with CUDA support: "
            "install onnxruntime-gpu instead of onnxruntime (make install-gpu)"
        )
    if device == "cuda":
        load_cuda_libraries()
        return ["float16", "float32"]
    return ["int8-reduced" if _detect_int8_saturation(settings.cache) else "int8", "float32"]


def load_cuda_libraries() -> None:
    """Load the CUDA provider's shared libraries, and raise an error if any is missing.

    This needs no GPU. ONNX Runtime itself would only log the cause, and then use the CPU.
    """
    with redirect_stdout(sys.stderr):  # It prints warnings, and stdout is reserved for results.
        onnxruntime.preload_dlls()
    if missing := _find_missing_libraries(CUDA_PROVIDER):
        raise NewsprismError(
            f"ONNX Runtime's CUDA provider needs {', '.join(missing)}, which cannot be loaded: "
            "install onnxruntime-gpu[cuda,cudnn] (make install-gpu)"
        )


def _find_missing_libraries(library: Path) -> list[str]:
    """Return the dependencies of `library` that cannot be loaded, excluding the NVIDIA driver."""
    if sys.platform != "linux":
        return []
    ldd_output = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    unresolved = re.findall(r"(\S+) => not found", ldd_output)
    return [name for name in unresolved if name != CUDA_DRIVER and not _can_load(name)]


def _can_load(name: str) -> bool:
    """Return whether `name` is on the library path or was preloaded from a wheel."""
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def _detect_int8_saturation(cache_directory: Path) -> bool:
    """Return whether uint8 x int8 products saturate at 16 bits, as they do on x86 without VNNI."""
    graph = cache_directory / "encoders" / "product.onnx"
    if not graph.exists():  # It is cached, because importing onnx takes half a second.
        from onnx.parser import parse_model

        graph.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(graph) as file:
            file.write(parse_model(SATURATION_TEST_GRAPH).SerializeToString())
    inputs = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 16), 127, np.int8)}
    return bool((open_session(graph, "cpu").run(None, inputs)[0] != 64 * 255 * 127).any())
