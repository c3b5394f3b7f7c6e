"""Topic scores from the article's full text, most of which the encoder does not receive."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from newsprism.core.arrays import Floats, Ints
from newsprism.core.events import Embedded
from newsprism.models.hashing import TermMatrix, build_tfidf_text, count_terms

INTERCEPT_FEATURE = 0.3  # the constant feature; a small value makes ridge shrink the intercept
MIN_EXAMPLES = 3  # A topic is trained in a language if it has this many examples in it.
MIN_LANGUAGES = 3  # A topic is multilingual if it is trained in this many languages.


class TfidfScorer(Struct, frozen=True, dict=True):
    """A linear model on TF-IDF, with one column per topic."""

    terms: Ints  # the vocabulary, as sorted hashes
    idf: Floats  # one per term; the last is for out-of-vocabulary terms
    weights: Floats  # one row per term; the last row is the intercept
    languages: dict[str, list[int]]  # the example count of each topic, by language
    bigrams: bool

    def compute_features(self, counts: TermMatrix) -> TermMatrix:
        """Return L2-normalized sublinear TF-IDF. Out-of-vocabulary terms affect only the norm."""
        columns = np.searchsorted(self.terms, counts.terms.astype(self.terms.dtype))
        known = columns < len(self.terms)
        known[known] = self.terms[columns[known]] == counts.terms[known]
        values = (1 + np.log(counts.values)) * self.idf[np.where(known, columns, -1)]
        values /= np.sqrt(np.bincount(counts.rows, values**2))[counts.rows]
        return TermMatrix(counts.rows[known], columns[known], values[known], counts.row_count)

    def compute_scores(self, items: Sequence[Embedded]) -> Floats:
        counts = count_terms([*map(build_tfidf_text, items)], self.bigrams)
        rows, columns, values, row_count = self.compute_features(counts)
        scores: Floats = np.tile(INTERCEPT_FEATURE * self.weights[-1].astype(float), (row_count, 1))
        nonempty_rows, starts = np.unique(rows, return_index=True)
        scores[nonempty_rows] += np.add.reduceat(values[:, None] * self.weights[columns], starts)
        return scores

    def covers_language(self, items: Sequence[Embedded]) -> Ints:
        """Return, by item and topic, whether the score is valid in the item's language."""
        uncovered = np.zeros(self.weights.shape[1], bool)
        masks = [self._coverage.get(item.article.language or "", uncovered) for item in items]
        return np.reshape(masks, (-1, len(uncovered)))

    @cached_property
    def _coverage(self) -> dict[str, Ints]:
        """A mask of the topics with valid scores, by language.

        A language that only a few topics have is excluded, since all its words would predict those
        topics. A topic without examples in a language is covered only if it is multilingual.
        """
        topic_count = self.weights.shape[1]
        min_topics = min(topic_count, 2 + topic_count // 5)
        masks = {code: np.array(counts) >= MIN_EXAMPLES for code, counts in self.languages.items()}
        masks = {code: mask for code, mask in masks.items() if mask.sum() >= min_topics}
        is_multilingual = np.sum(list(masks.values()), axis=0) >= MIN_LANGUAGES
        return {code: mask | is_multilingual for code, mask in masks.items()}
