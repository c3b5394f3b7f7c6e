"""Counts of the articles whose full text was not read."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from sqlalchemy import select

from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.schema import articles


class PartialTexts(Struct):
    """The numbers of articles of which only the headline, or only a teaser, was read."""

    headline: int = 0
    teaser: int = 0

    @classmethod
    def from_extents(cls, extents: Iterable[str | None]) -> "PartialTexts":
        counts = Counter(extents)
        return cls(counts["headline"], counts["teaser"])

    def format_note(self) -> str:
        """Return a sentence to show beside a count, or "" if every text was read in full."""
        counts = {"a headline": self.headline, "a teaser": self.teaser}
        parts = [f"{count:,} with only {name}" for name, count in counts.items() if count]
        return f"Not read in full: {', '.join(parts)}." if parts else ""


def count_partial_texts(reader: Reader, filter: Filter) -> PartialTexts:
    """Count the articles that match `filter` and were not read in full."""
    query = select(articles.c.text_extent).where(reader.build_condition(filter))
    return PartialTexts.from_extents(reader.connection.scalars(query))
