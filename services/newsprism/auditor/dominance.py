"""The `map` method: articles take the topic that dominates their cell of a self-organising map.

The method is from Stefanovič and Kurasova, "Approach for Multi-Label Text Data Class Verification
and Adjustment Based on Self-Organizing Map and Latent Semantic Analysis". It needs no encoder.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from stopwordsiso import stopwords

from newsprism.auditor.dataset import Bools, Dataset
from newsprism.auditor.findings import LabelIssue
from newsprism.auditor.som import assign_cells, count_topics, reduce_dimensions
from newsprism.core.arrays import Floats
from newsprism.core.events import Article
from newsprism.errors import NewsprismError
from newsprism.text.language import detect_language
from newsprism.text.stemming import stem_word
from newsprism.text.words import tokenize_words

MAP_SIDES = range(40, 0, -5)
MIN_DOMINANT_FRACTION = 0.85  # of the articles in a cell
TOP_WORD_COUNT = 15  # the number of most frequent words that represent a topic
STEM_CHARS = 6  # Truncating words to this length stands in for a stemmer, in any language.
FIRST_CJK_LETTER = "\u3040"

_load_stop_words = cache(stopwords)


def find_issues(dataset: Dataset) -> tuple[list[LabelIssue], Floats]:
    """Return the label issues, and the articles' vectors from latent semantic analysis (LSA).

    The maps run from the largest to the smallest. Each starts from the previous map's labels.
    """
    counts = _count_words(dataset.articles)
    vectors = reduce_dimensions(normalize(counts, "l1"))
    similarities = _compute_topic_similarities(counts, dataset.indicators)
    labels, max_labels = dataset.indicators.copy(), dataset.indicators.sum(1).max()
    issues = {}
    for side in MAP_SIDES:
        for row, topic, count, size in list(_find_missing_dominant_topics(vectors, labels, side)):
            if _assign_topic(labels[row], topic, similarities[row], max_labels):
                reason = (
                    f"{count} of the {size} articles in its cell of the {side}x{side} map "
                    f"have {dataset.topics[topic]}"
                )
                issues[row] = LabelIssue(row, labels[row], count / size, reason)
    changed = (labels != dataset.indicators).any(1)  # A later map may have undone a change.
    return [issue for row, issue in issues.items() if changed[row]], vectors


def _find_missing_dominant_topics(
    vectors: Floats, indicators: Bools, side: int
) -> Iterator[tuple[int, int, int, int]]:
    """Find the articles that lack a dominant topic of their cell.

    Each result is the article's row, the topic, the topic's count in the cell and the cell's size.
    """
    cells = assign_cells(vectors, side)
    counts, sizes = count_topics(cells, indicators, side), np.bincount(cells, minlength=side * side)
    dominant = counts >= MIN_DOMINANT_FRACTION * sizes[:, None]
    for row, topic in np.argwhere(dominant[cells] & ~indicators).tolist():
        yield row, topic, int(counts[cells[row], topic]), int(sizes[cells[row]])


def _assign_topic(labels: Bools, topic: int, similarities: Floats, max_labels: int) -> bool:
    """Try to set `topic` in one article's `labels`, in place, and return whether it was set.

    The topic replaces the article's least similar label if the topic is more similar. Otherwise it
    is added, unless the article already has `max_labels`.
    """
    least_similar = min(np.flatnonzero(labels), key=lambda label: similarities[label], default=None)
    if least_similar is not None and similarities[least_similar] < similarities[topic]:
        labels[least_similar] = False
    labels[topic] = labels.sum() < max_labels
    return bool(labels[topic])


def _compute_topic_similarities(counts: Any, indicators: Bools) -> Floats:
    """Return the cosine between each article and each topic's top words, times a constant."""
    rows = normalize(counts).tocsc()
    word_totals = (counts.T @ mask for mask in indicators.T)
    top_words = (np.argsort(-totals, kind="stable")[:TOP_WORD_COUNT] for totals in word_totals)
    return np.column_stack([np.asarray(rows[:, columns].sum(1)) for columns in top_words])


def _count_words(articles: list[Article]) -> Any:
    try:
        return CountVectorizer(analyzer=_extract_stems, dtype=np.float32).fit_transform(articles)
    except ValueError:
        raise NewsprismError("the articles contain only numbers and stop words") from None


def _extract_stems(article: Article) -> list[str]:
    """Stem an article's words, excluding stop words, numbers and short non-CJK words."""
    text = f"{article.title}\n{article.body}"
    language = article.language or detect_language(text) or ""
    stop_words = _load_stop_words(language.partition("-")[0])
    return [
        stem_word(word, STEM_CHARS)
        for word in tokenize_words(text.lower())
        if word[0].isalpha()
        and (len(word) > 2 or word[0] >= FIRST_CJK_LETTER)
        and word not in stop_words
    ]
