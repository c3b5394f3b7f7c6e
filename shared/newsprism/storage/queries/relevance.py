"""The matches that a watch excludes: those marked as not relevant, and those like them.

The classifier is fitted from the stored verdicts in each snapshot. No model is stored, so an undo,
`forget` or a restore takes effect at once.
"""

from collections.abc import Collection
from functools import cached_property

from sqlalchemy import Connection, func, select

from newsprism.core.arrays import Floats
from newsprism.encoding.base import Profile
from newsprism.models.relevance import MAX_EXAMPLES, RelevanceClassifier
from newsprism.storage.copies import ORIGINAL_KEY
from newsprism.storage.queries.semantic import centre_vectors
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.schema.reviews import watch_verdicts
from newsprism.storage.statements import batched, select_in
from newsprism.storage.vectors import read_vectors

# An original and its copies have the same `original`.
_REPORTS = select(
    *articles.c["number", "story"],
    func.coalesce(ORIGINAL_KEY, article_texts.c.key).label("original"),
).join_from(articles, article_texts, article_texts.c.number == articles.c.number)


class WatchRelevance:
    """The verdicts of one watch in one snapshot, and the predictions that follow from them."""

    def __init__(self, connection: Connection, watch_id: str, profile: Profile) -> None:
        self._connection, self._profile = connection, profile
        query = _REPORTS.add_columns(watch_verdicts.c.is_relevant)
        query = query.join(watch_verdicts, watch_verdicts.c.number == articles.c.number)
        query = query.where(watch_verdicts.c.watch == watch_id)
        self._rows = connection.execute(query.order_by(*watch_verdicts.c["time", "number"])).all()
        self._predictions: dict[int, bool] = {}

    @cached_property
    def verdicts(self) -> dict[int, bool]:
        """The verdicts by article number. The latest on a report applies to all of its copies."""
        by_original = {row.original: row.is_relevant for row in self._rows}
        story_ids = {row.story for row in self._rows}
        rows = select_in(self._connection, _REPORTS, articles.c.story, story_ids)
        return {
            row.number: by_original[row.original] for row in rows if row.original in by_original
        }

    def list_examples(self, is_relevant: bool) -> list[int]:
        """Return the numbers of the latest articles with this verdict, one for each report."""
        numbers = {row.original: row.number for row in self._rows}.values()
        matches = [number for number in numbers if self.verdicts[number] == is_relevant]
        return matches[-MAX_EXAMPLES:]

    def find_irrelevant(self, numbers: Collection[int]) -> set[int]:
        """Return the subset of `numbers` that is not relevant, by verdict or else by prediction."""
        if all(self.verdicts.values()):
            return set()
        for batch in batched(set(numbers) - self._predictions.keys()):
            batch, vectors = self._read_vectors(batch)
            self._predictions.update(zip(batch, self._classifier.predict(vectors), strict=True))
        return {
            number
            for number in numbers
            if not self.verdicts.get(number, self._predictions.get(number, True))
        }

    def predict_probabilities(self, vectors: Floats) -> Floats:
        """Return the probability that each of the uncentred `vectors` is relevant."""
        return self._classifier.predict_probabilities(centre_vectors(vectors, self._profile))

    @cached_property
    def _classifier(self) -> RelevanceClassifier:
        return RelevanceClassifier.fit(self._read_examples(True), self._read_examples(False))

    def _read_examples(self, is_relevant: bool) -> Floats:
        """Return the vectors of `list_examples`, in its order."""
        examples = self.list_examples(is_relevant)
        numbers, vectors = self._read_vectors(examples)
        return vectors[sorted(range(len(numbers)), key=lambda row: examples.index(numbers[row]))]

    def _read_vectors(self, numbers: Collection[int]) -> tuple[list[int], Floats]:
        numbers, vectors = read_vectors(self._connection, numbers, self._profile.dimensions)
        return numbers, centre_vectors(vectors, self._profile)
