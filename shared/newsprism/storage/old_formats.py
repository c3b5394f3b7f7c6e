"""Keeping the files of a state's older format, in `format-N/`, until the user removes them.

Each such directory is a complete state, with its model, for the release that wrote that format.
"""

import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import chain, count
from pathlib import Path

from newsprism.core.files import PRIVATE_MODE
from newsprism.errors import NewsprismError

MODEL_DIRECTORY = "model"


def list_old_formats(state_directory: Path | None) -> list[Path]:
    """Return the directories that upgrades have kept in `state_directory`."""
    paths = state_directory.glob("format-[0-9]*") if state_directory else ()
    return sorted(filter(Path.is_dir, paths))


@contextmanager
def keep_database_copy(database_file: Path, revision: str) -> Iterator[None]:
    """Copy the committed database and the model, and keep the copy if the block succeeds.

    The caller holds the write lock. A failed upgrade leaves no copy, so retries leak no disk.
    """
    state_directory = database_file.parent
    staging = state_directory / f"format-{revision}.partial"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        try:
            staging.mkdir(mode=0o700)
            _copy_database(database_file, staging / database_file.name)
            _copy_model(state_directory, staging)
        except (OSError, sqlite3.Error) as error:
            raise NewsprismError(
                f"cannot copy the state of format {revision} to {staging} before its upgrade, "
                f"so it is unchanged: {error}"
            ) from error
        yield
        paths = _generate_directory_paths(state_directory, revision)
        staging.rename(next(path for path in paths if not path.exists()))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def move_old_files(state_directory: Path, revision: str, names: Collection[str]) -> None:
    """Move the entries `names`, and copy the model. A repeated call resumes an interrupted one."""
    if not (remaining := [name for name in names if (state_directory / name).exists()]):
        return
    target = next(
        path
        for path in _generate_directory_paths(state_directory, revision)
        if not any((path / name).exists() for name in remaining)
    )
    target.mkdir(mode=0o700, exist_ok=True)
    _copy_model(state_directory, target)
    for name in remaining:
        (state_directory / name).rename(target / name)


def _generate_directory_paths(state_directory: Path, revision: str) -> Iterator[Path]:
    """Yield `format-N`, `format-N.2` and so on, for a state that is upgraded more than once."""
    suffixes = chain([""], (f".{number}" for number in count(2)))
    return (state_directory / f"format-{revision}{suffix}" for suffix in suffixes)


def _copy_database(source: Path, target: Path) -> None:
    """Copy through SQLite's backup API, which includes the commits in the write-ahead log."""
    target.touch(PRIVATE_MODE)
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)


def _copy_model(state_directory: Path, target: Path) -> None:
    if (state_directory / MODEL_DIRECTORY).is_dir():
        shutil.copytree(
            state_directory / MODEL_DIRECTORY, target / MODEL_DIRECTORY, dirs_exist_ok=True
        )
