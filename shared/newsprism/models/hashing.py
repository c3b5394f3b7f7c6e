"""Feature hashing: counts of a text's words, stems and bigrams, without a vocabulary.

Model files store these hashes, so the hash function must never change.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newsprism.core.arrays import Floats, Ints
from newsprism.core.events import Embedded
from newsprism.text.stemming import STEM_LENGTH
from newsprism.text.words import tokenize_words

HASH_BITS = 22
MAX_BODY_LENGTH = 3000  # characters; a longer prefix did not improve accuracy

_MULTIPLIER = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64
_SPACE, _ZERO, _NINE = map(ord, " 09")
_INNER_PUNCTUATION = [*map(ord, "'’.,:_")]  # ICU keeps these inside words, as in "l'État"
# Code point ranges: Thai to Burmese, Khmer, and Chinese and Japanese. They yield character bigrams.
_UNSPACED_RANGES = np.array([0xE00, 0x10A0, 0x1780, 0x1800, 0x3040, 0xA000])


class TermMatrix(NamedTuple):
    """A sparse matrix of texts by terms, in coordinate format, sorted by row and then by term."""

    rows: Ints
    terms: Ints
    values: Floats
    row_count: int


def build_tfidf_text(item: Embedded) -> str:
    """Return the TF-IDF input for `item`, which repeats the title and passage to upweight them."""
    title, body, passage = item.article.title, item.article.body, item.embedding.passage
    if len(passage) >= len(title) + len(body):
        return passage
    return "\n".join([title, passage, passage, body[:MAX_BODY_LENGTH]])


def count_terms(texts: Sequence[str], bigrams: bool = False) -> TermMatrix:
    """Return the term frequencies of `texts`. With `bigrams`, word pairs are terms too."""
    encoded = [f" {' '.join(tokenize_words(text.lower()))} ".encode("utf-16-le") for text in texts]
    codes = np.frombuffer(b"".join(encoded), "<u2").astype(np.uint64)
    codes[np.isin(codes, _INNER_PUNCTUATION)] = _SPACE
    codes[(codes >= _ZERO) & (codes <= _NINE)] = _ZERO
    starts, ends = _find_term_spans(codes, bigrams)
    rows = np.searchsorted(np.cumsum([len(text) // 2 for text in encoded]), starts, "right")
    hashes = _hash_spans(codes, starts, ends)
    cells, counts = np.unique(rows << HASH_BITS | hashes, return_counts=True)
    terms = cells & (1 << HASH_BITS) - 1
    return TermMatrix(cells >> HASH_BITS, terms, counts.astype(float), len(texts))


def _find_term_spans(codes: Ints, bigrams: bool) -> tuple[Ints, Ints]:
    """Return the start and end offsets of each word, stem, character bigram and word bigram."""
    boundaries = np.flatnonzero(np.diff(codes != _SPACE)) + 1
    starts, ends = boundaries[::2], boundaries[1::2]
    stem_ends = np.minimum(ends, starts + STEM_LENGTH)
    is_unspaced = np.searchsorted(_UNSPACED_RANGES, codes, "right") % 2 == 1
    pair_starts = np.flatnonzero(is_unspaced[:-1] & is_unspaced[1:])
    # Two spaces separate consecutive texts, so no word bigram spans two texts.
    first_words = np.flatnonzero(bigrams & (starts[1:] - ends[:-1] == 1))
    return (
        np.concatenate([starts, starts, pair_starts, starts[first_words]]),
        np.concatenate([ends, stem_ends, pair_starts + 2, ends[first_words + 1]]),
    )


def _hash_spans(codes: Ints, starts: Ints, ends: Ints) -> Ints:
    """Return the polynomial (Rabin-Karp) hash of each span, from prefix sums modulo 2**64."""
    powers = np.cumprod(np.full(len(codes), _MULTIPLIER, np.uint64))
    inverses = np.cumprod(np.full(len(codes), pow(_MULTIPLIER, -1, 1 << 64), np.uint64))
    sums = np.cumsum(codes * powers)
    mixed = (sums[ends - 1] - sums[starts - 1]) * inverses[starts]
    mixed ^= mixed >> np.uint64(29)
    hashes: Ints = (mixed * np.uint64(_MULTIPLIER) >> np.uint64(64 - HASH_BITS)).astype(np.int64)
    return hashes
