"""The complete phrases that a group of headlines shares."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from newsprism.text.phrases import Phrase, extract_phrases
from newsprism.text.representatives import (
    Headlined,
    get_headline_in_language,
    select_naming_language,
)
from newsprism.text.stemming import stem_word
from newsprism.text.word_frequencies import get_frequency
from newsprism.text.words import is_han

# A phrase is a fragment if this share of its mentions has the same adjacent word.
FRAGMENT_SHARE = 0.6
STEM_LENGTH = 4  # Words with a common prefix of this length are forms of one word.
# Specificity rises from 0 to 1 between these frequencies, on a logarithmic scale.
COMMON_FREQUENCY, RARE_FREQUENCY = 1e-3, 1e-6
NAME_SPECIFICITY = 0.7  # the minimum for a person or an organisation
COMPOUND_BONUS = 0.3  # Added for each further word, so that "New York" is specific.


class Keyphrase(NamedTuple):
    text: str  # The commonest spelling.
    words: tuple[str, ...]
    headlines: frozenset[str]  # The distinct headlines that contain the phrase.
    specificity: float  # From 0 for a very common word to 1 for a rare word or combination.


def find_keyphrases(members: Sequence[Headlined], preferred: str, limit: int) -> list[str]:
    """Return up to `limit` phrases that the headlines in the naming language share."""
    language = select_naming_language(members, preferred)
    headlines = filter(None, (get_headline_in_language(language, member) for member in members))
    ranked = find_shared_phrases(headlines, language)
    return [phrase.text for phrase in select_distinct(ranked, limit)]


def find_shared_phrases(
    headlines: Iterable[str], language: str | None, names: Container[str] = ()
) -> list[Keyphrase]:
    """Return the complete phrases of `headlines`, by headline count times specificity.

    A phrase in `names`, the tagged entities, is complete and specific whatever its words.
    """
    mentions: dict[tuple[str, ...], dict[str, Phrase]] = defaultdict(dict)
    unique_headlines = dict.fromkeys(headlines)
    for headline in unique_headlines:
        for phrase in extract_phrases(headline, language):
            mentions[phrase.words].setdefault(headline, phrase)
    min_count = 1 if len(unique_headlines) < 3 else 2
    keyphrases = []
    for words, by_headline in mentions.items():
        if len(phrases := list(by_headline.values())) < min_count:
            continue
        text = _select_spelling([phrase.text for phrase in phrases])
        if text in names or not _is_fragment(phrases):
            specificity = max(
                _compute_specificity(words, language), NAME_SPECIFICITY * (text in names)
            )
            keyphrases.append(Keyphrase(text, words, frozenset(by_headline), specificity))
    return sorted(keyphrases, key=lambda phrase: (0.5 - len(phrase.headlines)) * phrase.specificity)


def select_distinct(phrases: Iterable[Keyphrase], limit: int) -> list[Keyphrase]:
    """Return the first `limit` phrases that repeat no word of an earlier one, in any inflection."""
    selected: list[Keyphrase] = []
    used_stems: set[str] = set()
    for phrase in phrases:
        stems = {stem_word(word, STEM_LENGTH) for word in phrase.words}
        is_repeat = any(a.startswith(b) or b.startswith(a) for a in stems for b in used_stems)
        if len(selected) < limit and not is_repeat:
            selected.append(phrase)
            used_stems |= stems
    return selected


def _select_spelling(texts: Sequence[str]) -> str:
    """Return the commonest of `texts`. Lower case counts triple, to outvote Title Case."""
    counts = Counter(texts)
    return max(counts, key=lambda text: counts[text] * (3 if text.islower() else 1))


def _is_fragment(mentions: Sequence[Phrase]) -> bool:
    """Return whether one word usually precedes or follows the phrase (low accessor variety)."""
    first = mentions[0]
    if len(mentions) == len(first.words) == 1 and not is_han(first.text):
        return False  # One mention is no evidence against a word that spaces delimit.
    neighbours = Counter((0, phrase.previous_word) for phrase in mentions if phrase.previous_word)
    neighbours.update((1, phrase.next_word) for phrase in mentions if phrase.next_word)
    return max(neighbours.values(), default=0) >= FRAGMENT_SHARE * len(mentions)


def _compute_specificity(words: Sequence[str], language: str | None) -> float:
    if all(map(is_han, words)):
        words = ["".join(words)]
    scale = math.log(COMMON_FREQUENCY / RARE_FREQUENCY)
    frequencies = (max(get_frequency(word, language), RARE_FREQUENCY) for word in words)
    rarity = sum(max(0.0, math.log(COMMON_FREQUENCY / value)) for value in frequencies) / scale
    return min(1.0, rarity + COMPOUND_BONUS * (len(words) - 1))
