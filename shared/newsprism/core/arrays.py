"""Array types, and the binary encodings of vectors for transport and storage."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, because its idle threads spin on cores that the encoder needs."""
    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


def normalize_vectors(vectors: Floats) -> Floats:
    """Scale `vectors` to unit length along the last axis. A zero vector stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))  # 3 times faster than `linalg.norm`
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)[..., None]
    return scaled


def pack_vector(vector: Floats) -> bytes:
    """Encode `vector` as little-endian float16, the format of messages between stages."""
    return vector.astype("<f2").tobytes()


def unpack_vector(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f2").astype(np.float32)


def quantize(vector: Floats) -> bytes:
    """Encode the direction of `vector` as int8, the format of the database.

    The cosine to the original is about 0.9999, at half the size of float16.
    """
    scaled: Floats = np.rint(vector * (127 / (np.abs(vector).max() or 1)))
    return scaled.astype(np.int8).tobytes()


def dequantize(stored: bytes) -> Floats:
    """Decode the output of `quantize` to a unit vector."""
    vector = np.frombuffer(stored, np.int8).astype(np.float32)
    return vector / (float(vector @ vector) ** 0.5 or 1)


def dequantize_all(stored: Sequence[bytes], dimensions: int) -> Floats:
    return normalize_vectors(
        np.frombuffer(b"".join(stored), np.int8).reshape(-1, dimensions).astype(np.float32)
    )
