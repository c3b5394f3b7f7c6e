"""Format detection, by an input's first bytes and then by its file name."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

from newsprism.errors import BadRecord
from newsprism.intake.csv_files import read_csv_rows, read_header
from newsprism.intake.feeds import read_feed_rows
from newsprism.intake.json_files import read_json_line_rows, read_json_rows
from newsprism.intake.json_text import blank_annotation
from newsprism.intake.rows import Row
from newsprism.intake.sitemaps import is_sitemap, read_sitemap_rows
from newsprism.intake.streams import (
    MAX_DOCUMENT_BYTES,
    NOT_TEXT_MESSAGE,
    decode_ascii_prefix,
    detect_encoding,
    is_text,
    join_lines,
    open_decompressed,
    read_encoding_sample,
    read_limited,
    read_lines,
)
from newsprism.intake.tables import MAX_HEADER_SEARCH_ROWS, ArticleSchema, TableSchema
from newsprism.intake.xml_text import MAX_XML_BYTES
from newsprism.settings.intake import ReadSettings

JSON_LINES_SUFFIXES = {".jsonl", ".ndjson"}
JSON_SUFFIXES = {".json", *JSON_LINES_SUFFIXES}
TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
FEED_SUFFIXES = {".xml", ".rss", ".rdf", ".atom"}
TEXT_SUFFIXES = {".txt", ".text"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
SUFFIXES = WORKBOOK_SUFFIXES | JSON_SUFFIXES | TABLE_SUFFIXES | FEED_SUFFIXES | TEXT_SUFFIXES
MAX_TITLE_LINE_LENGTH = 300  # A longer line of plain text is read as a body.

_XML = re.compile(r"\s*<(?:\?xml|rss|feed|rdf|html|!)", re.IGNORECASE)
# Code fences and comments may precede the value.
_JSON = re.compile(r"""(?:\s|(?:```|~~~|//).*|/\*.*\*/)*+(?:\{|\[\s*(?:[{\["\]/]|$))""")
_FENCE = re.compile(r"```\w*\s*")  # Text copied from a chat or a wiki has Markdown around it.
_URL = re.compile(r"https?://\S+")
_UNSUPPORTED_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file: save it as .xlsx or CSV",
    b"%PDF": "a PDF: save its text first",
}


def get_suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def read_rows(
    source: Any,
    name: str,
    settings: ReadSettings,
    content_type: str | None = None,
    on_encoding: Callable[[str], None] = lambda encoding: None,
) -> Iterator[Row]:
    """Yield the rows of the binary stream `source`. `content_type` is set for HTTP responses."""
    is_seekable, is_fetched = source.seekable(), content_type is not None
    start_offset = source.tell() if is_seekable else 0
    stream, suffix = open_decompressed(source), get_suffix(name)
    prefix = stream.peek()
    text = decode_ascii_prefix(prefix)
    schema = ArticleSchema(settings)
    if (rows := _read_binary_table(stream, schema)) is not None:
        yield from rows
        return
    if is_sitemap(prefix):
        yield from read_sitemap_rows(read_limited(stream, MAX_XML_BYTES), content_type or "")
        return
    is_declared_xml = suffix in FEED_SUFFIXES if content_type is None else "xml" in content_type
    if suffix not in JSON_LINES_SUFFIXES and (_XML.match(text) or is_declared_xml):
        data = read_limited(stream, MAX_XML_BYTES)
        yield from read_feed_rows(data, settings, content_type or "", name if is_fetched else "")
        return

    looks_like_json = _JSON.match(text) is not None or '\n{"' in text
    is_json = suffix in JSON_SUFFIXES or (suffix not in TABLE_SUFFIXES and looks_like_json)
    sample = prefix[: prefix.rfind(b"\n") + 1] or prefix  # A pipe can't be read ahead.
    if is_seekable and not (is_json or settings.encoding):
        sample = read_encoding_sample(source, start_offset)
    encoding = detect_encoding(sample, settings, is_json)
    on_encoding(encoding)
    lines = read_lines(stream, encoding, truncates=not is_json)
    first_line, lines = _peek_first_line(map(blank_annotation, lines) if is_json else lines)
    if _FENCE.fullmatch(first_line):
        lines = ("\n" if _FENCE.fullmatch(line) else line for line in lines)
        first_line, lines = _peek_first_line(lines)
    is_document = first_line.strip() in ("[", "{") or first_line.startswith("[{")
    if suffix in TABLE_SUFFIXES:
        yield from read_csv_rows(lines, schema, is_seekable)
    elif suffix in JSON_LINES_SUFFIXES and not is_document:
        yield from read_json_line_rows(lines, settings)
    elif suffix == ".json" or _JSON.match(first_line):
        yield from read_json_rows(lines, settings)
    elif _is_table(first_line, prefix.decode(encoding, "replace"), settings):
        yield from read_csv_rows(lines, schema, is_seekable)
    elif is_fetched:
        raise BadRecord("the response is not a feed")
    elif name != "-" and not is_text(first_line):
        raise BadRecord(NOT_TEXT_MESSAGE)
    elif settings.text_unit == "file":
        yield "", _parse_text_file(join_lines(lines), PurePath(name))
    else:
        yield from _read_line_rows(lines, settings)


def read_table(source: Any, settings: ReadSettings, schema: TableSchema) -> Iterator[Row]:
    """Return the rows of the workbook or CSV file in the seekable binary stream `source`."""
    stream = open_decompressed(source)
    if (rows := _read_binary_table(stream, schema)) is not None:
        return rows
    encoding = detect_encoding(read_encoding_sample(source, 0), settings)
    return read_csv_rows(read_lines(stream, encoding, truncates=True), schema, is_seekable=True)


def _read_binary_table(stream: io.BufferedReader, schema: TableSchema) -> Iterator[Row] | None:
    """Return the rows of a workbook, or None for text. Raise for an unsupported binary format."""
    signature = stream.peek()[:4]
    if signature in _UNSUPPORTED_SIGNATURES:
        raise BadRecord(_UNSUPPORTED_SIGNATURES[signature])
    if signature != b"PK\x03\x04":
        return None
    from newsprism.intake.workbooks import read_workbook_rows

    return read_workbook_rows(read_limited(stream, MAX_DOCUMENT_BYTES), schema)


def _peek_first_line(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """Return the first non-blank line, and an iterator over all of `lines`."""
    head = []
    for line in islice(lines, 10_000):
        head.append(line)
        if line.strip():
            break
    return "".join(head[-1:]), chain(head, lines)


def _is_table(first_line: str, prefix: str, settings: ReadSettings) -> bool:
    """Return whether a line names two article fields, or a non-prose `first_line` names one."""
    if settings.text_unit == "line":
        return False
    schema = ArticleSchema(settings)
    if read_header(first_line, schema).rank[0] and not re.search("[,;|] |[.:!?]", first_line):
        return True
    lines = [first_line, *prefix.splitlines()[:MAX_HEADER_SEARCH_ROWS]]
    return any(read_header(line, schema).rank[0] > 1 for line in lines)


def _read_line_rows(lines: Iterator[str], settings: ReadSettings) -> Iterator[Row]:
    for line_number, line in enumerate(lines, 1):
        location, text = f"line {line_number}", line.strip()
        if text.startswith('{"'):  # The input is JSON Lines with a bad first line.
            yield from read_json_line_rows(chain([line], lines), settings, line_number)
        elif not is_text(text):
            yield location, BadRecord(NOT_TEXT_MESSAGE)
        elif _URL.fullmatch(text):
            yield location, BadRecord("a URL, not an article: list feeds in a separate file")
        elif text:
            yield location, {"title" if len(text) <= MAX_TITLE_LINE_LENGTH else "body": text}


def _parse_text_file(text: str, path: PurePath) -> dict[str, str] | BadRecord:
    if not is_text(text):
        return BadRecord(NOT_TEXT_MESSAGE)
    title, _, body = text.strip().partition("\n")
    if len(title) > MAX_TITLE_LINE_LENGTH:
        title, body = "", text
    return {"title": title, "body": body, "file": path.name, "folder": path.parent.name}
