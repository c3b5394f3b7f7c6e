"""Kafka topics, and the encoding of their records."""

import operator
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from newsprism.app.runners.kafka.dead_letters import DEAD_LETTER_TOPIC, DeadLetter
from newsprism.app.runners.topology import CHANNELS, NODES
from newsprism.core.events import Article, EntityEvent, Event, StoryEvent, TopicCommand, TopicEvent
from newsprism.core.events.base import SCHEMA_VERSION
from newsprism.errors import BadRecord, NewsprismError
from newsprism.intake import decode_article, to_record
from newsprism.settings.intake import FieldSettings

PREFIX_PATTERN = r"[A-Za-z0-9._-]{0,200}"
INTERNAL_FORMAT = b"\x01"  # the byte that precedes the MessagePack of an internal record
STEPS_PER_MILLISECOND = 2048  # the resolution of a float64 Unix timestamp until 2106


class OutgoingRecord(NamedTuple):
    """An encoded record to publish."""

    topic: str
    key: bytes
    value: bytes

    @property
    def size(self) -> int:
        return len(self.key) + len(self.value)


@dataclass(frozen=True)
class Channel:
    """A topic and the types of event on it."""

    topic: str
    types: tuple[type[Event], ...]
    ordered: bool  # The topic has one partition, so that all its events keep one order.

    @cached_property
    def is_public(self) -> bool:
        """Whether the topic holds JSON of one type, rather than tagged MessagePack."""
        return self.types[0].__struct_config__.tag is None

    def encode(self, event: Event) -> OutgoingRecord:
        if self.is_public:
            value = msgspec.json.encode(to_record(event) if isinstance(event, Article) else event)
        else:
            value = INTERNAL_FORMAT + msgspec.msgpack.encode(event)
        return OutgoingRecord(self.topic, event.routing_key.encode(), value)

    def decode(self, record: ConsumerRecord, fields: FieldSettings) -> Any:
        """Return the event in `record`, or raise `BadRecord`. The key and headers are ignored."""
        if self.types == (Article,):
            return decode_article(record.value, _get_received_at(record), fields)
        value = record.value or b""
        if not self.is_public and not value.startswith(INTERNAL_FORMAT):
            raise BadRecord("not in the internal format that this version of newsprism writes")
        try:
            event = self._decoder.decode(value if self.is_public else value[1:])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadRecord(f"not a message of {self.topic}: {error}") from None
        if (version := getattr(event, "schema_version", SCHEMA_VERSION)) != SCHEMA_VERSION:
            raise BadRecord(f"schema_version is {version}; expected {SCHEMA_VERSION}")
        return event

    @cached_property
    def _decoder(self) -> msgspec.json.Decoder[Any] | msgspec.msgpack.Decoder[Any]:
        union = reduce(operator.or_, self.types)
        return msgspec.json.Decoder(union) if self.is_public else msgspec.msgpack.Decoder(union)


Channels = Mapping[type[Event], Channel]


def create_channels(prefix: str) -> Channels:
    """Return the channel of each event type, with `prefix` before each topic name."""
    if not re.fullmatch(PREFIX_PATTERN, prefix):
        raise NewsprismError(f"topic-prefix must match {PREFIX_PATTERN}, not {prefix!r}")
    names: dict[type[Event], str] = CHANNELS | {DeadLetter: DEAD_LETTER_TOPIC}
    ordered: set[type[Event]] = {TopicEvent, StoryEvent, EntityEvent, TopicCommand, DeadLetter}
    ordered.update(*(node.takes for node in NODES if node.single_writer))
    channels: dict[type[Event], Channel] = {}
    for name in dict.fromkeys(names.values()):
        types = tuple(event_type for event_type in names if names[event_type] == name)
        channel = Channel(prefix + name, types, not ordered.isdisjoint(types))
        channels |= dict.fromkeys(types, channel)
    return channels


def get_log_fields(record: ConsumerRecord) -> dict[str, object]:
    return {"topic": record.topic, "partition": record.partition, "offset": record.offset}


def _get_received_at(record: ConsumerRecord) -> float:
    """Return the timestamp of `record`, so that a redelivery gets the same `received_at`.

    The latest revision wins by this time, so the offset breaks ties within a millisecond.
    """
    if record.timestamp <= 0:
        return time.time()
    milliseconds = record.timestamp + record.offset % STEPS_PER_MILLISECOND / STEPS_PER_MILLISECOND
    return float(min(milliseconds / 1000, time.time()))
