"""Two names for one entity within a text: a short name, and a name in brackets."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from newsprism.core.events import Mention
from newsprism.linking.similarity import SYLLABIC_SYSTEMS, get_writing_system
from newsprism.text.spelling_keys import normalize_spelling, split_name_words

MIN_ACRONYM_LENGTH = 2

_OPENING, _CLOSING = re.compile(r"[」』”\"'’]?\s?[(（]\s?"), re.compile(r"\s?[)）,，]")


def is_short_name(short: str, full: str) -> bool:
    """Return whether `short` is the first or the last word of a person's `full` name.

    A Chinese or Korean name is written without a space, after a surname of one syllable.
    """
    words, full_words = split_name_words(short), split_name_words(full)
    if len(words) != 1:
        return False
    if len(full_words) > 1:
        return words[0] in (full_words[0], full_words[-1])
    is_surname = len(words[0]) == 1 < len(full_words[0]) <= 3 and full_words[0][0] == words[0]
    return is_surname and get_writing_system(short) in SYLLABIC_SYSTEMS


def find_appositions(text: str, mentions: Sequence[Mention]) -> Iterator[tuple[Mention, Mention]]:
    """Yield the pairs of a name and its bracketed original or acronym, as in 輝達（Nvidia）."""
    for name, gloss in pairwise(mentions):
        if (
            name.type == gloss.type
            and _OPENING.fullmatch(text, name.end, gloss.start)
            and _CLOSING.match(text, gloss.end)
            and (
                get_writing_system(name.spelling) != get_writing_system(gloss.spelling)
                or is_acronym(gloss.spelling, name.spelling)
            )
        ):
            yield name, gloss


def is_acronym(acronym: str, name: str) -> bool:
    """Return whether `acronym` has the initials of the capitalised words of `name`, or of all."""
    words = re.findall(r"\w+", name)
    initials = [
        "".join(word[0] for word in words if keeps_all or word[0].isupper()) for keeps_all in (0, 1)
    ]
    key = normalize_spelling(acronym)
    return (
        acronym.isupper()
        and len(key) >= MIN_ACRONYM_LENGTH
        and key in map(normalize_spelling, initials)
    )
