"""A directory of model versions, safe for concurrent readers and writers in several processes."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError
from newsprism.models.format1 import EUROPE_VERSIONS
from newsprism.models.model import Model
from newsprism.models.prepared import (
    PREPARED_FILE,
    CommitCheck,
    Coordinator,
    PreparedChange,
    read_prepared,
)
from newsprism.models.serialization import load_model, save_struct
from newsprism.models.summary import INDEX_FILE, Index, Summary, read_index, write_index

LOCK_FILE = ".lock"
MAX_VERSIONS = 10  # The base versions that undo replays from are retained in addition.


class ModelRepository:
    """Stores one file per version, and the index `model.json`, which is replaced last.

    `starter` is a read-only repository that serves reads until the first update copies it to
    `path`. `check_commit` resolves a prepared change that a killed process left behind.
    """

    def __init__(
        self,
        path: Path | str | None,
        starter: Path | None = None,
        check_commit: CommitCheck = lambda _: None,
    ) -> None:
        self._directory = Path(path) if path else None
        self._starter = starter
        self._check_commit = check_commit
        self._coordinator: Coordinator | None = None  # Set only in the view that `prepare` yields.
        self._prepared_index: Index | None = None
        # Cache two versions, for articles in flight between gate and classifier during an update.
        # `signature` is in the cache key so that replacing a file invalidates its entry.
        self._load_model = lru_cache(maxsize=2)(lambda path, signature: load_model(path))
        self._read_index = lru_cache(maxsize=1)(lambda path, signature: read_index(path))

    @property
    def path(self) -> Path:
        """The directory that versions are read from."""
        self.recover()
        if self._starter and not (self._prepared_index or self._has_file(INDEX_FILE)):
            return self._starter
        return self.get_writable_directory()

    def get_writable_directory(self) -> Path:
        if self._directory is None:
            raise NewsprismError(
                "a starter model is read-only; pass --state to store a modified copy, "
                "or --model with a directory created by `newsprism train`"
            )
        return self._directory

    def get_index(self) -> Index:
        path = self.path
        return self._prepared_index or self._read_index(path, _get_signature(path / INDEX_FILE))

    def list_versions(self) -> list[Summary]:
        """Return the retained versions, oldest first."""
        return self.get_index().versions

    def load_current(self) -> Model:
        return self.load_version(self.get_index().current)

    def load_version(self, version: str) -> Model:
        path = _get_version_path(self.path, self._get_summary(version).version)
        return self._load_model(path, _get_signature(path))

    def recognizes_version(self, version: str) -> bool:
        """Return whether `version` belongs to this model, even if it has been deleted."""
        index = self.get_index()
        legacy_versions = EUROPE_VERSIONS if index.current_summary.starter == "europe" else ()
        return version in (*index.deleted, *legacy_versions) or bool(index.find_version(version))

    def add(self, model: Model) -> Summary:
        """Store `model` as the current version, creating the repository if necessary."""
        with self._lock():
            has_index = (self.path / INDEX_FILE).exists()
            return self._commit(model, read_index(self.path) if has_index else None)

    def update(self, transform: Callable[[Model], Model]) -> Summary:
        """Store `transform(current)` under the write lock, unless it returns `current` itself."""
        with self._lock():
            index = read_index(self.path)
            current = self.load_version(index.current)
            updated = transform(current)
            if updated is current:
                return current.summary
            if self.path == self._starter:
                self._save_version(current)
            return self._commit(updated, index)

    @contextmanager
    def prepare(self, coordinator: Coordinator) -> Iterator[Self]:
        """Yield a view for one `update`, which other readers see only once it is committed.

        The block must commit the decision that `coordinator` names, or raise.
        """
        view = copy(self)
        view._coordinator = coordinator
        with self._lock():
            try:
                yield view
            except BaseException:
                self._resolve_prepared()  # The error may have been raised after the commit.
                raise
            self._resolve_prepared(is_committed=True)

    def recover(self) -> None:
        """Commit or discard a prepared change whose process has ended, if its outcome is known."""
        if not self._coordinator and self._has_file(PREPARED_FILE):
            # A timeout is an `OSError` too: the process that holds the lock resolves the change.
            with suppress(OSError), FileLock(self.get_writable_directory() / LOCK_FILE, timeout=0):
                self._resolve_prepared()

    def rollback(self, version: str | None = None) -> Summary:
        """Make `version` current. It defaults to the current version's parent."""
        target = version or self.get_index().current_summary.parent
        if target is None:
            raise NewsprismError("cannot roll back: the current version is the first version")
        summary = self.load_version(target).summary  # Loading rejects a corrupt file.
        if summary.version != self.get_index().current:
            with self._lock():
                index = replace(read_index(self.path), current=summary.version)
                write_index(index, self.get_writable_directory())
        return summary

    def forget(self, article_keys: Collection[str]) -> int:
        """Remove the articles' texts from every version, and return how many versions changed."""
        if not (self._has_file(INDEX_FILE) or self._has_file(PREPARED_FILE)):
            return 0
        keys, changed_count = frozenset(article_keys), 0
        with FileLock(self.get_writable_directory() / LOCK_FILE):
            self._delete_unlisted_files()
            for path in self._list_version_files():
                model = load_model(path)
                if (cleaned := model.remove_articles(keys)) is not model:
                    save_struct(cleaned, path)
                    changed_count += 1
        return changed_count

    def _commit(self, model: Model, previous: Index | None) -> Summary:
        versions, deleted = (previous.versions, previous.deleted) if previous else ([], [])
        summary = replace(
            model.summary,
            version=f"{len(versions) + len(deleted) + 1}-{model.summary.version[-8:]}",
            parent=previous.current if previous else None,
        )
        self._save_version(replace(model, summary=summary))
        index = Index(current=summary.version, versions=[*versions, summary], deleted=deleted)
        index = index.prune_versions(MAX_VERSIONS)
        if self._coordinator:
            with atomic_write(self.get_writable_directory() / PREPARED_FILE) as file:
                file.write(msgspec.json.encode(PreparedChange(self._coordinator, index)))
            self._prepared_index = index
        else:
            write_index(index, self.get_writable_directory())
            self._delete_unlisted_files()
        return summary

    def _save_version(self, model: Model) -> None:
        save_struct(model, _get_version_path(self.get_writable_directory(), model.summary.version))

    def _resolve_prepared(self, is_committed: bool | None = None) -> None:
        """Publish or discard the prepared change if its outcome is known. Requires the lock."""
        directory = self.get_writable_directory()
        if not (prepared := read_prepared(directory)):
            return
        if is_committed is None:
            is_committed = self._check_commit(prepared.coordinator)
        if is_committed:
            write_index(prepared.index, directory)
        if is_committed is not None:
            (directory / PREPARED_FILE).unlink()
            self._delete_unlisted_files()

    def _has_file(self, name: str) -> bool:
        return self._directory is not None and (self._directory / name).exists()

    def _list_version_files(self) -> set[Path]:
        """Return the files of the versions in `model.json` and in any prepared change."""
        directory = self.get_writable_directory()
        summaries = read_index(directory).versions if self._has_file(INDEX_FILE) else []
        if prepared := read_prepared(directory):
            summaries += prepared.index.versions
        return {_get_version_path(directory, summary.version) for summary in summaries}

    def _delete_unlisted_files(self) -> None:
        """Delete the files of pruned versions, and temporary files of killed writers."""
        paths = set((self.get_writable_directory() / "versions").glob("*.msgpack*"))
        for path in paths - self._list_version_files():
            path.unlink()

    def _get_summary(self, version: str) -> Summary:
        summary = self.get_index().find_version(version)
        if summary := summary or read_index(self.path).find_version(version):
            return summary
        raise NewsprismError(
            f"the model in {self.path} has no version {version}; "
            f"only the latest {MAX_VERSIONS} versions are retained"
        )

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Acquire the write lock, and raise if another process's prepared change is unresolved."""
        if self._coordinator:  # `prepare` holds the lock for its view.
            yield
            return
        directory = self.get_writable_directory()
        (directory / "versions").mkdir(parents=True, exist_ok=True)
        with FileLock(directory / LOCK_FILE):
            self._resolve_prepared()
            if self._has_file(PREPARED_FILE):
                raise NewsprismError(
                    f"a decision on the model in {directory} was interrupted, and its database "
                    "cannot be read: open the model once with that --database-url or --state or, "
                    f"if the database no longer exists, delete {directory / PREPARED_FILE}"
                )
            yield


def _get_version_path(directory: Path, version: str) -> Path:
    return directory / "versions" / f"{version}.msgpack"


def _get_signature(path: Path) -> tuple[int, int, int] | None:
    """Return a value that changes when the file is replaced, or None if it does not exist."""
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size
