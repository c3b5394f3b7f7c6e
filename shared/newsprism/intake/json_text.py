"""Lenient JSON decoding. Unlike msgspec, Python's decoder accepts NaN and lone surrogates."""

import json
import re
from typing import Any

from newsprism.errors import BadRecord

MAX_JSON5_DEPTH = 64

_DECODER = json.JSONDecoder(strict=False)
# Concatenated files have byte order marks inside, and pasted objects have commas between them.
_VALUE_START = re.compile(r"[^\s\ufeff,]")
_ANNOTATION = re.compile(r"\s*+(?:(?:```|~~~)[`~]*+ ?\w*+\s*+$|//|/\*.*\*/\s*+$)")
_ESCAPE = re.compile(r"""\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})|(\\'?)""")


def decode_json(text: str) -> Any:
    """Return the single JSON value in `text`, or raise `BadRecord`."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _convert_error(error) from None


def decode_json_at(text: str, start: int) -> tuple[Any, int]:
    """Return the value at index `start` and its end index, or raise `BadRecord`."""
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        raise _convert_error(error) from None


def decode_json5(text: str) -> dict[str, Any] | list[Any] | None:
    """Return the object or array in `text`, or None if `text` is not valid JSON5.

    JSON5 allows comments, trailing commas, single quotes and unquoted names. It drops a backslash
    that starts no escape, so apply `repair_escapes` first.
    """
    import pyjson5

    try:
        value = pyjson5.decode(text, maxdepth=MAX_JSON5_DEPTH)
    except (pyjson5.Json5Exception, ValueError):
        return None
    return value if isinstance(value, dict | list) else None


def blank_annotation(line: str) -> str:
    """Return `line`, or an empty line if it is a Markdown code fence or a whole-line comment."""
    return "\n" if _ANNOTATION.match(line) else line


def find_value_start(text: str, start: int) -> int | None:
    """Return the index of the first character from `start` that does not separate values."""
    match = _VALUE_START.search(text, start)
    return match.start() if match else None


def repair_escapes(text: str) -> str:
    """Return `text` with escaped apostrophes unescaped and other invalid backslashes escaped."""
    repairs = {"\\'": "'", "\\": "\\\\"}
    return _ESCAPE.sub(lambda escape: repairs.get(escape[1], escape[0]), text)


def _convert_error(error: Exception) -> BadRecord:
    if isinstance(error, json.JSONDecodeError):
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        problem = error.msg.removesuffix(" at")
        return BadRecord(f"not valid JSON: {problem} at {line}column {error.colno}")
    if isinstance(error, RecursionError):
        return BadRecord("the JSON is nested too deeply")
    return BadRecord("an integer has too many digits")
