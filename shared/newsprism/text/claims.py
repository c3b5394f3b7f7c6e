"""Fingerprints of what a report asserts, by which a correction is distinguished from a copy.

A syndicated copy is truncated, extended or retitled, but keeps the lead and the figures. A
correction changes them in place. The comparison is structural, so it needs no list of negations.
"""

import re
import zlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Self

import msgspec

from newsprism.text.word_frequencies import load_frequencies
from newsprism.text.words import split_sentences, tokenize_words

MAX_EDITED_WORDS = 3  # A headline with more changed words is a retitling, and the lead decides.
MIN_LEAD_CHARACTERS = 25  # A shorter first sentence is a byline or ends at an abbreviation.
OPENING_CHARACTERS, BODY_CHARACTERS = 400, 2000  # These prefixes hold the lead and the figures.
MAX_FIGURES = 32
FUNCTION_WORD_FREQUENCY = 1e-3  # About 100 words of a language are this frequent.

_CLAUSE_END = 0  # This token follows a complete lead, so that a final negation is a difference.
_LABEL = re.compile(r"^[^\n:：–—]{1,40}?(?:\s-+\s|\s?[–—]\s?|:\s|：)")
_CLAUSE_SEPARATOR = re.compile(r"[,;:]\s|\s[-–—|]\s|[，；：、،]")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS_SEPARATOR = re.compile(r"[.,](?=\d{3}(?!\d))")

Tokens = tuple[int, ...]  # 16-bit word hashes. The lowest bit marks a function word.


class Claims(msgspec.Struct, array_like=True, frozen=True):
    """The hashes of a report's main statements. They contain no text."""

    headline: Tokens = ()  # The headline's main statement.
    opening: Tokens = ()  # The start of the body, with `_CLAUSE_END` after the lead.
    figures: tuple[tuple[int, int], ...] = ()  # Each is the hash of a context and of its value.

    @classmethod
    def from_text(cls, headline: str, body: str, language: str | None) -> Self:
        """Return the claims of `headline` and of the start of `body`."""
        headline, body = _strip_label(headline), _strip_label(body[:BODY_CHARACTERS])
        opening, lead = body[:OPENING_CHARACTERS], ""
        for sentence in split_sentences(opening):
            if len(lead) < MIN_LEAD_CHARACTERS:
                lead = opening[: opening.index(sentence, len(lead)) + len(sentence)]
        is_truncated = lead.endswith(("…", "...", "…]")) or len(lead) == OPENING_CHARACTERS
        lead = _find_main_statement(lead)
        tokens = _hash_words(lead, language)
        if is_truncated:  # The last word may be incomplete.
            tokens = tokens[:-1]
        elif tokens:
            tokens += (_CLAUSE_END, *_hash_words(opening[len(lead) :], language))
        figures = _hash_figures(headline) + _hash_figures(body)
        statement = _hash_words(_find_main_statement(headline), language)
        return cls(statement, tokens, tuple(figures[:MAX_FIGURES]))

    @property
    def lead(self) -> Tokens:
        """The tokens of the main statement of the body's first sentence."""
        is_complete = _CLAUSE_END in self.opening
        return self.opening[: self.opening.index(_CLAUSE_END) + 1] if is_complete else self.opening


def is_correction(first: Claims, second: Claims, is_same_publisher: bool) -> bool:
    """Return whether two versions of a text differ in their headline, their lead or a figure."""
    return (
        has_changed_headline(first, second, is_same_publisher)
        or _has_changed_lead(first, second)
        or _has_changed_figure(first, second)
    )


def has_changed_headline(first: Claims, second: Claims, is_same_publisher: bool) -> bool:
    """Return whether one headline is the other with its statement altered.

    Content words that are added at either end alter nothing. Neither does another publisher's
    rewording of words that the lead still contains.
    """
    shorter, longer = sorted((first.headline, second.headline), key=len)
    if (index := _find_tokens(shorter, longer)) is not None:
        added = longer[:index] + longer[index + len(shorter) :]
        return 0 < len(added) <= MAX_EDITED_WORDS and all(token & 1 for token in added)
    if not (first.opening and second.opening):
        return True
    edits = [
        (shorter[start:end], longer[other_start:other_end])
        for tag, start, end, other_start, other_end in SequenceMatcher(
            None, shorter, longer
        ).get_opcodes()
        if tag != "equal"
    ]
    changed = [[token for edit in edits for token in edit[side]] for side in (0, 1)]
    is_in_lead = any(tokens and set(tokens) <= set(first.lead) for tokens in changed)
    return max(map(len, changed)) <= MAX_EDITED_WORDS and (is_same_publisher or not is_in_lead)


def _has_changed_lead(first: Claims, second: Claims) -> bool:
    """Return whether neither report's lead occurs in the other's opening."""
    if not (first.opening and second.opening):
        return False
    for source, target in ((first, second), (second, first)):
        statement = [token for token in source.lead if token != _CLAUSE_END]
        opening = [token for token in target.opening if token != _CLAUSE_END]
        if (index := _find_tokens(statement, opening)) is None:
            continue
        # A complete lead that stops just short of the other's end may lack a final negation.
        suffix = target.lead[index + len(statement) : -1]
        is_negatable = _CLAUSE_END in source.lead and 0 < len(suffix) <= MAX_EDITED_WORDS
        if not (is_negatable and all(token & 1 for token in suffix)):
            return False
    return True


def _has_changed_figure(first: Claims, second: Claims) -> bool:
    """Return whether, in one context, each report has a figure that the other lacks."""
    removed = {context for context, _ in set(first.figures) - set(second.figures)}
    return any(context in removed for context, _ in set(second.figures) - set(first.figures))


def _find_tokens(needle: Sequence[int], haystack: Sequence[int]) -> int | None:
    indexes = range(len(haystack) - len(needle) + 1)
    return next(
        (index for index in indexes if haystack[index : index + len(needle)] == needle), None
    )


def _strip_label(text: str) -> str:
    """Return `text` without a prefix such as "Opinion:" or "LONDON (Agency) -"."""
    label = _LABEL.match(text)
    return text[label.end() :] if label and 2 * label.end() <= len(text) else text


def _find_main_statement(sentence: str) -> str:
    """Return `sentence` up to the end of its longest clause. The rest attributes or elaborates."""
    longest = max(_CLAUSE_SEPARATOR.split(sentence), key=len)
    return sentence[: sentence.index(longest) + len(longest)]


def _hash_words(text: str, language: str | None) -> Tokens:
    """Return the tokens of `text`. Without a frequency list, all words are function words."""
    frequencies = load_frequencies(language or "en")
    threshold = FUNCTION_WORD_FREQUENCY if frequencies else 0
    return tuple(
        (_hash_text(word) & 0xFFFE or 2) | (frequencies.get(word.casefold(), 0) >= threshold)
        for word in tokenize_words(_THOUSANDS_SEPARATOR.sub("", text).replace("’", "'"))
    )


def _hash_figures(text: str) -> list[tuple[int, int]]:
    """Return the hashes of each figure's context (up to 12 adjacent characters) and value."""
    text = _THOUSANDS_SEPARATOR.sub("", text)
    gaps = _FIGURE.split(text, MAX_FIGURES)
    return [
        (_hash_text(f"{before[-12:]}#{after[:3]}"), _hash_text(value))
        for before, value, after in zip(gaps, _FIGURE.findall(text), gaps[1:], strict=False)
    ]


def _hash_text(text: str) -> int:
    return zlib.crc32(text.casefold().encode()) & 0xFFFF
