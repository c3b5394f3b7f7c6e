"""The results of an audit."""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from newsprism.auditor.dataset import Bools, Dataset
from newsprism.core.arrays import Floats


class LabelIssue(NamedTuple):
    """A proposed new row of the label indicator matrix, for one article."""

    row: int
    suggested: Bools
    score: float
    reason: str


class Suggestion(Struct, frozen=True):
    """The user-facing form of a `LabelIssue`. `suggested` is the complete new label list."""

    id: str
    labels: list[str]
    suggested: list[str]
    score: float
    reason: str
    title: str


@dataclass(frozen=True)
class Findings:
    """The input of the printed output, the report and the corrected copy."""

    inputs: list[str]  # the input paths, which no output may overwrite
    method: str
    dataset: Dataset
    issues: list[LabelIssue]  # sorted by descending score
    vectors: Floats  # the embeddings or LSA vectors on which the report's map is trained
    skipped: list[str]  # messages about the records and topics that were not audited

    @property
    def suggestions(self) -> list[Suggestion]:
        """The issues with article ids and label names, sorted by descending score."""
        dataset = self.dataset
        return [
            Suggestion(
                id=dataset.articles[row].id,
                labels=dataset.labels[row],
                suggested=dataset.apply_suggestion(row, suggested),
                score=round(score, 4),
                reason=reason,
                title=dataset.get_headline(row),
            )
            for row, suggested, score, reason in self.issues
        ]
