"""Extraction of training labels from an article's `meta`."""

import re
import unicodedata
from collections.abc import Mapping

from newsprism.core.events import Article
from newsprism.intake.fields import match_fields
from newsprism.intake.records import DEFAULT_READ_SETTINGS, convert_to_text
from newsprism.settings.intake import ReadSettings
from newsprism.text.cleaning import remove_control_characters

_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# Dashes and apostrophes have several forms, and zero-width characters come with pasted text.
_TYPOGRAPHY = str.maketrans("‐‑–—−‘’“”", "-----''\"\"", "\u200b\u200e\u200f\u2060")
_STRAY_PUNCTUATION = " .,;:!。、।'\""


def get_labels(
    article: Article, settings: ReadSettings = DEFAULT_READ_SETTINGS
) -> list[str] | None:
    """Return the labels of `article`: [] for an empty field (off-topic), None for no field."""
    names = match_fields(tuple(article.meta), settings.field).get("labels")
    if not names:
        return None
    value = article.meta[names[0]]
    if isinstance(value, str):
        value = _split_cell(value.strip(), settings.label_separators)
    labels = map(_clean_label, value if isinstance(value, list) else [value])
    return list(dict.fromkeys(filter(None, labels)))


def normalize_label(label: str) -> str:
    """Return one key for all spellings of `label`, such as "Sport", "sport." and "Ｓｐｏｒｔ"."""
    normalized = " ".join(
        unicodedata.normalize("NFKC", label).translate(_TYPOGRAPHY).casefold().split()
    )
    return normalized.lstrip(" '\"").rstrip(_STRAY_PUNCTUATION) or normalized


def _split_cell(cell: str, separators: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):  # pandas writes a list to a cell in this form.
        quoted = [single or double for single, double in _QUOTED.findall(cell)]
        return quoted or cell[1:-1].split(",")
    # East Asian keyboards type the full-width forms, which lie at a fixed offset from ASCII.
    full_width = "".join(
        chr(ord(separator) + 0xFEE0) for separator in separators if "!" <= separator <= "~"
    )
    return re.split(f"[\n{re.escape(separators + full_width)}]", cell)


def _clean_label(value: object) -> str:
    if isinstance(value, Mapping):
        value = value.get("name") or value.get("id")
    text = str(value).lower() if isinstance(value, bool) else convert_to_text(value) or ""
    return " ".join(remove_control_characters(text).split())
