"""Word and sentence segmentation of text in any script, by ICU's rules."""

import re
import unicodedata

from icu4py.breakers import SentenceBreaker, WordBreaker

_ACCENTS = re.compile("[\u0300-\u036f]")


def tokenize(text: str) -> list[str]:
    """Return the words, spaces and punctuation of `text`, which concatenate to `text`."""
    return list(WordBreaker(text, "und"))


def tokenize_words(text: str) -> list[str]:
    """Return the words and numbers of `text`, without spaces and punctuation."""
    return [token for token in WordBreaker(text, "und") if token[0].isalnum()]


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, stripped of surrounding whitespace."""
    return [stripped for part in SentenceBreaker(text, "und") if (stripped := part.strip())]


def is_caseless(word: str) -> bool:
    """Return whether `word` starts with a letter of a script that has no case."""
    return word[0].isalpha() and not word[0].islower() and not word[0].isupper()


def is_han(word: str) -> bool:
    """Return whether `word` starts with a Chinese character."""
    return "\u3400" <= word[0] <= "\u9fff"


def remove_accents(text: str) -> str:
    """Return `text` without the accents of Latin, Greek and Cyrillic letters."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def fold_alphanumeric(text: str) -> str:
    """Return the case-folded letters and digits of `text`, for comparisons that ignore layout."""
    return "".join(filter(str.isalnum, text.casefold()))
