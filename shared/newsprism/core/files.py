"""Atomic file writes: neither a concurrent reader nor a crash can expose a partial file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

PRIVATE_MODE = 0o600


@contextmanager
def atomic_write(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """Open a temporary file, and rename it to `path` if the block ends without an error.

    A `private` file gets `PRIVATE_MODE`. Any other keeps the mode of the file that it replaces.
    """
    # The name is truncated so that the temporary name fits the limit of 255 bytes.
    temporary = path.with_name(f".{path.name[:60]}.{uuid4().hex[:8]}")
    opener = partial(os.open, mode=PRIVATE_MODE if private else 0o666)
    try:
        with open(temporary, "xb", opener=opener) as file:
            if not private:
                _copy_permissions(path, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if str(error.filename) == str(temporary):  # Report the path that the caller gave.
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):  # A failed cleanup must not mask the original error.
            temporary.unlink()


def _copy_permissions(source: Path, descriptor: int) -> None:
    """Copy the mode and, as far as this process is permitted to, the owner of `source`."""
    with suppress(FileNotFoundError, PermissionError):
        status = source.stat()
        os.fchmod(descriptor, status.st_mode & 0o777)
        os.fchown(descriptor, status.st_uid, status.st_gid)
