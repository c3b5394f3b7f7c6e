"""Letter case: all-caps headlines and CamelCase identifiers."""

import re

from newsprism.text.parts_of_speech import get_tag
from newsprism.text.words import tokenize

MIN_ALL_CAPS_LETTERS = 12  # Fewer capitals may be acronyms, as in "BBC, ITV".


def split_identifier(identifier: str) -> str:
    """Split a CamelCase or snake_case `identifier`, so that EUEconomy becomes EU Economy."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", identifier)


def normalize_all_caps(headline: str) -> str:
    """Return an all-caps `headline` in Title Case, preserving known acronyms."""
    if not headline.isupper() or sum(map(str.isupper, headline)) < MIN_ALL_CAPS_LETTERS:
        return headline
    return "".join(word if _is_acronym(word) else word.capitalize() for word in tokenize(headline))


def _is_acronym(word: str) -> bool:
    is_listed = get_tag(word) == "NNP" and not (get_tag(word.capitalize()) or get_tag(word.lower()))
    return is_listed or word in ("US", "UN", "EU", "UK")
