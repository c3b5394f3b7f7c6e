"""Beats: user-described known topics, each with its own binary classifier."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from newsprism.core.arrays import Floats
from newsprism.core.events import Article, Embedded
from newsprism.models.heads import sigmoid
from newsprism.models.scorers import Projection, apply_linear
from newsprism.models.tfidf import TfidfScorer

MIN_QUERY_PROBABILITY = 0.05  # Below this probability, query matching is skipped to save time.


class BeatClassifier(Struct, frozen=True, kw_only=True):
    """A one-vs-rest classifier that is independent of other topics and stores no article text."""

    name: str
    description: str
    must: str | None = None  # a query that an article must match
    must_not: str | None = None  # a query that an article must not match
    fingerprint: str  # of the encoder
    projection: Projection
    embedding: Floats  # one column of weights; the last row is the intercept
    tfidf: TfidfScorer  # one column; the logit is the sum of both scores

    def predict_probabilities(self, items: Sequence[Embedded]) -> Floats:
        """Return each item's probability of belonging to the beat, ignoring the queries."""
        logits = apply_linear(self.projection.transform(items), self.embedding)
        return sigmoid((logits + self.tfidf.compute_scores(items))[:, 0])

    def compute_scores(self, items: Sequence[Embedded]) -> Floats:
        """Return the probabilities, with zero for items that `must` or `must_not` excludes."""
        scores = self.predict_probabilities(items)
        for row in np.flatnonzero(scores > MIN_QUERY_PROBABILITY).tolist():
            scores[row] *= self.satisfies_queries(items[row].article)
        return scores

    def satisfies_queries(self, article: Article) -> bool:
        """Return whether `article` passes both queries, or raise `QuerySyntaxError`."""
        if not (self.must or self.must_not):
            return True
        from newsprism.text.query.matching import matches_query

        is_included = not self.must or matches_query(self.must, article)
        is_excluded = bool(self.must_not and matches_query(self.must_not, article))
        return is_included and not is_excluded
