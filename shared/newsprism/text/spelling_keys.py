"""The normal form of a spelling. Stored ids derive from it, so a change needs a migration."""

import unicodedata
from functools import lru_cache

import regex

from newsprism.text.words import remove_accents

MAX_SPELLING_LENGTH = 100  # characters; a longer span is a tagging error

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
# The English article and possessive, a legal form, and the vowel points of Arabic and Hebrew.
_OPTIONAL = regex.compile(
    r"^the\s+(?=\w)|['’]s$|,?\s(?:inc|corp|ltd|llc|plc|gmbh|ag)\.?$"
    r"|[\u0591-\u05c2\u0640\u064b-\u0652]"
)


@lru_cache(maxsize=32_768)
def split_name_words(spelling: str) -> tuple[str, ...]:
    """Return the words of `spelling`, without case, accents and punctuation."""
    folded = unicodedata.normalize("NFKC", spelling.replace("™", "")).casefold().strip()
    return tuple(_WORD.findall(remove_accents(_OPTIONAL.sub("", folded))))


def normalize_spelling(spelling: str) -> str:
    """Return the form that variants share, such as "U.S." and "US", or 젠슨 황 and 젠슨황."""
    return "".join(split_name_words(spelling))
