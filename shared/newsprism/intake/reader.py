"""The reader that every command uses for its inputs."""

import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from newsprism.core.events import Article
from newsprism.core.redaction import redact_url
from newsprism.errors import NewsprismError
from newsprism.intake.formats import SUFFIXES, get_suffix, read_rows
from newsprism.intake.records import DEFAULT_READ_SETTINGS
from newsprism.intake.rows import Rejected, parse_rows
from newsprism.intake.subscriptions import Subscription, is_url, resolve_feed_input
from newsprism.settings.intake import ReadSettings

log = logging.getLogger(__name__)

IGNORED_PREFIXES = (".", "~$", "__MACOSX")

Items = Iterator[Article | Rejected]


def read_articles(inputs: Sequence[str], settings: ReadSettings = DEFAULT_READ_SETTINGS) -> Items:
    """Stream the articles in `inputs`: files, directories and standard input (`-`), then feeds.

    Raise `NewsprismError` before reading anything if an input is missing or unreadable.
    """
    local_readers: list[Items] = []
    feeds: list[Subscription] = []
    for name in check_inputs(inputs, settings):
        rejected: list[Rejected] = []
        if listed := resolve_feed_input(name, settings, rejected.append):
            feeds += listed
            located = [replace(entry, where=f"{name} {entry.where}") for entry in rejected]
            local_readers.append(iter(located))
        elif name == "-":
            local_readers.append(_read_stdin(settings))
        elif Path(name).is_dir():
            file_settings = replace(settings, text_unit=settings.text_unit or "file")
            paths = _list_input_files(Path(name))
            local_readers += [_read_file(str(path), file_settings) for path in paths]
        else:
            local_readers.append(_read_file(name, settings))
    if not (feeds or settings.full_text):
        return chain(*local_readers)
    from newsprism.intake.sessions import read_once

    return read_once(chain(*local_readers), feeds, settings)


def read_upload(name: str, data: bytes, settings: ReadSettings = DEFAULT_READ_SETTINGS) -> Items:
    """Stream the articles in the uploaded file `data`. `name` is only a format hint."""
    return parse_rows(name, read_rows(io.BytesIO(data), name, settings), settings)


def check_inputs(inputs: Sequence[str], settings: ReadSettings) -> list[str]:
    """Return `inputs` as strings. Raise `NewsprismError` for a bad input or encoding."""
    try:
        b"a".decode(settings.encoding or "utf-8", "ignore")
    except (LookupError, UnicodeError):
        raise NewsprismError(f"unknown --encoding {settings.encoding!r}") from None
    names = list(map(str, inputs))
    for name in names:
        if name != "-" and not is_url(name):
            _check_readable(name)
    return names


def _check_readable(path: str | Path) -> None:
    if not os.access(path, os.F_OK):
        raise NewsprismError(f"{redact_url(str(path))}: no such file or directory")
    if not os.access(path, os.R_OK):
        raise NewsprismError(f"{path}: permission denied")


def _list_input_files(directory: Path) -> list[Path]:
    """Return the supported files under `directory`, except hidden files and Excel lock files."""
    paths = [
        path
        for path in sorted(directory.rglob("*"))
        if not any(part.startswith(IGNORED_PREFIXES) for part in path.relative_to(directory).parts)
    ]
    files = [path for path in paths if get_suffix(path.name) in SUFFIXES and path.is_file()]
    for path in chain(files, filter(Path.is_dir, paths)):
        _check_readable(path)
    if not files:
        raise NewsprismError(f"{directory}: no file has a suffix in {', '.join(sorted(SUFFIXES))}")
    if skipped_count := sum(map(Path.is_file, paths)) - len(files):
        details = {"directory": str(directory), "files": skipped_count}
        log.warning("skipped files with unsupported suffixes", extra=details)
    return files


def _read_stdin(settings: ReadSettings) -> Items:
    yield from parse_rows("standard input", read_rows(sys.stdin.buffer, "-", settings), settings)


def _read_file(name: str, settings: ReadSettings) -> Items:
    with Path(name).open("rb") as file:
        yield from parse_rows(name, read_rows(file, name, settings), settings)
