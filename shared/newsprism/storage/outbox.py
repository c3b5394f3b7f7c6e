"""The transactional outbox: an event is stored with its change, and published afterwards."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import msgspec
from sqlalchemy import Connection, delete, select

from newsprism.core.events import EntityEvent, StoryEvent, TopicEvent
from newsprism.storage import counters
from newsprism.storage.schema import events
from newsprism.storage.statements import insert_rows

E = TypeVar("E", bound=TopicEvent | StoryEvent | EntityEvent)


class Outbox(Generic[E]):
    """The events of one channel, numbered in commit order."""

    def __init__(self, channel: str, type: type[E]) -> None:
        self.channel = channel
        self._decoder: msgspec.json.Decoder[E] = msgspec.json.Decoder(type)

    def append(self, connection: Connection, new_events: Sequence[E]) -> None:
        if not new_events:
            return
        sequences = counters.allocate(connection, f"events:{self.channel}", len(new_events))
        rows = [
            {
                "channel": self.channel,
                "sequence": sequence,
                "type": event.type,
                "subject": _get_subject(event),
                "time": int(event.time.timestamp()),
                "payload": msgspec.json.encode(event).decode(),
            }
            for sequence, event in zip(sequences, new_events, strict=True)
        ]
        insert_rows(connection, events, rows)

    def get_last_sequence(self, connection: Connection) -> int:
        """Return the sequence number of the latest event."""
        return counters.read(connection, f"events:{self.channel}")

    def read_after(
        self,
        connection: Connection,
        sequence: int,
        types: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> list[tuple[int, E]]:
        """Return the events after `sequence`, in order, each with its sequence number."""
        query = (
            select(events.c.sequence, events.c.payload)
            .where(events.c.channel == self.channel, events.c.sequence > sequence)
            .order_by(events.c.sequence)
            .limit(limit)
        )
        rows = connection.execute(query.where(events.c.type.in_(types)) if types else query)
        return [(sequence, self._decoder.decode(payload)) for sequence, payload in rows]

    def get_published_sequence(self, connection: Connection) -> int:
        return counters.read(connection, f"published:{self.channel}")

    def read_unpublished(self, connection: Connection) -> list[E]:
        published = self.get_published_sequence(connection)
        return [event for _, event in self.read_after(connection, published)]

    def prune(self, connection: Connection, cutoff: float) -> None:
        """Delete the published events that precede the first event at or after `cutoff`."""
        in_channel = events.c.channel == self.channel
        recent = select(events.c.sequence).where(in_channel, events.c.time >= cutoff)
        first = connection.scalar(recent.order_by(events.c.sequence).limit(1))
        end = self.get_published_sequence(connection) + 1
        connection.execute(
            delete(events).where(in_channel, events.c.sequence < min(first or end, end))
        )

    def mark_published(self, connection: Connection, sequence: int) -> None:
        name = f"published:{self.channel}"
        counters.write(connection, name, max(sequence, counters.read(connection, name)))


def _get_subject(event: TopicEvent | StoryEvent | EntityEvent) -> str | None:
    if isinstance(event, EntityEvent):
        return event.article or event.entity
    return getattr(event, "story", None) or event.topic


ENTITY_EVENTS = Outbox("entities", EntityEvent)
TOPIC_EVENTS = Outbox("topics", TopicEvent)
STORY_EVENTS = Outbox("stories", StoryEvent)
