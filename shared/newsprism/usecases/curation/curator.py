"""The entry point of curation for the command line, Python, HTTP, the pages and Kafka."""

import threading
from typing import Any, get_args
from uuid import uuid4

from newsprism.core.access import require_permission
from newsprism.core.events import TopicCommand
from newsprism.core.events.topics import Action
from newsprism.errors import InvalidInput
from newsprism.storage.curation.history import Decision, derive_decision_id, find_decision
from newsprism.storage.opening import State
from newsprism.usecases.curation import topics
from newsprism.usecases.curation.context import DecisionContext, store_known_topics
from newsprism.usecases.curation.model_updater import ModelUpdater
from newsprism.usecases.curation.undo import undo_decision


class Curator:
    """Applies decisions while stages run, and is thread-safe. The clusterer publishes events."""

    def __init__(self, state: State, updater: ModelUpdater) -> None:
        self.state, self.updater = state, updater
        self._lock = threading.RLock()

    def apply_action(self, action: Action, **fields: Any) -> Decision:
        """Apply a new command. `fields` are those of a `TopicCommand`."""
        return self.apply_command(TopicCommand(id=uuid4().hex, action=action, **fields))

    def apply_command(self, command: TopicCommand) -> Decision:
        """Apply `command`, or return its decision if it has been applied before.

        An invalid command raises a subclass of `BadRecord`, and changes nothing.
        """
        with self._lock, self.begin_decision(command.id) as context:
            with self.state.database.read() as connection:
                existing = find_decision(connection, id=context.id)
            return existing or _dispatch_command(context, command)

    def begin_decision(self, command_id: str) -> DecisionContext:
        require_permission("curate")
        return DecisionContext(self.state, self.updater, derive_decision_id(command_id))

    def register_known_topics(self) -> None:
        store_known_topics(self.state, self.updater)


def _dispatch_command(context: DecisionContext, command: TopicCommand) -> Decision:
    match command.action:
        case "rename":
            return topics.rename_topic(context, _require(command, "topic"), command.name or "")
        case "merge":
            source, target = _require(command, "topic"), _require(command, "into")
            return topics.merge_topics(context, source, target, command.confirm)
        case "mute" | "unmute":
            return topics.mute_topic(context, _require(command, "topic"), command.action == "mute")
        case "promote":
            topic = _require(command, "topic")
            return topics.promote_topic(context, topic, command.name, command.confirm)
        case "retire":
            return topics.retire_topic(context, _require(command, "topic"))
        case "correct":
            article = _require(command, "article")
            return topics.correct_article(context, article, command.topic, command.confirm)
        case "undo":
            return undo_decision(context, command.decision)
    raise InvalidInput(f"action must be one of {', '.join(get_args(Action))}")


def _require(command: TopicCommand, field: str) -> str:
    value: str | None = getattr(command, field)
    if not (value and value.strip()):
        raise InvalidInput(f"the action {command.action} requires a value for {field}")
    return value
