"""The phonetic key by which spellings of a proper name are matched across scripts."""

import re
from functools import lru_cache

from anyascii import anyascii

from newsprism.text.transliteration import PhoneticScheme, compute_phonetic_key

_SIBILANTS = re.compile("c(?=[eiy])|t?ch|sch|t[sz]")
_NAME_SCHEME = PhoneticScheme(
    str.maketrans("bfvcgqdzjl", "pppkkktssr"), max_length=3, separators=re.compile("[^kmnprst]")
)


@lru_cache(maxsize=65_536)
def compute_name_key(word: str) -> str:
    """Return the phonetic key of the name `word` in any script: "mkr" for Macron and ماكرون."""
    spelling = _SIBILANTS.sub("s", anyascii(word).lower()).replace("x", "ks")
    return compute_phonetic_key(spelling, _NAME_SCHEME)
