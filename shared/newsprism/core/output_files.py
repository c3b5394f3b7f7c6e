"""Safe opening of user-specified output files, which never overwrites a state or a model."""

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError

_SQLITE_HEADER = b"SQLite format 3\0"
_DATABASE_ENTRIES = r"newsprism\.sqlite(-wal|-shm|-journal)?"
_STATE_ENTRIES = (
    r"index|model(-\d+)?|staged-model-\w+|(in-use|swap)\.lock|format-\d+(\.\d+|\.partial)?"
    r"|clusterer|tracker|feeds\.json"
)
_MODEL_ENTRIES = r"model\.json|versions|\.lock"
# A directory that contains one of the marker paths reserves the entries that match the pattern.
_RESERVED_ENTRIES = [
    ("state", ["."], _DATABASE_ENTRIES),
    ("state", ["newsprism.sqlite", "index/stories", "tracker/qdrant"], _STATE_ENTRIES),
    ("model", ["model.json"], _MODEL_ENTRIES),
]


def open_output(
    path: Path, *, private: bool = False, streaming: bool = False
) -> AbstractContextManager[BinaryIO]:
    """Open `path` after `check_output_file`, so that it is replaced whole or not at all.

    A symbolic link is followed. A pipe or a device is written directly, and so is a `streaming`
    output, which has no end and is read while it grows. `private` is as for `atomic_write`.
    """
    check_output_file(path)
    if streaming or _is_special_file(path):
        return path.open("wb")
    return atomic_write(Path(os.path.realpath(path)) if path.is_symlink() else path, private)


def check_output_file(path: Path) -> None:
    """Raise `NewsprismError` if `path` is read-only, or is part of any state or model."""
    # A link may lead into a state, and an entry of a state may be a link that leads out of it.
    for alias in (
        Path(os.path.normpath(path.absolute())),
        Path(os.path.realpath(path.parent), path.name),
        Path(os.path.realpath(path)),
    ):
        for entry in (alias, *alias.parents):
            if kind := _find_owner_kind(entry):
                raise NewsprismError(
                    f"cannot write {path}: it is part of the {kind} in {entry.parent}"
                )
    if path.exists() and not os.access(path, os.W_OK):
        raise NewsprismError(f"cannot write {path}: permission denied")
    if _is_sqlite_database(path):
        raise NewsprismError(f"cannot write {path}: it is a SQLite database")


def _find_owner_kind(entry: Path) -> str | None:
    """Return "state" or "model" if the parent of `entry` is one, and reserves its name."""
    for kind, markers, pattern in _RESERVED_ENTRIES:
        if re.fullmatch(pattern, entry.name, re.IGNORECASE) and any(
            (entry.parent / marker).exists() for marker in markers
        ):
            return kind
    return None


def _is_sqlite_database(path: Path) -> bool:
    """Detect a database by its content, as it may be linked into a state under another name."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _is_special_file(path: Path) -> bool:
    """Return whether `path` is a pipe, a device, or an open descriptor such as /dev/stdout."""
    is_descriptor = os.path.realpath(path.parent) in ("/dev", os.path.realpath("/dev/fd"))
    return path.exists() and (is_descriptor or not path.is_file())
