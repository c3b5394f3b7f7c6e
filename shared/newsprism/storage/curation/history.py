"""The `decisions` table: the log of decisions, with what is needed to undo each."""

from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, func, select, update

from newsprism.core.access import get_actor
from newsprism.core.events import Relabeling, ToneLabel, compute_digest, timestamp_to_datetime
from newsprism.storage.schema import decisions
from newsprism.storage.statements import AnyRow

ENTITY_ACTIONS = "rename_entity", "merge_entities", "split_entity", "override_tone"


class EntityUndoRecord(msgspec.Struct, omit_defaults=True):
    """The values that a decision about entities or tone replaced."""

    entities: dict[str, tuple[str | None, bool]] = {}  # a person's name for it, and `curated`
    absorbed: str | None = None  # For a merge, the entity that lost its id, and its spellings' ids.
    spellings: list[str] = []
    split: tuple[str, str] | None = None  # the new entity and its parent
    article: str | None = None  # For a tone override, the key, and the overrides by spelling id.
    overrides: dict[str, ToneLabel | None] = {}

    @property
    def subjects(self) -> set[object]:
        """The entities and mentions that the decision changed."""
        return {*self.entities, *(self.split or ()), *((self.article, id) for id in self.overrides)}


class Definition(msgspec.Struct):
    """The answers with which the topic with the id `topic` was defined, as article keys."""

    topic: str
    accepted: list[str]
    rejected: list[str]


class UndoRecord(msgspec.Struct, omit_defaults=True):
    """The values that a decision replaced. It holds no article text."""

    topics: dict[str, dict[str, Any]] = {}  # the previous field values, by topic id
    members: dict[str, list[str]] = {}  # the keys that a merge moved, by source topic id
    labels: list[Relabeling] = []
    taught: bool = False  # whether the decision changed the model
    # The keys in `labels` that were marked as corrected. It is None in a decision of format 2.
    corrected_keys: list[str] | None = None
    article_sequence: int = 0  # Articles with a higher sequence number arrived afterwards.
    entities: EntityUndoRecord | None = None
    stories: dict[str, dict[str, Any]] = {}  # the previous field values, by story id
    story_moves: list[tuple[str, str, list[str]]] = []  # origin id, target id and article keys
    definition: Definition | None = None  # the new one; None in a decision of format 2

    def has_created(self, topic_id: str) -> bool:
        """Return whether the decision added the known topic `topic_id` to the model."""
        return bool(self.topics.get(topic_id, {}).get("retired"))


class Decision(msgspec.Struct):
    number: int
    action: str
    subject: str  # a topic's or a story's id or, for a correction or a move, an article's key
    time: datetime
    description: str
    undone: bool
    can_be_undone: bool
    id: str
    headline: str | None = None  # of the article that is the subject; set only in the history
    author: str | None = msgspec.field(default_factory=lambda: get_actor().name)  # None: operator


_IS_ACTIVE = decisions.c.undone_by.is_(None) & decisions.c.before.is_not(None)
_SUMMARY = select(*(column for column in decisions.c if column.name != "before"), _IS_ACTIVE)


def derive_decision_id(command_id: str) -> str:
    """Return the decision id of `command_id`, which equals its first event's id in format 1."""
    return compute_digest(command_id, 0)


def list_decisions(
    connection: Connection,
    *,
    skip: int = 0,
    limit: int | None = None,
    active: bool = False,
    **columns: object,
) -> list[Decision]:
    """Return the decisions that have the values in `columns`, the latest first.

    With `active`, return only those that can be undone.
    """
    query = _SUMMARY.filter_by(**columns).order_by(decisions.c.number.desc())
    query = query.where(_IS_ACTIVE) if active else query
    return list(map(_decode_decision, connection.execute(query.offset(skip).limit(limit))))


def count_decisions(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(decisions)) or 0


def find_decision(connection: Connection, **filters: Any) -> Decision | None:
    """Return the first decision that `list_decisions` selects with `filters`."""
    return next(iter(list_decisions(connection, limit=1, **filters)), None)


def read_undo_records(connection: Connection) -> dict[int, UndoRecord]:
    """Return the undo record of each active decision, by its number."""
    rows = connection.execute(select(decisions.c.number, decisions.c.before).where(_IS_ACTIVE))
    return {number: msgspec.json.decode(encoded, type=UndoRecord) for number, encoded in rows}


def list_definition_records(connection: Connection, topic_id: str) -> list[UndoRecord]:
    """Return the undo records of the active decisions that defined a topic, the oldest first."""
    is_definition = decisions.c.action.in_(["define", "redefine"])
    query = select(decisions.c.before).where(_IS_ACTIVE, is_definition)
    query = query.where(decisions.c.subject == topic_id).order_by(decisions.c.number)
    return [msgspec.json.decode(encoded, type=UndoRecord) for encoded in connection.scalars(query)]


def add_decision(
    connection: Connection, decision: Decision, undo_record: UndoRecord | None
) -> None:
    connection.execute(
        decisions.insert().values(
            number=decision.number,
            id=decision.id,
            action=decision.action,
            subject=decision.subject,
            time=decision.time.timestamp(),
            description=decision.description,
            author=decision.author,
            before=undo_record and msgspec.json.encode(undo_record).decode(),
        )
    )


def mark_undone(connection: Connection, number: int, undo_number: int) -> None:
    statement = update(decisions).where(decisions.c.number == number)
    connection.execute(statement.values(undone_by=undo_number, before=None))


def _decode_decision(row: AnyRow) -> Decision:
    number, id, action, subject, time, description, undone_by, author, is_active = row
    undone = undone_by is not None
    return Decision(
        number,
        action,
        subject,
        timestamp_to_datetime(time),
        description,
        undone,
        bool(is_active),
        id,
        author=author,
    )
