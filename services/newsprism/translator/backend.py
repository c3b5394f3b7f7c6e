"""The interface of a translation backend."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from newsprism.text.locales import parse_language_code


class SourceText(NamedTuple):
    text: str
    language: str | None  # an ISO 639 code


# A backend yields each text with its translation, within the timeout. It may raise midway.
# An empty translation means that the backend does not support the text, so a retry cannot succeed.
Backend = Callable[[list[SourceText]], Iterable[tuple[SourceText, str]]]


def normalize_language(code: str | None) -> str | None:
    """Return one code for `zh-Hans`, `cmn` and `zh`, and one for Norwegian and Bokmål."""
    language = parse_language_code(code or "")
    return "no" if language == "nb" else language
