"""Detection of countries and large cities in any language, by their names in the Unicode CLDR."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from operator import eq
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from newsprism.text.stemming import stem_word
from newsprism.text.terms import APOSTROPHES
from newsprism.text.words import is_caseless, remove_accents, tokenize_words

MAX_ENDING_LENGTH = 3  # A case ending or a particle adds up to this many letters to a stem.
MIN_STEM_LENGTH = 4  # A shorter name takes no endings. A syllable sign counts as two letters.

_ENGLISH_ENDINGS = {"", "s", "n", "ns", "se"}  # They follow any vowels, as in Canad-ian-s.
_ARABIC_PREFIX = re.compile("^(?:[وبل]?ال|لل)(?=...)")
_CITY_ZONE = re.compile(r"(?:Africa|America|Asia|Australia|Europe)/(?:Argentina/)?(\w+)")

# CLDR lacks these forms, which headlines use more than the official names.
_ALIASES = {
    "AE": "UAE",
    "CN": "Beijing, Pekin, Peking",
    "CZ": "Czech",
    "GB": "UK, U.K, Britain, British, Briton, England, Scotland, Scottish, Wales, Großbritannien",
    "IN": "Delhi, Mumbai",
    "MM": "Myanmar, Burma",
    "NL": "Holland",
    "PH": "Philippine",
    "PS": "Gaza, Palestine, Palestinian",
    "SA": "Saudi",
    "TR": "Turkey, Ankara",
    "US": "US, U.S, USA, America, EEUU, EUA, США",
    "VN": "Vietnam",
}
# These languages are too widespread to indicate a country.
_WORLD_LANGUAGES = {"ar", "en", "la", "sw"}
_COUNTRY_OVERRIDES = {"pt": "PT"}


class Place(NamedTuple):
    country: str  # ISO 3166-1 alpha-2
    city: str = ""  # The English name, or "" for the country itself.


class _Entry(NamedTuple):
    stems: tuple[str, ...]
    name: str
    place: Place


def get_locale(language: str | None) -> Locale:
    """Return CLDR's locale for `language`, or the English one if it has none."""
    try:
        return Locale.parse(language or "en")
    except (UnknownLocaleError, ValueError):
        return Locale("en")


def find_places(words: Sequence[str], language: str | None) -> Iterator[tuple[range, Place]]:
    """Yield the index range and the place of each geographic name in `words`."""
    language, end = language or "en", 0
    for start, word in enumerate(words):
        if start < end or word.islower():
            continue
        for stems, _, place in _find_entries(word, language):
            following = list(map(_fold_word, words[start + 1 : start + len(stems)]))
            if len(following) == len(stems) - 1 and all(map(str.startswith, following, stems[1:])):
                end = start + len(stems)
                yield range(start, end), place
                break


@lru_cache(maxsize=65_536)
def _find_entries(word: str, language: str) -> list[_Entry]:
    """Return the gazetteer entries that can start with `word`, longest first."""
    gazetteer, folded = _build_gazetteer(language), _fold_word(word)
    matches = gazetteer.get(folded, []).copy()
    for stem_length in range(len(folded) - 1, max(0, len(folded) - MAX_ENDING_LENGTH - 2), -1):
        stem, ending = folded[:stem_length], folded[stem_length:]
        if language == "en":
            is_valid_ending = ending.lstrip("aeiouk") in _ENGLISH_ENDINGS
        else:
            is_valid_ending = len(ending) <= MAX_ENDING_LENGTH
        if is_valid_ending and stem in gazetteer and _takes_endings(stem):
            matches += gazetteer[stem]
    # Niger and Nigeria have one stem, so the name that shares most of the word wins.
    return sorted(
        matches,
        key=lambda entry: (-len(entry.stems), -sum(map(eq, entry.name, folded)), len(entry.name)),
    )


@lru_cache(maxsize=128)
def _build_gazetteer(language: str) -> dict[str, list[_Entry]]:
    """Return the place names of `language`, keyed by the stem of their first word."""
    entries = defaultdict(list)
    for name, place in _iter_place_names(language):
        entry = _create_entry(name, place)
        if entry.stems:
            entries[entry.stems[0]].append(entry)
    return dict(entries)


@lru_cache(maxsize=16_384)
def _create_entry(name: str, place: Place) -> _Entry:
    """Return the entry for `name`. The cache shares it between the gazetteers of languages."""
    words = tokenize_words(name.partition(" (")[0])
    return _Entry(tuple(map(_stem_place_name, words)), _fold_word(name), place)


def _iter_place_names(language: str) -> Iterator[tuple[str, Place]]:
    locale = get_locale(language)
    for code, name in locale.territories.items():
        if code.isalpha() and code not in ("EU", "EZ", "UN", "ZZ"):
            yield name, Place(code)
    for code, names in _ALIASES.items():
        yield from ((name, Place(code)) for name in names.split(", "))
    zones = locale.time_zones
    for zone, place in _load_cities().items():
        yield zones.get(zone, {}).get("city", place.city.replace("_", " ")), place
    # The name of a national language is also the country's adjective, as in "Greek wildfire".
    for code in locale.languages:
        if country := _get_language_country(code):
            yield locale.languages[code], Place(country)


@cache
def _load_cities() -> dict[str, Place]:
    """Return the city after which each time zone is named, keyed by zone."""
    zones = get_global("zone_territories").items()
    return {
        zone: Place(code, match[1]) for zone, code in zones if (match := _CITY_ZONE.fullmatch(zone))
    }


@cache
def _get_language_country(language: str) -> str | None:
    """Return the country whose national language is `language`."""
    if len(language) != 2 or language in _WORLD_LANGUAGES:
        return None
    country = get_global("likely_subtags").get(language, "").rpartition("_")[2]
    usage = get_global("territory_languages").get(country, {}).get(language, {})
    is_national = usage.get("official_status") and usage["population_percent"] > 50
    return _COUNTRY_OVERRIDES.get(language, country) if is_national else None


def _fold_word(word: str) -> str:
    """Return `word` without case, accents, article or possessive. Initialisms keep their case."""
    if not word.isalnum():
        word = max(APOSTROPHES.split(word), key=len)
    if word.isupper() and len(word) <= 3:
        return word
    return _ARABIC_PREFIX.sub("", remove_accents(word.lower()))


def _stem_place_name(word: str) -> str:
    """Return `word` without the letters that inflection changes, as in Polska and Polsce."""
    folded = _fold_word(word)
    stem_length = len(folded.rstrip("aeiouаяьи").removesuffix("k"))
    return stem_word(folded, max(MIN_STEM_LENGTH, stem_length))


def _takes_endings(stem: str) -> bool:
    is_syllabic = bool(stem) and is_caseless(stem) and stem[0] >= "\u1100"
    return len(stem) * (1 + is_syllabic) >= MIN_STEM_LENGTH
