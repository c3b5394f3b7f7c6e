"""The subprocess that converts a sentence-transformers model to the files of `cache.Build`."""

import os
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.core.files import atomic_write
from newsprism.encoding.cache import Build, Manifest
from newsprism.encoding.graph import CudaGraph, Graph
from newsprism.encoding.int8 import Int8Graph, ReducedRangeGraph
from newsprism.errors import NewsprismError

GRAPHS = {
    "int8": Int8Graph,
    "int8-reduced": ReducedRangeGraph,
    "float32": Graph,
    "float16": CudaGraph,
}
STEP_COUNT = 4
PROBE_INTERVAL = 13  # Every 13th sample text validates the graph; the others calibrate it.
EDGE_CASES = ["", "a", "2027", "?!", "4-4-2 " * 20, "news " * 40, "😀 ☂ €"]
SAMPLE_URL = "https://a.example/b?c=1"


def load_sample_texts() -> list[str]:
    """Return model-written news on varied subjects, in about 40 languages."""
    return (files(__package__) / "assorted.txt").read_text(encoding="utf-8").splitlines()


def _add_edge_cases(texts: list[str]) -> list[str]:
    """Add long and degenerate texts, because values outside the calibrated range are clipped."""
    long_texts = [*(" ".join(texts[start::3]) for start in range(3)), " ".join(texts[-6:])]
    return [*texts, *EDGE_CASES, SAMPLE_URL, *long_texts]


def build_encoder(target: Build, precision: str) -> Iterator[str]:
    """Write the files of `target` for `precision`, yielding each step's name as it starts."""
    yield "fetching weights"
    from newsprism.encoding import reference

    model: Any = reference.load_reference(target.name)
    yield "running the reference"
    texts = load_sample_texts()
    vectors = reference.encode_texts(model, texts)
    probes = dict(zip(texts[::PROBE_INTERVAL], vectors[::PROBE_INTERVAL].tolist(), strict=True))
    yield "calibrating"
    calibration_texts = _add_edge_cases([text for text in texts if text not in probes])
    weights = reference.extract_weights(model, calibration_texts)
    yield "writing the graph"
    target.directory.mkdir(exist_ok=True)
    max_tokens = int(min(model.max_seq_length or 512, 8192))
    if weights:
        tokenizer = model.tokenizer.backend_tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        _write_file(target.tokenizer_path, tokenizer.to_str().encode())
        _write_file(target.embeddings_path, weights.words.astype("<f2").data)
        graph = GRAPHS[precision](weights).build_model()
        _write_file(target.get_graph_path(precision), graph.SerializeToString())
    manifest = Manifest(
        fingerprint=reference.compute_fingerprint(model),
        max_tokens=max_tokens,
        centre=vectors.mean(axis=0).tolist(),
        chance=_compute_cosine_std(vectors),
        hidden=weights.words.shape[1] if weights else None,
        probes=probes,
    )
    _write_file(target.manifest_path, msgspec.json.encode(manifest))


def main(name: str, directory: str, precision: str) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    columns = *Progress.get_default_columns()[:2], TimeElapsedColumn()
    console.print(f"Building the encoder {name}. This happens once.", soft_wrap=True)
    try:
        with Progress(*columns, console=console, transient=True) as progress:
            task = progress.add_task("", total=STEP_COUNT)
            for index, step in enumerate(build_encoder(Build(name, Path(directory)), precision)):
                progress.update(task, completed=index, description=step)
    except (NewsprismError, OSError) as error:
        print(error)
        sys.exit(1)


def _compute_cosine_std(vectors: Floats) -> float:
    """Return the standard deviation of the cosines between all pairs of centred vectors."""
    centred = normalize_vectors(vectors - vectors.mean(axis=0))
    return float((centred @ centred.T)[np.triu_indices(len(vectors), 1)].std())


def _write_file(path: Path, content: bytes | memoryview) -> None:
    with atomic_write(path) as file:
        file.write(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
