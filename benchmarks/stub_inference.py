"""The `newsprism` command with GPU inference replaced by a stub that returns random vectors."""

from types import SimpleNamespace

import numpy as np

from newsprism.app.cli import main
from newsprism.encoding import loading, onnx_encoder, runtime
from newsprism.encoding.cache import Build
from newsprism.encoding.mentions import BEGIN, ENTITY_CHANNEL_COUNT, OUTSIDE, TONE_LABELS
from newsprism.settings import Settings


class StubSession:
    def __init__(self, dimensions):
        self._vectors = np.random.default_rng(0).normal(size=(16_384, dimensions)).astype("f4")

    def get_inputs(self):
        return [SimpleNamespace(name="real")]

    def run(self, outputs, inputs):
        """Return vectors and logits. Every tenth token starts a name, so that decoding is timed."""
        logits = np.zeros((*inputs["real"].shape, ENTITY_CHANNEL_COUNT), np.float32)
        logits[..., OUTSIDE], logits[:, 1::10, BEGIN] = 5, 10
        return [self._vectors[: len(logits)], logits, logits[..., : len(TONE_LABELS)]]


def open_stub_session(graph, device):
    manifest = Build("", graph.parent).read_manifest()
    return StubSession(len(manifest.centre))


if __name__ == "__main__":
    precisions = runtime.list_precisions(Settings())[:1]
    runtime.list_precisions = lambda settings: precisions
    onnx_encoder.open_session = open_stub_session
    loading.MIN_MEAN_COSINE = loading.MIN_PROBE_COSINE = -1
    main()
