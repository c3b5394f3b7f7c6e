"""Sections: the 17 top-level IPTC Media Topics. Every article is assigned one."""

from collections.abc import Sequence

from msgspec import Struct

from newsprism.core.arrays import Floats
from newsprism.core.events import SECTION_IDS, Embedded, SectionLabel
from newsprism.models.heads import softmax
from newsprism.models.scorers import Projection, apply_linear


class SectionClassifier(Struct, frozen=True):
    """A linear softmax classifier on the embedding. It depends on the encoder, not on the model."""

    projection: Projection
    weights: Floats  # one column per entry of `SECTION_IDS`; the last row is the intercept

    def classify(self, items: Sequence[Embedded]) -> list[SectionLabel]:
        probabilities = softmax(apply_linear(self.projection.transform(items), self.weights))
        ids = [SECTION_IDS[column] for column in probabilities.argmax(axis=1)]
        return list(map(SectionLabel.from_id, ids, probabilities.max(axis=1).round(3).tolist()))
