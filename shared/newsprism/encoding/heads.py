"""The trained heads: small networks that read the encoder's hidden states, and their files."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from newsprism.core.arrays import Floats
from newsprism.core.events import compute_digest
from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError

HEADS_VERSION = 1  # Increment when a change to the graph or the decoding invalidates caches.
BUILT_IN_DIRECTORY = Path(__file__).with_name("trained_heads")
BLOCK_COUNT = 2
ATTENTION_HEAD_COUNT = 4
MAX_DISTANCE = 24  # tokens; attention has one bias for all greater distances


@dataclass(frozen=True)
class Head:
    fingerprint: str  # of the encoder that it was trained on
    layers: list[int]  # the transformer layers whose outputs it reads, counted from 1
    tensors: dict[str, Floats]  # named as in `trainer.heads.network.HeadNetwork`

    @classmethod
    def read_file(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                names, fingerprint = file.keys(), (file.metadata() or {})["fingerprint"]
                tensors = {name: file.get_tensor(name).astype(np.float32) for name in names}
            return cls(fingerprint, tensors.pop("layers").astype(int).tolist(), tensors)
        except (OSError, SafetensorError, KeyError) as error:
            raise NewsprismError(f"{path} is not a file of `train-heads`: {error}") from error

    def write_file(self, path: Path) -> None:
        tensors = {**self.tensors, "layers": np.array(self.layers)}
        halved = {name: np.ascontiguousarray(value, np.float16) for name, value in tensors.items()}
        with atomic_write(path) as file:
            file.write(save(halved, {"fingerprint": self.fingerprint}))


class HeadPaths(NamedTuple):
    entities: Path
    tone: Path

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        return cls(directory / "entities.safetensors", directory / "tone.safetensors")

    def compute_version(self) -> str:
        checksums = [sha256(path.read_bytes()).hexdigest() for path in self]
        return compute_digest(HEADS_VERSION, checksums)[:12]


def find_heads(fingerprint: str, directory: Path | None) -> HeadPaths | None:
    """Return the heads in `directory`, or else the built-in heads for `fingerprint`, if any."""
    if directory is None:
        candidates = (path.parent for path in BUILT_IN_DIRECTORY.glob("*/entities.safetensors"))
        for paths in map(HeadPaths.from_directory, candidates):
            if Head.read_file(paths.entities).fingerprint == fingerprint:
                return paths
        return None
    paths = HeadPaths.from_directory(directory)
    for path in paths:
        if Head.read_file(path).fingerprint != fingerprint:
            raise NewsprismError(f"--heads: {path} was trained for a different --encoder")
    return paths
