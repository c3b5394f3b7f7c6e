"""Topic keywords: a lexical check on the gate's evidence that needs no training examples.

An embedding confuses subjects that share a setting, such as influenza and COVID-19. TF-IDF
separates them only in a language with many examples, whereas keywords work in any language.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded
from newsprism.models.exemplars import Example
from newsprism.text.words import is_caseless

Keywords = dict[str, dict[str, list[str]]]  # by topic id, then by language code

SHARED_LANGUAGE = "en"  # Its keywords match in every language, which covers names and loanwords.
WILDCARD = "*"
# The offsets to a topic's evidence, tuned on 9 November of world-days and a third of mixed-wire.
MATCH_BONUS = 0.025  # for a keyword in the headline
BODY_ONLY_PENALTY = 0.05  # for a keyword in the body alone, which is often an incidental mention
MISS_PENALTY = 0.2
LOGIT_SCALE = 8  # converts a change in evidence to a change in the classifier's logit
# The penalties fall to zero between these fractions of a topic's examples that its keywords miss.
MISS_RATE_RANGE = (0.25, 0.5)
# East Asian scripts start at U+2E80. They form separate tokens from adjacent Latin letters.
_TOKEN = re.compile(r"[^\W\u2e80-\uffff]+|[^\W\x00-\u2e7f]+")


class KeywordScorer:
    """Scores articles by the `keywords` of `topics`, as far as the labelled `examples` agree."""

    def __init__(self, keywords: Keywords, topics: Sequence[str], examples: Sequence[Example]):
        self._topic_count = len(topics)
        self._matchers = {
            column: _TopicMatcher(
                keywords[topic], [example.item for example in examples if topic in example.labels]
            )
            for column, topic in enumerate(topics)
            if topic in keywords
        }

    def compute_offsets(self, items: Sequence[Embedded]) -> Floats:
        """Return the change in evidence, as a matrix of `items` by topics."""
        offsets = np.zeros((len(items), self._topic_count))
        texts = [*map(_normalize_item, items)] if self._matchers else []
        for column, matcher in self._matchers.items():
            offsets[:, column] = [*map(matcher.compute_offset, texts)]
        return offsets


class _NormalizedText(NamedTuple):
    language: str | None
    headline: str
    passage: str


class _TopicMatcher:
    def __init__(self, by_language: Mapping[str, list[str]], examples: Sequence[Embedded]):
        shared = by_language.get(SHARED_LANGUAGE, [])
        self._shared_substrings = [*map(_to_substring, shared)]
        self._substrings: dict[str | None, list[str]] = {
            language: [*map(_to_substring, dict.fromkeys(keywords + shared))]
            for language, keywords in by_language.items()
            if keywords
        }
        misses = [
            not _contains_any(text.passage, self._substrings[text.language])
            for text in map(_normalize_item, examples)
            if text.language in self._substrings
        ]
        miss_rate = sum(misses) / max(len(misses), 1)
        self._penalty_weight = float(np.interp(miss_rate, MISS_RATE_RANGE, (1, 0)))

    def compute_offset(self, text: _NormalizedText) -> float:
        """Return the change in evidence, which is never negative in a language without keywords."""
        substrings = self._substrings.get(text.language)
        if substrings is None:
            return MATCH_BONUS * _contains_any(text.passage, self._shared_substrings)
        if not _contains_any(text.passage, substrings):
            return -MISS_PENALTY * self._penalty_weight
        if not _contains_any(text.headline, substrings):
            return -BODY_ONLY_PENALTY * self._penalty_weight
        return MATCH_BONUS


def normalize_text(text: str) -> str:
    """Return the case-folded words of `text`, separated by single spaces."""
    return " ".join(_TOKEN.findall(text.casefold()))


def _normalize_item(item: Embedded) -> _NormalizedText:
    passage = item.embedding.passage
    padded = (f" {normalize_text(text)} " for text in (item.article.title or passage, passage))
    return _NormalizedText(item.article.language, *padded)


def _contains_any(text: str, substrings: Sequence[str]) -> bool:
    return any(map(text.__contains__, substrings))


def _to_substring(keyword: str) -> str:
    """Return the substring of a normalized passage that matches `keyword`.

    A space is a word boundary. Caseless scripts attach particles or omit spaces, so their
    keywords need no boundary.
    """
    text = normalize_text(keyword)
    if is_caseless(text):
        return text
    return " " * (keyword[0] != WILDCARD) + text + " " * (keyword[-1] != WILDCARD)
