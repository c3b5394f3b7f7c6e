"""Ranking of an article's sentences by keyword density, as in SumBasic."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from newsprism.errors import NewsprismError
from newsprism.text.stemming import stem_word
from newsprism.text.words import tokenize_words

Keywords = dict[str, float]  # Weights by keyword stem.

HEADLINE_WEIGHT = 3.0  # A keyword that is in the headline gains this much weight.
LEAD_BONUS = 1.0  # The first sentence gains this share of its score, and later ones less.
LENGTH_SMOOTHING = 8  # Added to each word count, so that short captions do not rank first.
MAX_NAMES = 6
STEM_LENGTH = 6
COVERED_DECAY = 0.5  # A keyword keeps this share of its weight once a chosen sentence has it.


def rank_by_density(headline: str, sentences: Sequence[str]) -> Iterator[int]:
    """Yield the indexes of `sentences`, best first. Keywords recur or occur in `headline`."""
    stems = [_extract_stems(sentence) for sentence in sentences]
    sentence_counts = Counter(stem for sentence_stems, _ in stems for stem in sentence_stems)
    keywords = {stem: min(count - 1, 3) / 3 for stem, count in sentence_counts.items() if count > 1}
    headline_stems = [stem for stem in _extract_stems(headline)[0] if stem in sentence_counts]
    for stem in headline_stems or _find_name_stems(sentences):
        keywords[stem] = keywords.get(stem, 0) + HEADLINE_WEIGHT
    return _select_greedily(stems, keywords)


def rank_by_yake(headline: str, sentences: Sequence[str]) -> Iterator[int]:
    """Rank like `rank_by_density`, using YAKE's keywords, which is several times slower."""
    try:
        from yake import KeywordExtractor
    except ImportError:
        raise NewsprismError("--key-sentences yake requires the extra newsprism[yake]") from None
    scored_words = KeywordExtractor(n=1, top=20).extract_keywords("\n".join([headline, *sentences]))
    keywords = {stem: 1.0 for word, _ in scored_words if (stem := _stem_content_word(word))}
    return _select_greedily([_extract_stems(sentence) for sentence in sentences], keywords)


def rank_by_position(headline: str, sentences: Sequence[str]) -> Iterator[int]:
    return iter(range(len(sentences)))


RANKINGS: dict[str, Callable[[str, Sequence[str]], Iterator[int]]] = {
    "density": rank_by_density,
    "yake": rank_by_yake,
    "lead": rank_by_position,
}


def _select_greedily(stems: Sequence[tuple[list[str], int]], keywords: Keywords) -> Iterator[int]:
    """Yield sentence indexes, decaying the weights of covered `keywords` to avoid redundancy."""
    remaining = {
        index: [stem for stem in sentence_stems if stem in keywords]
        for index, (sentence_stems, _) in enumerate(stems)
    }
    scales = [
        (1 + LEAD_BONUS / (1 + index)) / (length + LENGTH_SMOOTHING)
        for index, (_, length) in enumerate(stems)
    ]

    def compute_score(index: int) -> float:
        return scales[index] * sum(map(keywords.__getitem__, remaining[index]))

    while remaining:
        best = max(remaining, key=compute_score)
        yield best
        for stem in remaining.pop(best):
            keywords[stem] *= COVERED_DECAY


def _find_name_stems(sentences: Sequence[str]) -> list[str]:
    """Return the stems of the commonest capitalised words, as a fallback for headline keywords."""
    words = (word for text in sentences for word in tokenize_words(text)[1:] if word[0].isupper())
    names = Counter(filter(None, map(_stem_content_word, words)))
    return [stem for stem, _ in names.most_common(MAX_NAMES)]


def _extract_stems(sentence: str) -> tuple[list[str], int]:
    """Return the distinct stems of the content words of `sentence`, and its word count."""
    words = tokenize_words(sentence)
    return list(dict.fromkeys(filter(None, map(_stem_content_word, words)))), len(words)


@lru_cache(maxsize=50_000)
def _stem_content_word(word: str) -> str | None:
    """Return the stem of `word`, or None if it is as short as its script's function words."""
    if word[0] >= "\u1100" and not "\u1e00" <= word[0] <= "\u1fff":  # Syllabic scripts.
        min_length = 2 if word[0] >= "\u3040" else 3
    else:
        min_length = 4 if word[0] >= "\u0590" or word[0].isupper() else 5
    is_content_word = len(word) >= min_length or (word.isupper() and len(word) > 1)
    return stem_word(word, STEM_LENGTH).lower() if is_content_word else None
