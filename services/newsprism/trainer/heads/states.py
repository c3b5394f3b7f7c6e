"""The hidden states of training texts, computed once and stored on disk as float16."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from newsprism.core.arrays import Floats
from newsprism.core.events import compute_digest
from newsprism.core.files import atomic_write
from newsprism.encoding.cache import Build
from newsprism.encoding.heads_graph import HeadsGraph
from newsprism.encoding.loading import count_workers
from newsprism.encoding.mentions import Offsets
from newsprism.encoding.onnx_encoder import OnnxEncoder, get_token_offsets
from newsprism.encoding.runtime import list_precisions
from newsprism.errors import NewsprismError
from newsprism.settings import EncoderSettings
from newsprism.trainer.heads.examples import Example, Span

CHUNK_SIZE = 512  # texts per file
DEPTHS = (0.4, 0.67, 0.92)  # the layers that the heads read, as fractions of the layer count

Tracker = Callable[[range, str], Iterable[int]]  # iterates over steps and reports their progress


class EncodedExample(NamedTuple):
    example: Example
    offsets: Offsets  # each token's span in the text
    states: Floats  # shape (tokens, layers * hidden), memory-mapped
    span_tokens: list[tuple[Span, slice]]  # each span that is not truncated, with its token range


def skip_progress(steps: range, description: str) -> range:
    return steps


def find_span_tokens(example: Example, offsets: Offsets) -> list[tuple[Span, slice]]:
    """Return each span of `example` that overlaps a token, with the range of those tokens."""
    return [
        (span, slice(indices[0], indices[-1] + 1))
        for span in example.spans
        if (indices := [i for i, (a, b) in enumerate(offsets) if a < span.end and b > span.start])
    ]


class StateReader:
    """Computes the outputs of the layers at `DEPTHS`, and stores them under `directory`."""

    def __init__(self, settings: EncoderSettings, directory: Path) -> None:
        build, precision = Build.from_settings(settings), list_precisions(settings)[0]
        build.ensure_built(precision)
        self.hidden = build.read_manifest().hidden or 0
        if not self.hidden:
            raise NewsprismError(
                f"heads require a BERT or RoBERTa encoder; {build.name} is neither"
            )
        graph = HeadsGraph(build.get_graph_path(precision))
        # With CLS pooling, the last layer has an output for the first token only.
        self.layers = [min(round(d * graph.layer_count), graph.layer_count - 1) for d in DEPTHS]
        model = graph.serialize_model([graph.add_states(self.layers)])
        self.encoder = OnnxEncoder(
            build, precision, settings.device, count_workers(settings), model
        )
        self._directory = directory / compute_digest(self.encoder.profile.fingerprint, self.layers)
        self._directory.mkdir(parents=True, exist_ok=True)
        self._by_text: dict[str, tuple[Offsets, Floats]] = {}
        for path in self._directory.glob("*.json"):
            self._load_chunk(path)

    def encode_examples(
        self, examples: Sequence[Example], track: Tracker = skip_progress
    ) -> list[EncodedExample]:
        """Return `examples` with their states. Compute only those that are not on disk."""
        missing = list(dict.fromkeys(e.text for e in examples if e.text not in self._by_text))
        for start in track(range(0, len(missing), CHUNK_SIZE), "Encoding"):
            self._load_chunk(self._write_chunk(missing[start : start + CHUNK_SIZE]))
        stored = (self._by_text[example.text] for example in examples)
        return [
            EncodedExample(example, offsets, states, find_span_tokens(example, offsets))
            for example, (offsets, states) in zip(examples, stored, strict=True)
        ]

    def _write_chunk(self, texts: list[str]) -> Path:
        """Write the concatenated states of `texts`, then the list of texts. Return its path."""
        states = {
            row: padded[: len(encoding)].astype(np.float16)
            for run, (_, outputs) in self.encoder.run_graph(texts)
            for row, encoding, padded in zip(*run, outputs, strict=True)
        }
        path = self._directory / f"{compute_digest(texts)}.json"
        with atomic_write(path.with_suffix(".npy")) as file:
            np.save(file, np.concatenate([states[row] for row in range(len(texts))]))
        with atomic_write(path) as file:
            file.write(msgspec.json.encode(texts))
        return path

    def _load_chunk(self, path: Path) -> None:
        texts = msgspec.json.decode(path.read_bytes(), type=list[str])
        offsets = list(map(get_token_offsets, texts, self.encoder.tokenise_texts(texts)))
        matrix = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
        states = np.split(matrix, np.cumsum(list(map(len, offsets)))[:-1])
        self._by_text.update(zip(texts, zip(offsets, states, strict=True), strict=True))
