"""The word embedding table, which is most of a model's weights and is read from disk on demand."""

import os
import weakref
from pathlib import Path

import numpy as np

from newsprism.core.arrays import Floats


class WordTable:
    """Reads rows with `pread`, which keeps hundreds of megabytes out of resident memory.

    With `mapped`, it uses a memory map: 8 times faster, which matters only with GPU inference.
    """

    def __init__(self, path: Path, width: int, *, mapped: bool) -> None:
        self._row_bytes = 2 * width
        self._mapped = np.memmap(path, "<f2", "r").reshape(-1, width) if mapped else None
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def read_rows(self, ids: list[int]) -> Floats:
        """Return the float16 embeddings of the tokens `ids`."""
        if self._mapped is not None:
            return np.asarray(self._mapped[ids])
        size = self._row_bytes
        rows = b"".join([os.pread(self._descriptor, size, token * size) for token in ids])
        return np.frombuffer(rows, "<f2").reshape(len(ids), -1)
