"""The labelled articles that an audit examines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from newsprism.core.events import Article
from newsprism.errors import NewsprismError
from newsprism.intake import get_labels, normalize_label
from newsprism.settings.intake import ReadSettings

Bools = NDArray[np.bool_]

MAX_TOPICS = 1_000
MAX_HEADLINE_CHARS = 120  # the length of the body prefix that replaces a missing title


@dataclass(frozen=True)
class Dataset:
    """Articles with their labels. Labels that differ only in case are one topic.

    `labels` has each article's labels as the file spells them. `indicators` has the same labels as
    a label indicator matrix, with a row for each article and a column for each of `topics`.
    """

    articles: list[Article]
    labels: list[list[str]]
    topics: list[str]
    indicators: Bools

    @classmethod
    def from_articles(cls, articles: Sequence[Article], settings: ReadSettings) -> Self:
        """Build a dataset from the articles that have a labels field, even an empty one."""
        pairs = [(article, get_labels(article, settings)) for article in articles]
        labelled = [article for article, names in pairs if names is not None]
        labels = [names for _, names in pairs if names is not None]
        counts = Counter(name for names in labels for name in names)
        # A topic's name is its most frequent spelling.
        spelling = {normalize_label(name): name for name, _ in reversed(counts.most_common())}
        _check_topic_count(len(spelling))
        columns = {key: column for column, key in enumerate(sorted(spelling))}
        indicators = np.zeros((len(labels), len(columns)), bool)
        for row, names in enumerate(labels):
            indicators[row, [columns[normalize_label(name)] for name in names]] = True
        return cls(labelled, labels, [spelling[key] for key in columns], indicators)

    def get_topic_names(self, mask: Bools) -> list[str]:
        return [self.topics[column] for column in np.flatnonzero(mask)]

    def get_headline(self, row: int) -> str:
        article = self.articles[row]
        return article.title or article.body[:MAX_HEADLINE_CHARS].partition("\n")[0]

    def apply_suggestion(self, row: int, suggested: Bools) -> list[str]:
        """Return the labels in `suggested`. Retained labels keep their order and spelling."""
        observed = self.indicators[row]
        removed = {normalize_label(name) for name in self.get_topic_names(observed & ~suggested)}
        kept = [name for name in self.labels[row] if normalize_label(name) not in removed]
        return kept + self.get_topic_names(suggested & ~observed)


def _check_topic_count(count: int) -> None:
    if not count:
        raise NewsprismError(
            "no article has a label: name the field 'labels', or pass --field labels=NAME"
        )
    if count > MAX_TOPICS:
        raise NewsprismError(
            f"the input has {count:,} distinct labels, and the limit is {MAX_TOPICS:,}; "
            "if they come from the wrong field, pass --field labels=NAME"
        )
