"""Readers for JSON Lines, JSON arrays, JSON Feed and the responses of news APIs."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from newsprism.errors import BadRecord
from newsprism.intake.feeds import read_json_feed_rows
from newsprism.intake.fields import has_text_field, match_fields
from newsprism.intake.json_text import (
    blank_annotation,
    decode_json,
    decode_json5,
    decode_json_at,
    find_value_start,
    repair_escapes,
)
from newsprism.intake.rows import Row
from newsprism.intake.streams import NOT_TEXT_MESSAGE, is_text, join_lines
from newsprism.settings.intake import ReadSettings

# An envelope is an object that holds its records under one of these keys.
ENVELOPE_KEYS = (
    "articles", "items", "results", "data", "records", "news", "stories", "documents", "clusters",
    "activity", "result", "response", "docs", "hits", "posts", "entries",
)  # fmt: skip
MAX_ENVELOPE_DEPTH = 4
MAX_SNIFFED_LINES = 20
MAX_SYNTAX_ERRORS = 1000  # Locating each error takes time linear in the document size.

_RECORD_ARRAY = re.compile(rf'(?:\A\s*|"(?:{"|".join(ENVELOPE_KEYS)})"\s*:\s*)\[\s*(?=\{{)')
_NAME = re.compile(r'"([^"\\]{1,100})"\s*:')
_NEXT_OBJECT = re.compile(r"\}\s*+,?\s*+(?=\{)")
_COMMA = re.compile(r"[\s,]*")


def read_json_rows(lines: Iterator[str], settings: ReadSettings) -> Iterator[Row]:
    """Read `lines` as JSON Lines if an early line is a complete object, else as one document."""
    head: list[str] = []
    nonblank_count = 0
    lines = map(blank_annotation, lines)
    for line in lines:
        head.append(line)
        nonblank_count += bool(line.strip())
        indentation = " \t" if nonblank_count == 1 else ""
        if line.lstrip(indentation).startswith("{") and line.rstrip()[-1] == "}":
            if nonblank_count == 1 or not _continues_array(head):
                return read_json_line_rows(chain(head, lines), settings)
            break
        if nonblank_count == 1 and line.startswith("{") and isinstance(_decode_line(line), dict):
            return read_json_line_rows(chain(head, lines), settings)  # A comment or comma follows.
        if nonblank_count == MAX_SNIFFED_LINES:
            break
    records = _read_document(join_lines(chain(head, lines)), settings)
    return ((f"item {number}", record) for number, record in enumerate(records, 1))


def read_json_line_rows(
    lines: Iterator[str], settings: ReadSettings, first_line_number: int = 1
) -> Iterator[Row]:
    for line_number, line in enumerate(map(blank_annotation, lines), first_line_number):
        if text := line.strip().lstrip("\ufeff"):
            value = _decode_line(text)
            if isinstance(value, BadRecord):
                records = _recover_array(repair_escapes(text), 0, settings)
            else:
                records = _unwrap_envelope(value, settings)
            if records is None:
                yield f"line {line_number}", value
            else:
                for item_number, record in enumerate(records, 1):
                    yield f"line {line_number} item {item_number}", record


def _decode_line(text: str) -> Any:
    if not is_text(text):
        return BadRecord(NOT_TEXT_MESSAGE)
    try:
        return decode_json(text)
    except BadRecord as error:
        if (repaired := repair_escapes(text)) != text:
            return _decode_line(repaired)
        return decode_json5(text.rstrip().removesuffix(",")) or error


def _read_document(text: str, settings: ReadSettings) -> Iterator[Any]:
    """Yield the records in `text`, which may hold concatenated values as `jq` prints them."""
    if not is_text(text):
        raise BadRecord(NOT_TEXT_MESSAGE)
    end = 0
    while (start := find_value_start(text, end)) is not None:
        try:
            value, end = decode_json_at(text, start)
        except BadRecord:
            if (repaired := repair_escapes(text)) != text:
                text = repaired  # The part before `start` was valid, so it is unchanged.
                continue
            value, end = decode_json5(text[start:]), len(text)
            if value is None:
                if (recovered := _recover_array(text, start, settings)) is None:
                    raise
                yield from recovered
                return
        yield from _unwrap_values(value if isinstance(value, list) else [value], settings, 0)


def _unwrap_values(values: list[Any], settings: ReadSettings, depth: int) -> Iterator[Any]:
    for value in values:
        records = _unwrap_envelope(value, settings, depth)
        yield from [value] if records is None else records


def _unwrap_envelope(value: Any, settings: ReadSettings, depth: int = 0) -> Iterator[Any] | None:
    """Return the records in `value` if it is an envelope such as NewsAPI's, and otherwise None."""
    if not isinstance(value, dict) or depth == MAX_ENVELOPE_DEPTH:
        return None
    # Event Registry puts the articles of one event under that event's id.
    names = value if len(value) == 1 else filter(value.__contains__, ENVELOPE_KEYS)
    for name in names:
        inner = value[name]
        if name == "items" and "jsonfeed.org" in str(value.get("version")) and type(inner) is list:
            return (record for _, record in read_json_feed_rows(value))
        is_record_list = isinstance(inner, list) and name in ENVELOPE_KEYS
        if is_record_list and not _is_record(value, inner, settings):
            return _unwrap_values(inner, settings, depth + 1)
        records = _unwrap_envelope(inner, settings, depth + 1)
        if records is not None and not has_text_field(value, settings.field):
            return records
    return None


def _is_record(value: dict[str, Any], inner: list[Any], settings: ReadSettings) -> bool:
    """Return whether `value` is an article. A title plus a list of articles is an envelope."""
    fields = match_fields(tuple(value), settings.field).keys()
    if "title" in fields and fields.isdisjoint(("body", "url", "id")):
        return not (inner and _has_text(inner[0], settings))
    return has_text_field(value, settings.field)


def _has_text(value: Any, settings: ReadSettings) -> bool:
    return isinstance(value, dict) and has_text_field(value, settings.field)


def _recover_array(text: str, start: int, settings: ReadSettings) -> Iterator[Any] | None:
    """Return the records of malformed JSON individually, or None if it has no record array."""
    array = _RECORD_ARRAY.search(text := text[start:])
    if not array or has_text_field(_NAME.findall(text, 0, array.start()), settings.field):
        return None
    return _read_array_elements(text, array.end(), settings)


def _read_array_elements(text: str, start: int, settings: ReadSettings) -> Iterator[Any]:
    """Yield the elements from index `start`, resuming at the next record after a syntax error."""
    first_name = _NAME.search(text, start)
    is_like_first = re.compile(r"\{\s*" + re.escape(first_name[0] if first_name else "")).match
    error_count, is_resyncing = 0, False
    while text.startswith("{", start):
        is_record = not is_resyncing or is_like_first(text, start)
        try:
            value, end = decode_json_at(text, start)
        except BadRecord as error:
            if (error_count := error_count + 1) > MAX_SYNTAX_ERRORS:
                raise
            value, end = error, start + 1
        if is_record or _has_text(value, settings):
            is_resyncing = isinstance(value, BadRecord)
            yield value if is_resyncing or is_text(text[start:end]) else BadRecord(NOT_TEXT_MESSAGE)
        separator = _NEXT_OBJECT.search(text, end - 1) if is_resyncing else _COMMA.match(text, end)
        if separator is None:
            return
        start = separator.end()
    # Report anything after the array other than the rest of its envelope.
    if not text.startswith("]", start) or _RECORD_ARRAY.search(text, start):
        yield BadRecord("not valid JSON: the record array is truncated here")


def _continues_array(head: list[str]) -> bool:
    """Return whether the last line of `head` is an element of an array opened before it."""
    preceding_text = "".join(head[:-1])
    return preceding_text.rstrip().endswith(("[", ",", ":")) and "[" in preceding_text
