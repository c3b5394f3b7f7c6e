"""Learns from the stream how rare each term is, and which labels each publisher repeats."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from babel.dates import format_date

from newsprism.clustering.cluster import adjust_count
from newsprism.clustering.member import MAX_TERM_WEIGHT, Member
from newsprism.text.places import get_locale
from newsprism.text.terms import extract_matching_terms

SECONDS_PER_DAY = 86_400
WINDOW = 10_000  # documents
PRIOR_DOCUMENTS = 50  # smooths the frequencies of a language or a publisher with few documents
MIN_AFFIX_COUNT = 2  # An affix is boilerplate once this many documents of a publisher have it.

# An affix is a short label at either end of a headline, in brackets or behind a separator.
_BRACKETED = r"[\[(（《【〈<][^\[\]()（）《》【】〈〉<>]{1,24}[\])）》】〉>]"
_PREFIX = re.compile(rf"(?:{_BRACKETED}|[^\s／》|｜]{{1,10}}[／》|｜])\s*")
_SUFFIX = re.compile(rf"\s*(?:{_BRACKETED}|(?:[-–—]\s|[|｜│])[^-–—|｜│]{{1,24}})$")


class _Document(NamedTuple):
    sequence: int
    scopes: tuple[str, str]
    features: str  # terms and affixes, separated by tabs


_NO_COUNTS: Counter[str] = Counter()


class DocumentFrequencies:
    """Counts terms and affixes within each language and within each publisher.

    The documents are the founding articles of the latest clusters, so a large cluster does not
    make its own terms look common. A byline or a footer is frequent within its publisher.
    """

    def __init__(self) -> None:
        self._documents: deque[_Document] = deque()
        self._document_counts: Counter[str] = Counter()
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def annotate(self, member: Member) -> None:
        """Set the term weights of `member`, and remove recurring affixes from its headline."""
        scopes = _get_scopes(member)
        language_counts, publisher_counts = (
            self._counts.get(scope, _NO_COUNTS) for scope in scopes
        )
        language_total, publisher_total = (
            self._document_counts[scope] + PRIOR_DOCUMENTS for scope in scopes
        )
        headline = member.full_headline
        boilerplate = [
            affix
            for affix in _find_affixes(headline)
            if publisher_counts.get(affix, 0) >= MIN_AFFIX_COUNT
        ]
        ignored = set(_get_date_terms(member.time // SECONDS_PER_DAY, member.language))
        if boilerplate:
            member.raw_headline, member.headline = headline, _remove_affixes(headline, boilerplate)
            ignored.update(extract_matching_terms(" ".join(boilerplate), member.language))
        # The weight is the IDF as a share of its maximum, in the scope where that is lower.
        scale, ratio = MAX_TERM_WEIGHT / math.log(language_total), language_total / publisher_total
        weights = []
        for term in member.terms.split():
            count = max(language_counts.get(term, 1), (publisher_counts.get(term, 0) - 1) * ratio)
            weight = int(scale * math.log(language_total / count))
            weights.append(0 if term in ignored or weight < 0 else min(weight, MAX_TERM_WEIGHT))
        member.term_weights = bytes(weights)

    def add(self, sequence: int, founder: Member) -> None:
        features = [*founder.terms.split(), *_find_affixes(founder.full_headline)]
        document = _Document(sequence, _get_scopes(founder), "\t".join(features))
        self._documents.append(document)
        for scope in document.scopes:
            self._document_counts[scope] += 1
            self._counts[scope].update(features)
        if len(self._documents) > WINDOW:
            self._subtract(self._documents.popleft())

    def roll_back(self, sequence: int) -> None:
        """Remove the documents that were added with a sequence number above `sequence`."""
        while self._documents and self._documents[-1].sequence > sequence:
            self._subtract(self._documents.pop())

    def _subtract(self, document: _Document) -> None:
        for scope in document.scopes:
            for feature in filter(None, document.features.split("\t")):
                adjust_count(self._counts[scope], feature, -1)
            adjust_count(self._document_counts, scope, -1)
            if scope not in self._document_counts:
                del self._counts[scope]


@lru_cache(maxsize=1024)
def _get_date_terms(day: int, language: str | None) -> list[str]:
    """Return the terms of the date `day`, in days since 1970, as `language` writes it.

    All news of one day may mention that date, which makes no two reports alike.
    """
    text = format_date(date(1970, 1, 1) + timedelta(days=day), "full", locale=get_locale(language))
    return extract_matching_terms(text, language)


def _get_scopes(member: Member) -> tuple[str, str]:
    return member.language or "", f"{member.language} {member.publisher}"


@lru_cache(maxsize=1024)
def _find_affixes(headline: str) -> tuple[str, ...]:
    """Return the labels at the start and at the end of `headline`, the outermost first."""
    affixes = []
    while (match := _PREFIX.match(headline) or _SUFFIX.search(headline)) and (
        2 * len(match[0]) < len(headline) + 10 and match[0] != headline
    ):
        affixes.append(match[0])
        headline = headline[: match.start()] + headline[match.end() :]
    return tuple(affixes)


def _remove_affixes(headline: str, affixes: Sequence[str]) -> str:
    for affix in affixes:
        headline = headline.removeprefix(affix).removesuffix(affix)
    return headline
