"""The ONNX Runtime encoder, with one worker thread per core."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

from newsprism.core.arrays import Floats, Ints, normalize_vectors
from newsprism.encoding.base import Encoder, Mentions, build_encoder_fault
from newsprism.encoding.batching import RunLimits, build_graph_inputs, plan_runs
from newsprism.encoding.cache import Build
from newsprism.encoding.mentions import decode_mentions
from newsprism.encoding.runtime import PROVIDERS, open_session
from newsprism.encoding.word_table import WordTable
from newsprism.encoding.workers import DeadlinePool

RUN_LIMITS = {
    # Smaller runs are bound by loading weights, and larger ones exceed the CPU cache. Padding to
    # whole SIMD registers makes the floating-point rounding identical in every batch.
    "cpu": RunLimits(tokens=512, slots=512, step=8),
    # Packed attention computes no padding, but its unfused kernel allocates for it.
    "cuda": RunLimits(tokens=16_384, slots=131_072, step=8),
}
TOKENISER_BATCH_SIZE = 2048  # Tokenisation of one batch overlaps inference on the previous one.
MIN_RUN_TOKENS = 160  # the minimum run size when a small call is split across CPU workers
PREFETCHED_RUNS = 8  # per worker
SECONDS_PER_CHARACTER = 1e-4  # sets a call's deadline, so that small calls are scheduled first
MAX_CHARS_PER_TOKEN = 16  # an upper bound for natural text, which is truncated before tokenisation


class Run(NamedTuple):
    """The texts of one inference run."""

    rows: list[int]  # their indices in the call
    encodings: list[Encoding]


class OnnxEncoder(Encoder):
    """Runs the graph of `precision`, or else `graph`, which extends it with more outputs.

    `encode_and_tag` reads those outputs as the logits of the entity head and of the tone head.
    """

    def __init__(
        self,
        build: Build,
        precision: str,
        device: str,
        worker_count: int,
        graph: Path | bytes | None = None,
    ) -> None:
        self.profile = build.read_profile()
        self.provider = f"{PROVIDERS[device]} {precision}"
        self._device = device
        self._pool, self._worker_count = DeadlinePool[list[Floats]](worker_count), worker_count
        self._session = open_session(graph or build.get_graph_path(precision), device)
        self._input_names = [entry.name for entry in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(build.tokenizer_path))
        self._max_length = self.profile.max_tokens * MAX_CHARS_PER_TOKEN
        width = build.read_manifest().hidden or 0
        self._embeddings = WordTable(build.embeddings_path, width, mapped=device == "cuda")
        if device == "cuda":
            # Packed attention builds its kernel on the first call, without a lock.
            for _, inputs in self._prepare_runs(["A first run on one thread"]):
                self._run_inference(inputs)

    def encode_and_tag(self, texts: Sequence[str]) -> tuple[Floats, list[Mentions]]:
        vectors = np.empty((len(texts), self.profile.dimensions), np.float32)
        mentions: list[Mentions] = [()] * len(texts)
        for run, (pooled, *logits) in self.run_graph(texts):
            vectors[run.rows] = normalize_vectors(pooled)
            if logits:
                for row, encoding, *text_logits in zip(*run, *logits, strict=True):
                    offsets = get_token_offsets(texts[row], encoding)
                    mentions[row] = decode_mentions(texts[row], offsets, *text_logits)
        return vectors, mentions

    def run_graph(self, texts: Sequence[str]) -> Iterator[tuple[Run, list[Floats]]]:
        """Yield each run with the graph's outputs, which have one row per text."""
        deadline = time.monotonic() + SECONDS_PER_CHARACTER * sum(map(len, texts))
        pending: deque[tuple[Run, Future[list[Floats]]]] = deque()

        def collect_results(max_pending: int) -> Iterator[tuple[Run, list[Floats]]]:
            while len(pending) > max_pending:
                run, future = pending.popleft()
                yield run, future.result()

        try:
            for run, inputs in self._prepare_runs(texts):
                future = self._pool.submit(partial(self._run_inference, inputs), deadline)
                pending.append((run, future))
                yield from collect_results(max_pending=PREFETCHED_RUNS * self._worker_count)
            yield from collect_results(max_pending=0)
        finally:
            for _, future in pending:  # Cancel queued runs after an exception or interrupt.
                future.cancel()

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._tokenizer.encode_batch_fast(self._truncate_texts(texts))))

    def tokenise_texts(self, texts: Sequence[str]) -> list[Encoding]:
        return list(self._tokenizer.encode_batch(self._truncate_texts(texts)))

    def _truncate_texts(self, texts: Sequence[str]) -> list[str]:
        return [text.strip()[: self._max_length] for text in texts]

    def _prepare_runs(self, texts: Sequence[str]) -> Iterator[tuple[Run, dict[str, Any]]]:
        """Yield each run and its inputs, on the calling thread rather than a worker."""
        for start in range(0, len(texts), TOKENISER_BATCH_SIZE):
            encodings = self.tokenise_texts(texts[start : start + TOKENISER_BATCH_SIZE])
            lengths = np.array(list(map(len, encodings)))
            for indices, width in plan_runs(lengths.tolist(), self._choose_run_limits(lengths)):
                run = Run((start + indices).tolist(), [encodings[i] for i in indices.tolist()])
                ids = [token for encoding in run.encodings for token in encoding.ids]
                words = self._embeddings.read_rows(ids)
                yield run, build_graph_inputs(words, lengths[indices], width)

    def _choose_run_limits(self, lengths: Ints) -> RunLimits:
        """Return limits that split a small call across the CPU workers. A GPU needs no split."""
        limits = RUN_LIMITS[self._device]
        if self._device == "cuda":
            return limits
        tokens_per_worker = int(lengths.sum()) // self._worker_count + int(lengths.max())
        return replace(limits, tokens=min(limits.tokens, max(MIN_RUN_TOKENS, tokens_per_worker)))

    def _run_inference(self, inputs: dict[str, Any]) -> list[Floats]:
        feeds = {name: inputs[name] for name in self._input_names}
        try:
            outputs: list[Floats] = self._session.run(None, feeds)
        except Exception as error:  # Any text gives valid inputs, so this is a system fault.
            raise build_encoder_fault(self.provider, error) from error
        return outputs


def get_token_offsets(text: str, encoding: Encoding) -> list[tuple[int, int]]:
    """Return each token's span in `text`, which was stripped before tokenisation."""
    shift = len(text) - len(text.lstrip())
    offsets: list[tuple[int, int]] = encoding.offsets
    return [(start + shift, end + shift) for start, end in offsets] if shift else offsets
