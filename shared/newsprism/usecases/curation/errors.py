"""The errors of curation. Each leaves the state and the model unchanged."""

from newsprism.clustering.records import TopicRecord
from newsprism.errors import Conflict, NotFound


class TopicNameTakenError(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(f"another topic is called {name}: choose another name")
        self.name = name


class PartialTopicNameError(Conflict):
    """The decision would create a topic whose name is part of another's, without `confirm`."""

    def __init__(self, name: str, matching_names: list[str]) -> None:
        super().__init__(
            f"no topic is called {name}, but that is part of: {'; '.join(matching_names)}. "
            "Give the full name, or repeat this with confirm to create a new topic"
        )
        self.name = name


class MutedTargetError(Conflict):
    """The decision would move articles from a watched topic to a muted one, without `confirm`."""

    def __init__(self, source: TopicRecord, target: TopicRecord) -> None:
        super().__init__(
            f"{source.name} is watched and {target.name} is muted, so the watch would not alert "
            f"on the moved articles: unmute {target.name} first, or repeat this with confirm"
        )
        self.source, self.target = source, target


class DecisionNotFoundError(NotFound):
    def __init__(self, reference: str | None) -> None:
        super().__init__(
            f"no decision has the number or command id {reference[:100]!r}"
            if reference
            else "there is no decision to undo"
        )
        self.reference = reference


class DependentDecisionError(Conflict):
    def __init__(self, number: int, dependent_number: int) -> None:
        super().__init__(f"decision {dependent_number} depends on decision {number}: undo it first")
        self.number, self.dependent_number = number, dependent_number
