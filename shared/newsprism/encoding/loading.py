"""Selection of the fastest encoder backend that passes the accuracy check."""

import logging
import os
from functools import cache
from math import ceil
from pathlib import Path

from newsprism.encoding.base import Encoder, Profile
from newsprism.encoding.cache import Build
from newsprism.encoding.heads import find_heads
from newsprism.encoding.memoized import MemoizedEncoder
from newsprism.settings import EncoderSettings

log = logging.getLogger(__name__)

# The cosines to the reference vectors that a graph must reach on the probe texts.
MIN_MEAN_COSINE, MIN_PROBE_COSINE = 0.997, 0.99
NO_HEADS_MESSAGE = (
    "The encoder {name} has no heads, so articles get no entities or tone. Train them with "
    "`newsprism train-heads --encoder {name} --out DIR`, then set --heads DIR."
)
TORCH_MESSAGE = (
    "The encoder {name} runs on torch, so articles get no entities or tone. "
    "`newsprism train-heads` trains heads for a BERT or RoBERTa encoder."
)


def load_profile(settings: EncoderSettings) -> Profile:
    """Return the profile without loading the encoder. Build the encoder if it is not cached."""
    build = Build.from_settings(settings)
    if not build.manifest_path.exists():
        from newsprism.encoding.runtime import list_precisions

        build.ensure_built(list_precisions(settings)[0])
    return build.read_profile()


def load_encoder(settings: EncoderSettings) -> Encoder:
    """Load the fastest ONNX graph that matches the reference vectors, or else the torch model."""
    from newsprism.encoding.onnx_encoder import OnnxEncoder
    from newsprism.encoding.runtime import list_precisions

    build = Build.from_settings(settings)
    for precision in list_precisions(settings):
        build.ensure_built(precision)
        manifest = build.read_manifest()
        if manifest.hidden is None:
            break
        heads = find_heads(manifest.fingerprint, settings.heads)
        graph = build.ensure_extended(precision, heads) if heads else None
        encoder = OnnxEncoder(build, precision, settings.device, count_workers(settings), graph)
        cosines = (encoder.encode(list(manifest.probes)) * list(manifest.probes.values())).sum(1)
        if cosines.mean() >= MIN_MEAN_COSINE and cosines.min() >= MIN_PROBE_COSINE:
            if not heads:
                _warn_once(NO_HEADS_MESSAGE.format(name=build.name))
            return MemoizedEncoder(encoder)
        log.warning(
            f"{precision} graph cosines (mean {cosines.mean():.4f}, minimum {cosines.min():.4f}) "
            f"are below {MIN_MEAN_COSINE} or {MIN_PROBE_COSINE}; falling back to a slower backend"
        )

    from newsprism.encoding.reference import ReferenceEncoder

    _warn_once(TORCH_MESSAGE.format(name=build.name))
    return MemoizedEncoder(ReferenceEncoder(build.read_profile(), settings.device))


def count_workers(settings: EncoderSettings) -> int:
    # Two workers saturate a GPU: one computes while the other transfers its inputs.
    return settings.threads or (2 if settings.device == "cuda" else count_usable_cores())


def count_usable_cores() -> int:
    """Count the cores that this process may use, within a container's CPU limit."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    core_count = len(cores) if cores else os.cpu_count() or 1
    limit_path = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit_path.read_text().split() if limit_path.exists() else ("max", "")
    return core_count if quota == "max" else min(core_count, ceil(int(quota) / int(period)))


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
