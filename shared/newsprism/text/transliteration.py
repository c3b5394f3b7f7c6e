"""Words of any script in Latin letters, and the phonetic key under which they are looked up.

Besides a to z, a romanised word has one symbol for each of these sounds, so that they are never
confused with two letters: S for "sh", C for "ch", Z for "zh", H for "kh" and @ for a schwa.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from anyascii import anyascii

KEY_LENGTH = 6  # consonants

# anyascii drops these letters, or spells them in a way that loses their sound.
_LETTERS = str.maketrans(
    dict(zip("šşșśčćçžż", "SSSSCCCZZ", strict=True))
    | dict(zip("ъьёєїјәə", ["@", "", "yo", "ye", "yi", "y", "e", "e"], strict=True))
    | dict(zip("اأآإىیےةعغچژ", "aaaaayeaagCZ", strict=True))
    | dict(zip("אוחכךעפףצץשה", "awHkkapfCCSh", strict=True))
)
_INDIC = "DEVANAGARI BENGALI GUJARATI GURMUKHI TAMIL TELUGU KANNADA MALAYALAM"
_FAMILIES = {
    script: script for script in ("LATIN", "GREEK", "ARABIC", "HEBREW", "KATAKANA", "HANGUL")
}
_FAMILIES |= dict.fromkeys(_INDIC.split(), "INDIC")
_DIGRAPHS = {"shch": "S", "sh": "S", "ch": "C", "zh": "Z", "kh": "H"}
_DIGRAPH = re.compile("|".join(_DIGRAPHS))
_INVALID_SYMBOL = re.compile("[^a-z0-9SCZH@]")
_DOUBLED = re.compile(r"(.)\1+")


@dataclass(frozen=True, eq=False)
class PhoneticScheme:
    """The parameters of a phonetic key. Keys are stored, so a change requires a migration."""

    classes: Mapping[int, int | None]  # A `str.translate` table that merges or deletes letters.
    max_length: int
    separators: re.Pattern[str] | None = None  # Deleted after repetitions are collapsed.


SEARCH_SCHEME = PhoneticScheme(str.maketrans("cqxzSCZ", "kkkssks", "aeiouyhwjH@"), KEY_LENGTH)


def romanise(word: str) -> str:
    """Return the lower-case `word` in Latin letters."""
    if word.isascii():
        return word
    word = word.replace("ου", "u").replace("ού", "u").translate(_LETTERS)
    return "".join(map(_romanise_letter, word))


@lru_cache(maxsize=16_384)
def compute_phonetic_key(romanised: str, scheme: PhoneticScheme = SEARCH_SCHEME) -> str:
    """Return the first consonant classes of `romanised` without repetitions, as in Soundex."""
    key = _DOUBLED.sub(r"\1", romanised.translate(scheme.classes))
    return (scheme.separators.sub("", key) if scheme.separators else key)[: scheme.max_length]


def build_vocabulary_key(family: str, consonants: str) -> str:
    """Return the key that the `vocabulary` table stores. Changing it requires a migration."""
    return family[:2] + consonants


def get_script_family(script: str) -> str:
    """Return the group of scripts that spell names like `script`, by default CYRILLIC."""
    return _FAMILIES.get(script, "CYRILLIC")


def get_script(word: str) -> str:
    """Return the Unicode script name of the first letter of `word`, such as LATIN."""
    return "LATIN" if word[0] < "\u02b0" else unicodedata.name(word[0], "?").split()[0]


@lru_cache(maxsize=16_384)
def _romanise_letter(letter: str) -> str:
    if letter.isascii():
        return letter
    latin = _DIGRAPH.sub(lambda match: _DIGRAPHS[match[0]], anyascii(letter).lower())
    return _INVALID_SYMBOL.sub("", latin)
