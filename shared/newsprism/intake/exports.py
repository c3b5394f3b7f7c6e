"""Conventions of news API exports: placeholders, truncation marks and nested fields."""

import re
from collections.abc import Mapping
from typing import Any

from newsprism.errors import BadRecord

# NewsAPI and Reddit substitute these for withdrawn text, and NewsData.io for paid text.
_PLACEHOLDER = re.compile(r"\[(?:removed|deleted)\]|only available in [a-z ]{1,40} plans", re.I)
# NewsAPI appends "… [+2100 chars]", GNews "... [2100 chars]" and WordPress "[…]".
_TRUNCATION_MARK = re.compile(
    r"(?:</?\w*(?=…))?(?:…|\.\.\.)?\s?\[(?:\+?\d[\d,]* (?:chars|characters|symbols)|…|\.\.\.)\]$"
)
_MAX_MARK_LENGTH = 60  # characters
# pandas writes NewsAPI's source to a cell as {'id': None, 'name': 'Example Times'}.
_NAME_IN_CELL = re.compile(r"""['"](?:name|title)['"]: ?(['"])(.+?)\1[,}]""")

# The paths of fields that Meltwater and Event Registry nest in other objects.
_NESTED_FIELDS: dict[str, list[tuple[str, ...]]] = {
    "title": [("content", "title")],
    "hit_sentence": [("matched", "hit_sentence")],
    "language_code": [("enrichments", "language_code")],
    "source_country": [
        ("source", "location", "country", "label", "eng"),
        ("source", "location", "label", "eng"),
        ("source", "country"),
        ("location", "country_code"),
    ],
}

_MELTWATER_TEXT_FIELDS = {"document_title", "document_opening_text", "document_hit_sentence"}


class PlaceholderRecordError(BadRecord):
    """A record is a placeholder for an article that its provider has withdrawn."""


def is_placeholder(text: str) -> bool:
    return len(text) < 70 and _PLACEHOLDER.fullmatch(text) is not None


def remove_truncation_mark(text: str) -> str:
    """Return `text` with a provider's trailing truncation mark replaced by an ellipsis."""
    mark = text.endswith("]") and _TRUNCATION_MARK.search(
        text, max(0, len(text) - _MAX_MARK_LENGTH)
    )
    return text[: mark.start()] + "…" if mark else text


def extract_source_name(text: str) -> str:
    """Return the name in `text` if it is a serialised source object, and otherwise `text`."""
    match = text.startswith("{") and _NAME_IN_CELL.search(text[:1000])
    return match[2] if match else text


def flatten_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `record` with the known nested fields at the top level."""
    flat = dict(record)
    if not _MELTWATER_TEXT_FIELDS.isdisjoint(flat):
        # These two names determine the key only here, because other records have them in `meta`.
        for name in ("id", "url"):
            if name not in flat and f"document_{name}" in flat:
                flat[name] = flat.pop(f"document_{name}")
    if not (isinstance(flat.get("source"), dict) or isinstance(flat.get("content"), dict)):
        return flat
    for name, paths in _NESTED_FIELDS.items():
        if text := next(filter(None, (_get_nested_text(record, path) for path in paths)), None):
            flat.setdefault(name, text)
    content = flat.get("content")
    if isinstance(content, dict) and content.keys() & {"title", "body", "opening_text"}:
        flat = content | {name: value for name, value in flat.items() if name != "content"}
    return flat


def _get_nested_text(value: Any, path: tuple[str, ...]) -> str | None:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None
