"""The check that keeps an audit's output files from overwriting its input."""

import os
from collections.abc import Iterable
from pathlib import Path

from newsprism.errors import NewsprismError


def check_output_path(path: Path, inputs: Iterable[Path | str]) -> None:
    """Raise `NewsprismError` if `path` is not writable, or is in or an alias of one of `inputs`."""
    target = path.resolve()
    if (path.exists() and not path.is_file()) or not os.access(target.parent, os.W_OK):
        raise NewsprismError(f"cannot write {path}: not a file in an existing writable directory")
    for name in inputs:
        source = Path("/dev/stdin" if name == "-" else name)
        existing = filter(Path.exists, (target, *target.parents))
        if source.exists() and any(map(source.samefile, existing)):
            raise NewsprismError(f"writing {path} would modify the input {name}")
