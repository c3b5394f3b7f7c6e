"""The on-disk cache of built encoders."""

import subprocess
import sys
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from filelock import FileLock

from newsprism.core.events import compute_digest
from newsprism.core.files import atomic_write
from newsprism.encoding.base import Profile
from newsprism.encoding.catalog import REVISIONS, resolve_encoder_name
from newsprism.encoding.heads import Head, HeadPaths
from newsprism.errors import NewsprismError
from newsprism.settings import EncoderSettings

BUILD_VERSION = 2  # Increment when a change to the graphs or files invalidates cached builds.
BUILD_COMMAND = [sys.executable, "-P", "-m", "newsprism.encoding.build"]


class Manifest(msgspec.Struct):
    fingerprint: str
    max_tokens: int
    centre: list[float]
    chance: float
    hidden: int | None  # the embedding table's width; None if the model requires torch
    probes: dict[str, list[float]]  # reference vectors of the texts held out of calibration


class Build:
    """The files of one built encoder. Each is written atomically, and the manifest last."""

    def __init__(self, name: str, directory: Path) -> None:
        self.name = name
        self.directory = directory
        self.manifest_path = directory / "manifest.json"
        self.tokenizer_path = directory / "tokenizer.json"
        self.embeddings_path = directory / "words.float16"

    @classmethod
    def from_settings(cls, settings: EncoderSettings) -> Self:
        name = resolve_encoder_name(settings.encoder)
        files = sorted(Path(name).rglob("*")) if Path(name).is_absolute() else []
        file_stats = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        version = compute_digest(BUILD_VERSION, name, REVISIONS.get(name), file_stats)[:12]
        return cls(name, settings.cache / "encoders" / f"{Path(name).name}-{version}")

    def get_graph_path(self, precision: str) -> Path:
        return self.directory / f"{precision}.onnx"

    def read_manifest(self) -> Manifest:
        return msgspec.json.decode(self.manifest_path.read_bytes(), type=Manifest)

    def read_profile(self) -> Profile:
        manifest = self.read_manifest()
        centre = np.array(manifest.centre, np.float32)
        return Profile(
            self.name, manifest.fingerprint, manifest.max_tokens, centre, manifest.chance
        )

    def ensure_built(self, precision: str) -> None:
        """Build `precision` unless it is cached, in a subprocess, which frees torch's memory."""
        if self._is_built(precision):
            return
        self.directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.directory}.lock"):
            if self._is_built(precision):
                return
            command = [*BUILD_COMMAND, self.name, str(self.directory), precision]
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
            )
        if result.returncode:
            message = f"build of encoder {self.name} exited with status {result.returncode}"
            raise NewsprismError(result.stdout.strip() or message)

    def ensure_extended(self, precision: str, heads: HeadPaths) -> Path:
        """Return the path of the graph of `precision` with `heads`, written on first use."""
        path = self.get_graph_path(f"{precision}-{heads.compute_version()}")
        if not path.exists():
            from newsprism.encoding.heads_graph import HeadsGraph

            graph = HeadsGraph(self.get_graph_path(precision))
            outputs = [graph.add_head(Head.read_file(head_path)) for head_path in heads]
            with atomic_write(path) as file:
                file.write(graph.serialize_model(outputs))
        return path

    def _is_built(self, precision: str) -> bool:
        return self.manifest_path.exists() and (
            self.get_graph_path(precision).exists() or self.read_manifest().hidden is None
        )
