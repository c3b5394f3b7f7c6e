"""Streaming articles' vectors to a NumPy file."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np

from newsprism.app.progress import Progress
from newsprism.core.events import Article
from newsprism.core.output_files import open_output
from newsprism.encoding.base import Encoder
from newsprism.intake import Rejected
from newsprism.settings import PassageSettings
from newsprism.text.passage import build_passages

CHUNK_SIZE = 2048


def write_vectors(
    records: Iterable[Article | Rejected],
    encoder: Encoder,
    settings: PassageSettings,
    output_path: Path,
    progress: Progress,
) -> None:
    """Write a row for each of `records`, with zeros for a rejected one to keep rows aligned."""
    records, row_count, dimensions = iter(records), 0, encoder.profile.dimensions
    with _open_seekable_output(output_path) as file:
        _write_header(file, 0, dimensions)
        while chunk := list(islice(records, CHUNK_SIZE)):
            articles = list(progress.filter_accepted(chunk))
            vectors = np.zeros((len(chunk), dimensions), "<f4")
            is_accepted = [isinstance(record, Article) for record in chunk]
            vectors[is_accepted] = encoder.encode(
                build_passages(articles, encoder.count_tokens, settings)
            )
            file.write(vectors.data)
            row_count += len(chunk)
            progress.advance(len(articles))
        file.seek(0)
        _write_header(file, row_count, dimensions)


@contextmanager
def _open_seekable_output(path: Path) -> Iterator[BinaryIO]:
    """Open `path`, through a temporary file if it is a pipe, since the header is written last."""
    with open_output(path) as file:
        if file.seekable():
            yield file
            return
        with TemporaryFile() as buffer:
            yield buffer
            buffer.seek(0)
            shutil.copyfileobj(buffer, file)


def _write_header(file: BinaryIO, row_count: int, dimensions: int) -> None:
    """NumPy pads the header so that its length stays the same as rows are added."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (row_count, dimensions)}
    np.lib.format.write_array_header_1_0(file, header)
