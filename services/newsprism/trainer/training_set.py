"""The columnar training data of one fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from newsprism.core.arrays import Floats, Ints
from newsprism.core.events import Embedded
from newsprism.models.exemplars import Example, build_target_matrix
from newsprism.models.hashing import TermMatrix, build_tfidf_text, count_terms
from newsprism.models.scorers import Projection

FOLD_COUNT = 5
CHUNK_SIZE = 500  # rows processed at once, which bounds memory
HEADLINE_WEIGHT = 0.3  # scales a headline row's weight; more lowers accuracy on full articles
GROUP_PREFIX_LENGTH = 60  # Examples whose headlines share this prefix are assigned to one fold.


class Role(IntEnum):
    USER = 0  # an example that the user supplied
    BACKGROUND = 1  # a text of the background corpus, used as a negative
    HEADLINE = 2  # the headline of a user's example, used to calibrate scores on headlines


@dataclass(frozen=True)
class TrainingSet:
    """Each field has one row per example. Indexing selects rows, and `+` concatenates."""

    examples: np.ndarray[Any, Any]
    vectors: Floats  # projected
    targets: Floats
    roles: Ints
    weights: Floats
    pinned: Ints  # see `Exemplars.pinned`

    @classmethod
    def from_examples(
        cls, examples: Sequence[Example], topics: Sequence[str], projection: Projection, role: Role
    ) -> "TrainingSet":
        return cls(
            examples=np.fromiter(examples, object, len(examples)),
            vectors=projection.transform([example.item for example in examples]).astype(np.float32),
            targets=build_target_matrix([example.labels for example in examples], topics),
            roles=np.full(len(examples), role),
            weights=np.ones(len(examples)),
            pinned=np.zeros(len(examples), bool),
        )

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, rows: Any) -> "TrainingSet":
        return TrainingSet(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "TrainingSet") -> "TrainingSet":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return TrainingSet(*map(np.concatenate, pairs))

    @property
    def items(self) -> list[Embedded]:
        return [example.item for example in self.examples]

    @property
    def user_targets(self) -> Floats:
        """The targets, with zeros in the rows whose role is not `Role.USER`."""
        targets: Floats = self.targets * (self.roles == Role.USER)[:, None]
        return targets

    def get_validation_rows(self, counts: Floats) -> Ints:
        """Return the user rows whose topic has another example, so that they can be held out."""
        return np.flatnonzero(self.user_targets @ (counts > 1))

    def get_rarest_topics(self, counts: Floats) -> Ints:
        """Return the column of each row's rarest topic, or -1 for a row without topics."""
        columns = np.where(self.targets > 0, counts, np.inf).argmin(axis=1)
        return np.where(self.targets.any(axis=1), columns, -1)

    def balance_classes(self, counts: Floats, min_weight: float = 0) -> "TrainingSet":
        """Return a copy with weights inversely proportional to the square root of `counts`."""
        is_negative = ~self.targets.any(axis=1)
        sizes = np.r_[counts, (is_negative & (self.roles == Role.USER)).sum() or 1]
        scale = counts.sum() / np.sqrt(counts).sum()  # makes the mean weight 1
        weights = scale / np.sqrt(sizes[self.get_rarest_topics(counts)])
        weights[is_negative] = np.minimum(weights[is_negative], 1)
        weights[self.roles == Role.BACKGROUND] = 1
        weights[self.roles == Role.HEADLINE] *= HEADLINE_WEIGHT
        return replace(self, weights=np.maximum(weights, min_weight))

    def assign_folds(self) -> Ints:
        """Return each row's fold, stratified by topic and grouped by headline prefix."""
        group_counts: Counter[int] = Counter()
        folds: dict[str, int] = {}
        topics = self.get_rarest_topics(self.targets.sum(axis=0)).tolist()
        prefixes = [example.headline[:GROUP_PREFIX_LENGTH] for example in self.examples]
        for prefix, topic in zip(prefixes, topics, strict=True):
            if prefix not in folds:
                folds[prefix] = (topic + group_counts[topic]) % FOLD_COUNT
                group_counts[topic] += 1
        return np.array([folds[prefix] for prefix in prefixes])


def count_item_terms(items: Sequence[Embedded], bigrams: bool) -> TermMatrix:
    """Return the term frequencies of `items`, hashed in chunks."""
    texts, starts = [*map(build_tfidf_text, items)], range(0, len(items), CHUNK_SIZE)
    chunks = [count_terms(texts[start : start + CHUNK_SIZE], bigrams) for start in starts]
    return TermMatrix(
        np.concatenate([chunk.rows + start for chunk, start in zip(chunks, starts, strict=True)]),
        np.concatenate([chunk.terms for chunk in chunks]),
        np.concatenate([chunk.values for chunk in chunks]),
        len(items),
    )
