"""Detection of reports that repeat other reports of their story."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.storage.alerts.coverage import find_matching_stories
from newsprism.storage.queries.articles import read_articles, select_article_numbers
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.semantic import centre_vectors
from newsprism.storage.queries.views import ArticleView
from newsprism.storage.vectors import read_vectors
from newsprism.text.words import tokenize_words

MIN_REPEAT_COSINE = 0.7  # between the centred vectors of two reports of the same facts
MIN_WORD_PUBLISHERS = 3  # A new word of fewer publishers is more likely a paraphrase.
SAMPLE_SIZE = 100  # latest articles of a story that are compared, of each period

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


def remove_repeats(reader: Reader, views: Sequence[ArticleView]) -> list[ArticleView]:
    """Return `views` without those that repeat the vector or the headline of an earlier one."""
    if len(views) < 2:
        return list(views)
    vectors = _read_centred_vectors(reader, views)
    words, distinct = [_extract_words(view.headline) for view in views], list[int]()

    def is_repeat(first: int, second: int) -> bool:
        word_count = min(len(words[first]), len(words[second]))
        is_reworded = 2 * len(words[first] & words[second]) > word_count
        return is_reworded or bool(vectors[first] @ vectors[second] >= MIN_REPEAT_COSINE)

    for index in range(len(views)):
        if not any(is_repeat(index, other) for other in distinct):
            distinct.append(index)
    return [views[index] for index in distinct]


def find_story_updates(
    reader: Reader, filter: Filter, story_ids: Collection[str]
) -> dict[str, list[ArticleView]]:
    """Return, for each of `story_ids` that matches `filter`, the matches that add something.

    They are no copies, and are compared with the story's articles up to `filter.after_number`.
    """
    if filter.stories:
        story_ids = set(filter.stories).intersection(story_ids)
    return {
        id: _select_updates(
            reader,
            _read_latest(reader, replace(filter, stories=(id,), copies=False)),
            _read_latest(reader, Filter(stories=(id,), up_to_number=filter.after_number)),
        )
        for id in find_matching_stories(reader, filter, story_ids)
    }


def _select_updates(
    reader: Reader, views: list[ArticleView], earlier: list[ArticleView]
) -> list[ArticleView]:
    """Return those of `views` that add to `earlier`, by new words and then by typicality.

    Such a view resembles none of `earlier`, or its headline has a new figure, or a new word that
    `MIN_WORD_PUBLISHERS` publishers use.
    """
    if not (views and earlier):
        return views
    vectors = _read_centred_vectors(reader, views)
    cosines = (vectors @ _read_centred_vectors(reader, earlier).T).max(axis=1)
    typicality = vectors @ vectors.mean(axis=0)
    earlier_text = "\n".join(f"{view.headline}\n{view.passage}" for view in earlier)
    figures, languages = _extract_figures(earlier_text), {view.language for view in earlier}
    word_counts = _count_new_word_publishers(views, _extract_words(earlier_text), languages)
    indexes = [
        index
        for index, view in enumerate(views)
        if cosines[index] < MIN_REPEAT_COSINE
        or word_counts[index]
        or _extract_figures(view.headline) - figures
    ]
    indexes.sort(key=lambda index: (-word_counts[index], -typicality[index]))
    return [views[index] for index in indexes]


def _count_new_word_publishers(
    views: Sequence[ArticleView], known_words: set[str], languages: Collection[str | None]
) -> list[int]:
    """Return for each view how many publishers use its commonest new word, or 0 if too few do.

    A word counts only in `languages`, because in any other all words are new.
    """
    new_words = [
        _extract_words(view.headline) - known_words if view.language in languages else set()
        for view in views
    ]
    uses = {
        (word, view.publisher)
        for view, words in zip(views, new_words, strict=True)
        for word in words
    }
    publisher_counts = Counter(word for word, _ in uses)
    counts = (max((publisher_counts[word] for word in words), default=0) for words in new_words)
    return [count if count >= MIN_WORD_PUBLISHERS else 0 for count in counts]


def _read_latest(reader: Reader, filter: Filter) -> list[ArticleView]:
    numbers = select_article_numbers(reader, filter, "latest", SAMPLE_SIZE)
    return read_articles(reader, numbers, filter)


def _read_centred_vectors(reader: Reader, views: Sequence[ArticleView]) -> Floats:
    """Return one row for each of `views`, which is zero if the article has no vector."""
    dimensions = reader.profile.dimensions
    numbers, vectors = read_vectors(reader.connection, {view.number for view in views}, dimensions)
    rows = dict(zip(numbers, centre_vectors(vectors, reader.profile), strict=True))
    return np.array([rows.get(view.number, np.zeros(dimensions)) for view in views], np.float32)


def _extract_words(text: str) -> set[str]:
    return set(tokenize_words(text.casefold()))


def _extract_figures(text: str) -> set[str]:
    """Return the numbers in `text` without separators, which differ between languages."""
    return {re.sub("[.,]", "", figure) for figure in _FIGURE.findall(text)}
