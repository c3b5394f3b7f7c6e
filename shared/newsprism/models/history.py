"""The undo log of a model. Each entry has its decision's id; class names are stored as tags."""

from collections.abc import Sequence

from msgspec import Struct

from newsprism.models.beat import BeatClassifier
from newsprism.models.exemplars import Example


class Taught(Struct, frozen=True, tag=True):
    decision: str | None  # None for examples that `newsprism learn` read from files
    examples: list[Example]


class Renamed(Struct, frozen=True, tag=True):
    decision: str
    topic: str
    name: str


class Retired(Struct, frozen=True, tag=True):
    decision: str
    topic: str


class BeatAdded(Struct, frozen=True, tag=True):
    decision: str
    beat: BeatClassifier


Change = Taught | Renamed | Retired | BeatAdded


def list_taught_examples(history: Sequence[Change]) -> list[Example]:
    changes = (change for change in history if isinstance(change, Taught))
    return [example for change in changes for example in change.examples]


def list_beats(history: Sequence[Change]) -> list[BeatClassifier]:
    """Return the latest classifier of each beat."""
    beats = (change.beat for change in history if isinstance(change, BeatAdded))
    return list({beat.name: beat for beat in beats}.values())
