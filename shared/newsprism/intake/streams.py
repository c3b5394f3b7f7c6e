"""Decompression, decoding and line splitting of input streams, within size limits."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from typing import Any

from newsprism.errors import BadRecord
from newsprism.settings.intake import ReadSettings

MB = 1024 * 1024
MAX_DOCUMENT_BYTES = 256 * MB  # Applies to a line of JSON, and to a document that is read at once.
MAX_LINE_LENGTH = 16 * MB  # characters, in CSV and plain text
# News compresses to about a fifth of its size, and a decompression bomb to a thousandth.
MAX_COMPRESSION_RATIO, COMPRESSION_ALLOWANCE_BYTES = 200, 4 * MB
SAMPLE_SIZE = 64 * 1024  # The encoding is detected from this many bytes.

# The encodings in which Windows and Excel save text.
ENCODINGS = (
    "utf-8 utf-8-sig utf-16 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 "
    "cp932 cp949 gb18030 big5hkscs"
)
# An encoding is ambiguous if its confidence is low, or if the runner-up's is nearly as high.
MIN_CONFIDENCE, MAX_RUNNER_UP_RATIO = 0.01, 0.88

NOT_TEXT_MESSAGE = (
    "not text in the expected encoding: save it as UTF-8, or give --encoding "
    "(Windows often writes cp1252 or utf-16)"
)
AMBIGUOUS_ENCODING_MESSAGE = (
    "not text in UTF-8, and its encoding is unclear: save it as UTF-8, or give --encoding "
    "(Excel in Western Europe and the Americas writes cp1252)"
)
_BYTE_ORDER_MARKS = codecs.BOM_UTF8 + codecs.BOM_UTF16
_UNDECODED = re.compile("[\udc80-\udcff]")


class AmbiguousEncodingError(BadRecord):
    def __init__(self, best_guess: str) -> None:
        super().__init__(AMBIGUOUS_ENCODING_MESSAGE)
        self.best_guess = best_guess


class _CountingReader(io.RawIOBase):
    """A byte-counting wrapper that returns the available data and never closes `stream`."""

    def __init__(self, stream: Any, compressed: "_CountingReader | None" = None) -> None:
        self._stream, self._compressed = stream, compressed
        self.byte_count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._stream.readinto1(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise BadRecord("the gzip data is corrupt or truncated") from None
        self.byte_count += size
        if self._compressed:
            check_compression(self._compressed.byte_count, self.byte_count)
        return size


def open_decompressed(stream: Any) -> io.BufferedReader:
    """Return a peekable reader over `stream`, which decompresses gzip data."""
    counted = _CountingReader(stream)
    buffered: io.BufferedReader = io.BufferedReader(counted, SAMPLE_SIZE)
    if not buffered.peek().startswith(b"\x1f\x8b"):
        return buffered
    return io.BufferedReader(_CountingReader(gzip.GzipFile(fileobj=buffered), counted))


def check_compression(compressed_size: int, size: int) -> None:
    if size > COMPRESSION_ALLOWANCE_BYTES + MAX_COMPRESSION_RATIO * compressed_size:
        raise BadRecord(f"the input decompresses to over {MAX_COMPRESSION_RATIO} times its size")


def read_limited(stream: io.BufferedReader, limit: int) -> bytes:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise BadRecord(f"the input is larger than {limit // MB} MB")
    return data


def decode_ascii_prefix(data: bytes) -> str:
    """Return the ASCII characters at the start of `data`, for format detection."""
    return data[:8192].replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS).decode("ascii", "replace")


def read_encoding_sample(source: Any, start: int) -> bytes:
    """Return the first non-ASCII block of the seekable `source` from offset `start`."""
    position, sample = source.tell(), b""
    source.seek(start)
    with suppress(BadRecord):  # Damaged gzip data is reported when the file is read.
        stream = open_decompressed(source)
        blocks = iter(lambda: stream.read(SAMPLE_SIZE // 2) + stream.readline(SAMPLE_SIZE), b"")
        sample = next(dropwhile(bytes.isascii, blocks), b"")
    source.seek(position)
    return sample


def detect_encoding(data: bytes, settings: ReadSettings, is_json: bool = False) -> str:
    """Return the codec name for `data`. Raise `BadRecord` if it is ambiguous."""
    if settings.encoding:
        return settings.encoding
    if is_json or data.isascii():  # JSON is always UTF-8, UTF-16 or UTF-32.
        return json.detect_encoding(data)
    from chardet import detect_all

    candidates = detect_all(
        data,
        ignore_threshold=True,
        max_bytes=SAMPLE_SIZE,
        include_encodings=ENCODINGS.split(),
        compat_names=False,
    )
    # Encodings that decode to the same text count as one candidate.
    candidates_by_text: dict[str, tuple[str, float]] = {}
    for candidate in candidates:
        if encoding := candidate["encoding"]:
            text = data[:SAMPLE_SIZE].decode(encoding, "replace")
            candidates_by_text.setdefault(text, (encoding, candidate["confidence"]))
    ranked = [*candidates_by_text.values(), ("", 0.0), ("", 0.0)]
    (encoding, confidence), (_, runner_up_confidence) = ranked[:2]
    if confidence < MIN_CONFIDENCE or runner_up_confidence > MAX_RUNNER_UP_RATIO * confidence:
        raise AmbiguousEncodingError(encoding if confidence >= MIN_CONFIDENCE else "cp1252")
    return encoding


def read_lines(stream: io.BufferedReader, encoding: str, truncates: bool = False) -> Iterator[str]:
    """Yield lines with their terminators. Undecodable bytes become surrogates; see `is_text`.

    If `truncates`, yield only the first `MAX_LINE_LENGTH` characters of a line, which the consumer
    must reject. Otherwise raise `BadRecord` at a line of `MAX_DOCUMENT_BYTES`.
    """
    if codecs.lookup(encoding).name == "utf-8":
        encoding = "utf-8-sig"
    text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
    limit = MAX_LINE_LENGTH if truncates else MAX_DOCUMENT_BYTES
    try:
        while line := text.readline(limit):
            if len(line) == limit and not truncates:
                raise BadRecord(f"the input has a line longer than {limit // MB} MB")
            yield line
            if len(line) == limit:
                while line and line[-1] not in "\r\n":
                    line = text.readline(MB)
    except UnicodeError:
        raise BadRecord(NOT_TEXT_MESSAGE) from None


def join_lines(lines: Iterator[str]) -> str:
    text = io.StringIO(newline="")
    for line in lines:
        text.write(line)
        if text.tell() > MAX_DOCUMENT_BYTES:
            raise BadRecord(f"the input exceeds {MAX_DOCUMENT_BYTES // MB} MB: use JSON Lines")
    return text.getvalue()


def is_text(line: str) -> bool:
    """Return whether `line` has no undecodable bytes and few NULs, unlike misdecoded UTF-16."""
    return (line.isascii() or not _UNDECODED.search(line)) and line.count("\0") * 4 < len(line) + 1
