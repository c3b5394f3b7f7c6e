"""The interface through which curation changes the model. The trainer implements it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded, Relabeling, TopicLabel
from newsprism.models.beat import BeatClassifier
from newsprism.models.prepared import Coordinator

# A scorer returns each article's probability of belonging to one topic.
Scorer = Callable[[Sequence[Embedded]], Floats]


class ModelUpdater(Protocol):
    """Each change creates a model version that is tagged with the id `decision`.

    `labelled_by` is the version that labelled the latest stored article. A model that never had
    that version rejects the change, because no stage would load it.
    """

    def get_known_topics(self) -> dict[str, str]:
        """Return the names of the known topics, by id."""

    def prepare(self, coordinator: Coordinator) -> AbstractContextManager["ModelUpdater"]:
        """Yield an updater for one change, which takes effect if the block commits the decision."""

    def label_articles(self, items: Sequence[Embedded]) -> list[Relabeling]:
        """Return the model's labels for `items`. An article of no known topic has no topics."""

    def teach(
        self, items: Sequence[Embedded], topic: str | None, decision: str, labelled_by: str | None
    ) -> TopicLabel | None:
        """Train on `items` as examples of `topic`, which may be new, or of no known topic."""

    def rename(self, topic: str, name: str, decision: str, labelled_by: str | None) -> None: ...

    def retire(self, topic: str, decision: str, labelled_by: str | None) -> None: ...

    def undo(self, decision: str, labelled_by: str | None) -> None: ...

    def get_beat(self, topic: str) -> BeatClassifier | None:
        """Return the classifier of the topic with the id `topic`, if it is an active beat."""

    def fit_beat(
        self,
        name: str,
        description: str,
        accepted: Sequence[Embedded],
        rejected: Sequence[Embedded],
        stream: Sequence[Embedded],
    ) -> Scorer:
        """Return the scorer that `add_beat` would train, without changing the model."""

    def add_beat(
        self,
        name: str,
        description: str,
        accepted: Sequence[Embedded],
        rejected: Sequence[Embedded],
        stream: Sequence[Embedded],
        must: str | None,
        must_not: str | None,
        decision: str,
        labelled_by: str | None,
        topic: str | None = None,
    ) -> tuple[TopicLabel, Scorer]:
        """Train a topic from its description, the answers and the unlabelled `stream`.

        With the id `topic`, replace that beat's classifier and name.
        """
