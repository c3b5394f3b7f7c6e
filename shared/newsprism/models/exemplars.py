"""Exemplars: the examples stored in a model, for incremental learning without its training data."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from newsprism.core.arrays import Floats, Ints
from newsprism.core.events import Embedded, compute_digest
from newsprism.models.hashing import MAX_BODY_LENGTH

MAX_HEADLINE_LENGTH = 200


class Example(Struct, frozen=True):
    """A training article and its topics. Empty `labels` make it a negative example."""

    item: Embedded
    labels: tuple[str, ...]

    @property
    def headline(self) -> str:
        return (self.item.article.title or self.item.embedding.passage)[:MAX_HEADLINE_LENGTH]

    def strip_unused_fields(self) -> "Example":
        """Return a copy without the article data that training never reads."""
        article = self.item.article
        article = replace(article, body=article.body[:MAX_BODY_LENGTH], url=None, meta={})
        return Example(Embedded(article, self.item.embedding), self.labels)


class Prototype(Struct, frozen=True):
    """The weighted mean of the discarded examples of one topic and language."""

    topic: int
    language: str
    weight: float  # the sum of their sample weights
    vector: Floats
    terms: Ints  # hashes
    values: Floats  # the mean TF-IDF of each term


class Exemplars(Struct, frozen=True):
    """The stored examples. Each field before `prototypes` has one row per example."""

    examples: list[Example]
    weights: Floats  # sample weights
    held_out: Floats  # cross-validated scores
    background: Ints  # whether the example comes from the background corpus
    pinned: Ints  # whether it is a user's correction that the scorers still misclassify
    prototypes: list[Prototype]
    seen: Ints  # `hash_examples` of all training examples, stored or discarded

    def remove_articles(self, keys: Collection[str]) -> "Exemplars":
        """Return a copy without the articles whose key is in `keys`."""
        keep = np.array([example.item.article.key not in keys for example in self.examples], bool)
        removed_hashes = hash_examples([self.examples[row] for row in np.flatnonzero(~keep)])
        return Exemplars(
            examples=[self.examples[row] for row in np.flatnonzero(keep)],
            weights=self.weights[keep],
            held_out=self.held_out[keep],
            background=self.background[keep],
            pinned=self.pinned[keep],
            prototypes=self.prototypes,
            seen=self.seen[~np.isin(self.seen[:, 0], removed_hashes[:, 0])],
        )


def hash_examples(examples: Sequence[Example]) -> Ints:
    """Return one row per example: the hash of its passage and the hash of its labels."""
    pairs = [(example.item.embedding.passage, sorted(example.labels)) for example in examples]
    hashes = [[int(compute_digest(part)[:15], 16) for part in pair] for pair in pairs]
    return np.array(hashes, np.int64).reshape(-1, 2)


def build_target_matrix(label_sets: Sequence[Sequence[str]], topics: Sequence[str]) -> Floats:
    """Return the indicator matrix of `label_sets` by `topics`. Other labels are ignored."""
    columns = {topic: column for column, topic in enumerate(topics)}
    targets = np.zeros((len(label_sets), len(topics)), np.float32)
    for row, labels in enumerate(label_sets):
        targets[row, [columns[label] for label in labels if label in columns]] = 1
    return targets
