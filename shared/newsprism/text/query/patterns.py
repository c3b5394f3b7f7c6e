"""Query words as patterns of index terms, evaluated in Python, FTS5 or PostgreSQL."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from newsprism.text.index_terms import (
    AMPERSAND_TERM,
    SIGN_DIGITS,
    Case,
    Term,
    fold_word,
    get_case,
    is_unspaced,
    split_sign,
    split_words,
)
from newsprism.text.query.spellings import compute_spelling_keys, is_spelling
from newsprism.text.query.syntax import TextPart, Words

# A vocabulary returns the index terms that have any of these phonetic keys.
Vocabulary = Callable[[Collection[str]], Iterable[str]]

MAX_INITIALISM_LENGTH = 3  # Up to this length, all caps match only all caps: WHO is not "Who".
MAX_ACRONYM_LENGTH = 5  # Up to this length, all caps require a capital: NATO is not "nato".
MAX_FTS5_PHRASES = 64

CONJUNCTIONS = ("and", "und", "et", "y", "e", "i", "и")  # In a name, these may be written "&".
# The standard spellings of these letters where they cannot be typed.
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


class Slot(NamedTuple):
    """The terms that match at one position of a phrase."""

    prefixes: tuple[str, ...] = ()
    terms: frozenset[str] = frozenset()

    def accepts(self, term: str) -> bool:
        return term in self.terms or term.startswith(self.prefixes)


Phrase = tuple[Slot, ...]


class Pattern(NamedTuple):
    """A pattern matches a text that has any of its phrases."""

    phrases: list[Phrase]
    part: TextPart | None

    def occurs_in(self, terms: Sequence[str]) -> bool:
        return any(self.iter_spans(terms))

    def iter_spans(self, terms: Sequence[str]) -> Iterator[tuple[int, int]]:
        """Yield the start and end index of each match in `terms`."""
        for phrase in self.phrases:
            for start in range(len(terms) - len(phrase) + 1):
                end = start + len(phrase)
                if phrase[0].accepts(terms[start]) and all(
                    map(Slot.accepts, phrase, terms[start:end])
                ):
                    yield start, end

    def to_fts5(self) -> str:
        """Return an FTS5 expression. Terms need no escaping, as their only symbol is `_`."""
        alternatives = " OR ".join(map(_format_fts5_phrase, self.phrases))
        return f"({self.part} : ({alternatives}))" if self.part else f"({alternatives})"

    def to_tsquery(self) -> str:
        weight = {"title": "A", "body": "D", None: ""}[self.part]

        def format_slot(slot: Slot) -> str:
            terms = [f"'{term}'" + (weight and f":{weight}") for term in sorted(slot.terms)]
            terms += [f"'{prefix}':*{weight}" for prefix in slot.prefixes]
            return f"({' | '.join(terms)})"

        return f"({' | '.join(' <-> '.join(map(format_slot, phrase)) for phrase in self.phrases)})"


def expand_words(words: Words, excluded: frozenset[str], vocabulary: Vocabulary) -> Pattern:
    """Return the pattern of `words`: the literal phrase, then its spellings in each language."""
    query_words = split_words(words.text)
    in_phrase = len(query_words) > 1
    literal = tuple(_build_literal_slot(word, words, in_phrase) for word in query_words)
    if words.match == "prefix" and not is_unspaced(query_words[-1]):
        literal = (*literal[:-1], Slot((fold_word(query_words[-1]),)))
    if words.match != "forms" or any(map(is_unspaced, query_words)):
        return Pattern([literal], words.part)

    excluded_words = {word for spelling in excluded | words.excluded for word in spelling.split()}
    by_language: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in query_words])
    for index, word in enumerate(query_words):
        for term in _find_spellings(word, in_phrase, vocabulary):
            stored = Term.parse(term)
            if not literal[index].accepts(term) and stored.word not in excluded_words:
                by_language[stored.language if in_phrase else ""][index].add(term)
    phrases = [literal] + [
        tuple(
            Slot(slot.prefixes, slot.terms | terms) if in_phrase else Slot(terms=frozenset(terms))
            for slot, terms in zip(literal, terms_by_slot, strict=True)
        )
        for _, terms_by_slot in sorted(by_language.items())
    ]
    if len(literal) == 2:  # "Procter Gamble" omits the ampersand.
        phrases.append((literal[0], Slot(terms=frozenset([AMPERSAND_TERM])), literal[1]))
    return Pattern(phrases, words.part)


def _find_spellings(word: str, in_phrase: bool, vocabulary: Vocabulary) -> Iterator[str]:
    """Yield the terms of `vocabulary` that spell `word` and have its sign, if it has one."""
    letters, sign = split_sign(word)
    if word == "&" or get_case(word) == Case.DOTTED:
        return
    for spelling in {letters, _replace_umlauts(letters)}:
        keys = compute_spelling_keys(spelling, in_phrase)
        for term in vocabulary(keys) if keys else ():
            if is_spelling(spelling, in_phrase, term) and sign in ("", Term.parse(term).sign):
                yield term


def _replace_umlauts(word: str) -> str:
    """Return `word` with digraphs and the same capitalisation: "Özil" gives "Oezil"."""
    if (replaced := word.lower().translate(_DIGRAPHS)) == word.lower():
        return word
    return Term(replaced, get_case(word), "", "").spelling


def _build_literal_slot(word: str, words: Words, in_phrase: bool) -> Slot:
    if word == "&":
        return Slot(tuple(f"{conjunction}_" for conjunction in CONJUNCTIONS))
    if is_unspaced(word):
        return Slot(terms=frozenset([f"{fold_word(word)}_"]))
    letters, sign = split_sign(word)
    spellings = [letters, _replace_umlauts(letters)] if words.match == "forms" else [letters]
    cases = _list_matching_cases(letters, words, in_phrase)
    tags = [f"{case:d}{SIGN_DIGITS[sign]}" for case in cases]
    prefixes = tuple(
        f"{stem}_{tag}"
        for stem in dict.fromkeys(map(fold_word, spellings))
        for tag in (tags if sign or len(cases) < len(Case) else [""])
    )
    is_conjunction = in_phrase and word.lower() in CONJUNCTIONS
    return Slot(prefixes, frozenset([AMPERSAND_TERM] if is_conjunction else []))


def _list_matching_cases(word: str, words: Words, in_phrase: bool) -> list[Case]:
    """Return the capitalisations in which `word`, one of `words`, matches."""
    case = get_case(word)
    if case == Case.DOTTED:
        return [Case.UPPER, Case.DOTTED]
    if case == Case.UPPER and not in_phrase and len(word) <= MAX_INITIALISM_LENGTH:
        return [Case.UPPER]
    # In a phrase that is typed wholly in capitals, they do not indicate an acronym.
    max_length = (
        MAX_INITIALISM_LENGTH * (not words.text.isupper()) if in_phrase else MAX_ACRONYM_LENGTH
    )
    is_acronym = case == Case.UPPER and len(word) <= max_length
    if is_acronym or (words.match == "exact" and case != Case.LOWER):
        return [Case.CAPITALISED, Case.UPPER]
    return list(Case)


def _format_fts5_phrase(phrase: Phrase) -> str:
    """Return each combination of the terms of `phrase`, as FTS5 phrases have no alternation.

    Above `MAX_FTS5_PHRASES` combinations, require only each pair of adjacent words.
    """
    choices = [
        [f'"{term}"' for term in sorted(slot.terms)] + [f'"{prefix}"*' for prefix in slot.prefixes]
        for slot in phrase
    ]
    if len(phrase) > 2 and math.prod(map(len, choices)) > MAX_FTS5_PHRASES:
        return f"({' AND '.join(map(_format_fts5_phrase, pairwise(phrase)))})"
    return f"({' OR '.join(map(' + '.join, product(*choices)))})"
