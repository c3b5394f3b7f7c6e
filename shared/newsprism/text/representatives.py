"""Selection of the naming language and the representative headline of a group of articles."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.text.casing import normalize_all_caps

ENGLISH = "en"


class Headlined(Protocol):
    """An article with a headline and, where a translator gave one, its English version."""

    @property
    def headline(self) -> str: ...
    @property
    def language(self) -> str | None: ...
    @property
    def english(self) -> str | None: ...


H = TypeVar("H", bound=Headlined)


def select_naming_language(members: Iterable[Headlined], preferred: str = ENGLISH) -> str | None:
    """Return `preferred` if any of `members` has it, else English, else the commonest language.

    A translated member also counts as English. Ties go to the language that occurs first.
    """
    members = list(members)
    for language in (preferred, ENGLISH):
        if any(get_headline_in_language(language, member) for member in members):
            return language
    counts = Counter(member.language for member in members)
    return max(counts, key=counts.__getitem__, default=None)


def get_headline_in_language(language: str | None, member: Headlined) -> str | None:
    """Return the original or translated headline of `member` in `language`, if it has one."""
    if member.language == language:
        return member.headline
    return member.english if language == ENGLISH else None


def sort_by_typicality(members: Sequence[H], vectors: Floats) -> list[H]:
    """Return `members` by descending cosine similarity to their centroid, in a stable sort.

    `vectors` has one unit-length row for each member.
    """
    # Two members are always equidistant from their centroid. Rounding makes that an exact tie.
    cosines = np.round(vectors @ vectors.mean(axis=0), 4)
    return [members[row] for row in np.argsort(-cosines, kind="stable")]


def select_typical_headline(members: Sequence[Headlined], vectors: Floats, preferred: str) -> str:
    """Return the headline of the most typical of `members` that has the naming language."""
    language = select_naming_language(members, preferred)
    headlines = (
        get_headline_in_language(language, member)
        for member in sort_by_typicality(members, vectors)
    )
    return normalize_all_caps(next(filter(None, headlines), ""))


def get_display_headline(member: Headlined, preferred: str) -> str:
    """Return the headline that names a group consisting only of `member`."""
    return normalize_all_caps(
        get_headline_in_language(select_naming_language([member], preferred), member) or ""
    )
