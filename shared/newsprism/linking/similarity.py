"""The similarity of two spellings by their letters and their sound."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from newsprism.text.index_terms import extract_index_terms, split_words
from newsprism.text.query.spellings import is_spelling
from newsprism.text.representatives import ENGLISH
from newsprism.text.spelling_keys import normalize_spelling, split_name_words
from newsprism.text.transliteration import get_script, get_script_family, romanise
from newsprism.text.words import is_han

MIN_STEM_LENGTH = 4  # letters
MIN_HOMOPHONE_LENGTH = 3  # Chinese characters
MIN_LETTER_RATIO, MIN_WORD_RATIO = 0.45, 0.55  # of the whole name, and of each word in one script
MIN_TRANSCRIPTION_RATIO, MIN_TRANSCRIPTION_CONSONANTS = 0.75, 3
SYLLABIC_SYSTEMS = "HAN", "HANGUL"
MIN_NAME_LENGTH = 4  # Latin letters; a shorter name sounds like too many others.

# Chinese and Korean merge these consonants, and insert vowels between them.
_CONSONANT_CLASSES = str.maketrans("bfvdgcqrmzjxSCZ", "ppptkkklnssssss", "aeiouyhwH@")
_AMBIGUOUS_SYSTEMS = {"HAN", "ARABIC", "HEBREW"}
_DIGRAPHS = {"ng": "n", "ph": "f", "ch": "s", "ce": "se", "ci": "si", "ts": "s"}
_DIGRAPH, _DOUBLED = re.compile("|".join(_DIGRAPHS)), re.compile(r"(.)\1+")
_SYLLABLE_FINAL_R = re.compile(r"(?<=[aeiou])r(?![aeiouy])")


@lru_cache(maxsize=65_536)
def compute_similarity(first: str, second: str) -> float:
    """Return from 0 to 1 how likely it is, by sound alone, that two spellings are one name."""
    latin = _romanise_name(first), _romanise_name(second)
    shorter, longer = sorted(latin, key=len)
    if len(shorter) < MIN_NAME_LENGTH or len(longer) > 2 * len(shorter):
        return 0.0
    if shorter == longer:
        return 1.0
    letters = SequenceMatcher(None, min(latin), max(latin)).ratio()
    if letters < MIN_LETTER_RATIO:
        return 0.0
    if (system := get_writing_system(first)) == get_writing_system(second):
        # A further or a different word makes another name, as in "Donald Trump Jr".
        words = split_name_words(first), split_name_words(second)
        is_comparable = len(words[0]) == len(words[1]) and system not in SYLLABIC_SYSTEMS
        word_ratios = (
            SequenceMatcher(None, min(pair), max(pair)).ratio() for pair in zip(*words, strict=True)
        )
        return letters if is_comparable and min(word_ratios) >= MIN_WORD_RATIO else 0.0
    keys = sorted(map(_compute_sound_key, latin))
    matched = sum(
        block.size for block in SequenceMatcher(None, keys[0], keys[1]).get_matching_blocks()
    )
    # The constant discounts short keys, which match by chance.
    return max(letters, 2 * matched / (len(keys[0]) + len(keys[1]) + 1))


def is_transcription(first: str, second: str) -> bool:
    """Return whether two spellings are so close across alphabets that no context is needed.

    Chinese and the scripts without vowels are excluded: too many names sound alike in them.
    """
    systems = {get_writing_system(first), get_writing_system(second)}
    if (
        len(systems) < 2
        or systems & _AMBIGUOUS_SYSTEMS
        or compute_sound_key(first) != compute_sound_key(second)
    ):
        return False
    one, other = sorted(map(_romanise_name, (first, second)))
    is_close = SequenceMatcher(None, one, other).ratio() >= MIN_TRANSCRIPTION_RATIO
    return is_close and len(compute_sound_key(first)) >= MIN_TRANSCRIPTION_CONSONANTS


def is_variant(first: str, first_language: str, second: str, second_language: str) -> bool:
    """Return whether one is an inflection of the other, or its homophone in Chinese characters."""
    keys = normalize_spelling(first), normalize_spelling(second)
    if is_han(keys[0]):
        is_comparable = len(keys[0]) == len(keys[1]) >= MIN_HOMOPHONE_LENGTH and is_han(keys[1])
        return is_comparable and _romanise_name(first) == _romanise_name(second)
    return keys[0][:MIN_STEM_LENGTH] == keys[1][:MIN_STEM_LENGTH] and (
        _is_inflection(first, second, second_language)
        or _is_inflection(second, first, first_language)
    )


@lru_cache(maxsize=65_536)
def compute_sound_key(text: str) -> str:
    """Return the consonant classes of a spelling in any script."""
    return _compute_sound_key(_romanise_name(text))


def get_writing_system(text: str) -> str:
    key = normalize_spelling(text)
    return "HAN" if is_han(key) else get_script_family(get_script(key))


def _is_inflection(base: str, form: str, language: str) -> bool:
    """Return whether `form` spells `base` in `language`. Only a cased script marks its names."""
    words, terms = split_words(base), extract_index_terms(form, language)
    return (
        language != ENGLISH
        and len(words) == len(terms)
        and not base.isupper()
        and base != base.lower()
        and all(is_spelling(word, False, term) for word, term in zip(words, terms, strict=True))
    )


@lru_cache(maxsize=32_768)
def _romanise_name(text: str) -> str:
    return (
        romanise(normalize_spelling(text)).replace("S", "sh").replace("C", "ch").replace("Z", "zh")
    )


def _compute_sound_key(latin: str) -> str:
    latin = _DIGRAPH.sub(lambda match: _DIGRAPHS[match[0]], _SYLLABLE_FINAL_R.sub("", latin))
    return _DOUBLED.sub(r"\1", latin).translate(_CONSONANT_CLASSES)
