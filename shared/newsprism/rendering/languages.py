"""The direction of a text, and the display names of languages and countries."""

import unicodedata
from collections import Counter

from babel import Locale

RIGHT_TO_LEFT_LANGUAGES = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}

_ENGLISH = Locale("en")


def detect_text_direction(text: str, language: str | None = None) -> str:
    """Return "rtl" or "ltr", by `language` or else by the majority of the letters.

    HTML's dir="auto" uses the first letter alone, which may belong to a Latin name.
    """
    if text.isascii():
        return "ltr"
    classes = Counter(map(unicodedata.bidirectional, text[:300]))
    right_to_left_count = classes["R"] + classes["AL"]
    threshold = 0 if language in RIGHT_TO_LEFT_LANGUAGES else classes["L"]
    return "rtl" if right_to_left_count > threshold else "ltr"


def get_language_name(code: str) -> str:
    return str(_ENGLISH.languages.get(code.lower(), code))


def get_country_name(code: str) -> str:
    return str(_ENGLISH.territories.get(code.upper(), code))
