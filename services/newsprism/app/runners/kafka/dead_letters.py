"""Dead letters: rejected records, stored with the reason."""

from datetime import UTC, datetime
from typing import Annotated, Self

from aiokafka import ConsumerRecord
from msgspec import Meta

from newsprism.core.events import Event
from newsprism.core.events.base import SCHEMA_VERSION
from newsprism.core.failures import Failure

DEAD_LETTER_TOPIC = "articles.dead"
MAX_REASON_LENGTH = 1000  # characters
ENVELOPE_BYTES = 8192  # upper bound for all fields except `key` and `value`


class DeadLetter(Event, frozen=True, kw_only=True):
    """A record that a stage refused or failed on. Drop repeats by topic, partition and offset."""

    schema_version: int = SCHEMA_VERSION
    stage: str
    reason: str
    time: Annotated[datetime, Meta(description="When it was rejected")]
    topic: Annotated[str, Meta(description="The Kafka topic that it was read from")]
    partition: int
    offset: int
    timestamp: Annotated[int, Meta(description="The record's own, in milliseconds")]
    key: Annotated[bytes | None, Meta(description="The original key")]
    value: Annotated[bytes | None, Meta(description="The original bytes; null for a tombstone")]
    truncated: Annotated[
        bool, Meta(description="Key or value was truncated; the original is at the offset")
    ] = False

    @property
    def routing_key(self) -> str:
        return self.stage

    @property
    def position(self) -> str:
        """Return the original record's position, as TOPIC/PARTITION@OFFSET."""
        return f"{self.topic}/{self.partition}@{self.offset}"

    @classmethod
    def from_failure(cls, failure: Failure[ConsumerRecord], stage: str, max_bytes: int) -> Self:
        """Return the dead letter of `failure`, truncated to encode to at most `max_bytes`."""
        record = failure.record
        capacity = max(0, max_bytes - ENVELOPE_BYTES) * 3 // 4  # Base64 expands 3 bytes to 4.
        key = record.key and record.key[:capacity]
        value = record.value and record.value[: capacity - len(key or b"")]
        return cls(
            stage=stage,
            reason=failure.reason[:MAX_REASON_LENGTH].encode(errors="replace").decode(),
            time=datetime.now(UTC),
            topic=record.topic,
            partition=record.partition,
            offset=record.offset,
            timestamp=record.timestamp,
            key=key,
            value=value,
            truncated=(key, value) != (record.key, record.value),
        )
