"""Excerpts and matching sentences for result lists."""

import re
from collections.abc import Sequence

from newsprism.text.index_terms import build_terms, extract_index_terms, locate_words
from newsprism.text.query.patterns import Pattern
from newsprism.text.words import split_sentences, tokenize

EXCERPT_LENGTH = 280  # characters
MAX_SENTENCE_LENGTH = 400  # characters

_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{0,2}|Corp|Prof|Sept|vs?)\.$")


def split_whole_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, without ICU's false breaks after "Mr." or "U.S."."""
    sentences: list[str] = []
    for sentence in split_sentences(text):
        if sentences and _ABBREVIATION.search(sentences[-1][-6:]):
            sentences[-1] += f" {sentence}"
        else:
            sentences.append(sentence)
    return sentences


def create_excerpt(text: str, length: int = EXCERPT_LENGTH) -> str:
    """Return at most `length` characters of `text` on one line, truncated at a word boundary."""
    text = " ".join(text[: 4 * length].split())
    if len(text) <= length:
        return text
    prefix = "".join(tokenize(text[:length])[:-1])
    return (prefix if len(prefix) > length // 2 else text[: length - 1]).rstrip() + "…"


def find_match_spans(
    text: str, language: str | None, patterns: Sequence[Pattern]
) -> list[tuple[int, int]]:
    """Return the sorted, disjoint character ranges of `text` that match any of `patterns`."""
    words = locate_words(text) if patterns else []
    terms = build_terms([word for word, _, _ in words], language)
    spans: list[tuple[int, int]] = []
    for first, last in sorted(span for pattern in patterns for span in pattern.iter_spans(terms)):
        start, end = words[first][1], words[last - 1][2]
        if spans and start <= spans[-1][1]:
            start, previous_end = spans.pop()
            end = max(end, previous_end)
        spans.append((start, end))
    return spans


def find_matching_sentence(
    title: str, body: str, language: str | None, patterns: Sequence[Pattern]
) -> str | None:
    """Return the first sentence that matches the most `patterns`, starting with `title`."""

    def count_matches(text: str, part: str) -> int:
        terms = extract_index_terms(text, language)
        return sum(
            pattern.part in (None, part) and pattern.occurs_in(terms) for pattern in patterns
        )

    best_sentence, best_count = title, count_matches(title, "title")
    body_count = count_matches(body, "body") if best_count < len(patterns) else 0
    for sentence in split_whole_sentences(body) if body_count > best_count else ():
        if (match_count := count_matches(sentence, "body")) > best_count:
            best_sentence, best_count = sentence, match_count
        if best_count == body_count:
            break
    if not best_count and body_count:  # The phrase spans a sentence boundary.
        best_sentence, best_count = body, body_count
    if not best_count or best_sentence is title or len(best_sentence) <= MAX_SENTENCE_LENGTH:
        return " ".join(best_sentence.split()) if best_count else None

    # A very long sentence is shown from a little before its first match.
    tokens, step = tokenize(best_sentence), 30
    windows = {
        start: "".join(tokens[start : start + 2 * step]) for start in range(0, len(tokens), step)
    }
    start = next((start for start, text in windows.items() if count_matches(text, "body")), 0)
    return "…" * bool(start) + create_excerpt("".join(tokens[start:]), 2 * MAX_SENTENCE_LENGTH)
