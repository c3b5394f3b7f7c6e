"""The people, organisations, locations and figures of an article, and how two sets agree."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec

from newsprism.core.events import EntityType, Mention
from newsprism.text.names import compute_name_key
from newsprism.text.places import find_places
from newsprism.text.terms import extract_matching_terms
from newsprism.text.words import is_han, tokenize_words

# A "place" is a country or a large city of the gazetteer. Other tagged places are "location".
NameType = EntityType | Literal["place", "figure"]
# The key of a name is its kind and a value, such as ("country", "PE") or ("sound", "mkr").
Key = tuple[str, str]

LEAD_CHARACTERS = 300  # Names come from this prefix of the passage.
MIN_RELATIVE_COUNT = 0.4  # A subject has this count, relative to the cluster's commonest one.


class Name(msgspec.Struct, array_like=True, frozen=True):
    type: NameType
    spelling: str
    is_in_headline: bool


class Subject(NamedTuple):
    """A name in a headline. Another cluster confirms it by having its term or one of its keys."""

    type: NameType
    term: str
    keys: tuple[Key, ...]


class Agreement(NamedTuple):
    """The summed weights of a cluster's subjects by type, by whether another cluster has them."""

    confirmed: defaultdict[NameType, float]
    missing: defaultdict[NameType, float]


def extract_names(
    passage: str, mentions: Sequence[Mention], language: str | None
) -> tuple[Name, ...]:
    """Return the distinct names at the start of `passage`, whose tagged names are `mentions`.

    The gazetteer also finds places that are not tagged, such as the adjective in "Greek ferry".
    """
    names: dict[str, Name] = {}
    headline, _, lead = passage[:LEAD_CHARACTERS].partition("\n")
    for text, is_in_headline in ((headline, True), (lead, False)):
        for type, spelling in _find_places_and_figures(text, language):
            names.setdefault(spelling, Name(type, spelling, is_in_headline))
    for mention in mentions:
        if mention.start < LEAD_CHARACTERS and mention.spelling not in names:
            is_in_headline = mention.start < len(headline)
            names[mention.spelling] = Name(mention.type, mention.spelling, is_in_headline)
    return tuple(names.values())


@lru_cache(maxsize=65_536)
def analyze_name(name: Name, language: str | None) -> tuple[tuple[Key, ...], Subject | None]:
    """Return the keys that `name` has, and its subject if it is in the headline."""
    words = tokenize_words(name.spelling)
    terms = extract_matching_terms(name.spelling, language) or [""]
    # Given names are widely shared, and so are the last words of organisations, such as "Group".
    head_index = -1 if name.type == "person" else 0
    keys: list[Key]
    if name.type == "figure":
        digits = "".join(str(int(char)) for char in name.spelling if char.isdecimal())
        keys = confirming_keys = [("figure", digits.strip("0"))]
    elif name.type == "place" and (match := next(find_places(words, language), None)):
        country, city = match[1]
        # A city confirms its country and the reverse, but not another city of that country.
        own_key, related_key = ("city", city), ("city in", country)
        keys = [own_key, related_key] if city else [("country", country)]
        confirming_keys = [own_key if city else related_key, ("country", country)]
    else:
        # ICU splits a Chinese name into characters, so it is transliterated whole.
        parts = [name.spelling] if not words or is_han(words[0]) else words
        keys = [("sound", compute_name_key(part)) for part in parts]
        confirming_keys = [keys[head_index]]
    subject = Subject(name.type, terms[head_index], tuple(confirming_keys))
    return tuple(keys), subject if name.is_in_headline else None


def select_subjects(counts: Mapping[Subject, int], member_count: int) -> dict[Subject, float]:
    """Return the typical subjects among `counts`, each with a weight of at most 1."""
    name_counts = [count for subject, count in counts.items() if subject.type != "figure"]
    max_count = max([MIN_RELATIVE_COUNT * member_count, *name_counts])
    min_count = MIN_RELATIVE_COUNT * max_count
    typical = sorted([item for item in counts.items() if item[1] >= min_count])
    return {subject: min(1.0, count / max_count) for subject, count in typical}


def compare_subjects(
    subjects: Mapping[Subject, float], keys: Container[Key], terms: Container[str], by_sound: bool
) -> Agreement:
    """Look up `subjects` in another cluster's `keys` and `terms`.

    Phonetic keys match across scripts and inflections, but also by chance, so they count only
    if `by_sound`.
    """
    agreement = Agreement(defaultdict(float), defaultdict(float))
    for (type, term, confirming_keys), weight in subjects.items():
        is_confirmed = term in terms or any(
            key in keys and (by_sound or key[0] != "sound") for key in confirming_keys
        )
        (agreement.confirmed if is_confirmed else agreement.missing)[type] += weight
    return agreement


@lru_cache(maxsize=2048)  # Stages in one process share it.
def _find_places_and_figures(text: str, language: str | None) -> list[tuple[NameType, str]]:
    words = tokenize_words(text)
    names: list[tuple[NameType, str]] = [
        ("place", ("" if is_han(words[span[0]]) else " ").join(words[span.start : span.stop]))
        for span, _ in find_places(words, language)
    ]
    return names + [("figure", word) for word in words if word[0].isdecimal()]
