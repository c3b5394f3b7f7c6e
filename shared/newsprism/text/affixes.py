"""The function words that Korean, Arabic and Hebrew attach to a name without a space.

Korean is analysed by MeCab-ko, which is loaded with the first Hangul word.
"""

import re
import threading
from functools import cache, lru_cache
from typing import Any, Literal

from newsprism.text.transliteration import get_script

KoreanWordClass = Literal["proper noun", "common word", "inflected", "unknown"]

MAX_PARTICLE_LENGTH = 6  # syllables of consecutive Korean particles
MIN_STEM_LENGTH = 2  # letters or syllables

# A conjunction, a preposition and the article, in that order.
_PROCLITICS = {
    "ARABIC": re.compile("[وف]?(?:[بك]?ال|لل|[بل])?"),
    "HEBREW": re.compile("ו?(?:כ?ש)?(?:[בלכ]|מ?ה?)"),
}
MAX_PROCLITIC_LENGTH = 5
# Writers interchange these Arabic letters, and Persian keyboards have their own kaf and yeh.
_ARABIC_VARIANTS = str.maketrans("أإآٱةىیک", "ااااهييك")

# These are mecab-ko-dic's tags: any particles except the vocative, then perhaps the copula.
_PARTICLE_TAGS = re.compile(r"(J(?!KV)[A-Z]+ )*(VCP (E[A-Z]+ )+(J[A-Z]+ )*)?")
_INFLECTED_TAGS = re.compile(r"V[VAX]( E[A-Z]+)+|N[A-Z]+( J(?!KV)[A-Z]+)+")
_tagger_lock = threading.Lock()  # A MeCab tagger is not thread-safe.


def list_stems(word: str) -> list[str]:
    """Return the lower-case `word`, and each word that it may be with function words attached."""
    script = get_script(word)
    if script == "HANGUL":
        ends = range(max(MIN_STEM_LENGTH, len(word) - MAX_PARTICLE_LENGTH), len(word))
        return [word, *(word[:end] for end in ends if _is_particle(word[end - 1], word[end:]))]
    if script not in _PROCLITICS:
        return [word]
    starts = range(min(MAX_PROCLITIC_LENGTH, len(word) - MIN_STEM_LENGTH) + 1)
    stems = [word[start:] for start in starts if _PROCLITICS[script].fullmatch(word[:start])]
    # After the preposition "ل" the article loses its alef, and before a second lam also its lam.
    contractions = [stem for stem in stems if stem.startswith("لل")]
    stems += [article + stem[2:] for stem in contractions for article in ("ال", "الل")]
    return stems or [word]


def normalise_letters(word: str) -> str:
    """Return `word` with one form of each Arabic letter that has interchangeable forms."""
    return word.translate(_ARABIC_VARIANTS)


@lru_cache(maxsize=100_000)
def classify_korean_word(word: str) -> KoreanWordClass:
    """Return what the dictionary makes of the Hangul `word`. It splits an unknown word at will."""
    tags = " ".join(_tag_morphemes(f"{word}\n")).replace("+", " ")
    if tags == "NNP":
        return "proper noun"
    if _INFLECTED_TAGS.fullmatch(tags):
        return "inflected"
    return "common word" if " " not in tags and tags != "UNKNOWN" else "unknown"


def _is_particle(last_syllable: str, suffix: str) -> bool:
    """Return whether `suffix` is a sequence of Korean particles after `last_syllable`."""
    has_final_consonant = (ord(last_syllable) - ord("가")) % 28 != 0
    # The plural marker is tagged like the suffixes that derive new words.
    return _has_particle_tags("기업" if has_final_consonant else "회사", suffix) or (
        suffix[0] == "들" and (suffix == "들" or _has_particle_tags("기업", suffix[1:]))
    )


@lru_cache(maxsize=100_000)
def _has_particle_tags(noun: str, suffix: str) -> bool:
    """Analyse `suffix` between two common nouns, since the dictionary lacks most names."""
    tags = "".join(f"{tag} " for tag in _tag_morphemes(f"{noun}\tNNG\n{suffix}\n문제\tNNG\n")[1:-1])
    # Almost any syllable can be parsed as an ending of an omitted copula.
    is_bare_ending = len(suffix) == 1 and tags.startswith(("VCP+EC", "VCP+EF"))
    return bool(_PARTICLE_TAGS.fullmatch(tags.replace("+", " "))) and not is_bare_ending


def _tag_morphemes(lines: str) -> list[str]:
    """Return the tag of each morpheme. A line of `lines` may fix its tag after a tab."""
    with _tagger_lock:
        analysis = _load_tagger().parse(f"{lines}EOS\n")
    return [line.split("\t")[1].split(",")[0] for line in analysis.splitlines()[:-1]]


@cache
def _load_tagger() -> Any:
    from mecab_ko import Tagger

    return Tagger("--partial")
