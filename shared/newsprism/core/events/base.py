"""The base event type, and helpers for ids and timestamps."""

from datetime import UTC, datetime
from hashlib import blake2b

import msgspec

SCHEMA_VERSION = 1


class Event(msgspec.Struct, frozen=True):
    """An input or output of a stage. Its type determines its channel."""

    @property
    def routing_key(self) -> str:
        """The partition key. Events of one channel with the same key keep their order."""
        raise NotImplementedError


def timestamp_to_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def compute_digest(*parts: object) -> str:
    """Return a deterministic 32-digit hexadecimal id. Stored ids depend on this exact algorithm."""
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=16).hexdigest()
