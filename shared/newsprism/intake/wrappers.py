"""Objects that wrap one record: Kafka Connect messages, change events and search hits."""

from collections.abc import Mapping
from typing import Any

from newsprism.errors import BadRecord
from newsprism.intake.exports import PlaceholderRecordError
from newsprism.intake.fields import has_text_field
from newsprism.intake.json_text import decode_json

# Kafka Connect and kcat use `payload`, Debezium `after`, CloudEvents and Maxwell `data`, Kafka's
# REST proxy `value`, MongoDB's change streams `fullDocument`, and Elasticsearch `_source`.
WRAPPER_KEYS = "payload", "after", "data", "value", "fullDocument", "_source"
MAX_WRAPPER_DEPTH = 4


def unwrap_record(record: Mapping[str, Any], mappings: tuple[str, ...]) -> Mapping[str, Any]:
    """Return the record inside `record`, or `record` itself if it has a title or a body field.

    The wrapper's own fields are dropped: Debezium's `source` describes a database, not a publisher.
    """
    for _ in range(MAX_WRAPPER_DEPTH):
        if record.keys().isdisjoint(WRAPPER_KEYS) or has_text_field(record, mappings):
            break
        if _is_deletion(record):
            raise PlaceholderRecordError("the record is the change event of a deleted row")
        objects = (_decode_object(record.get(key)) for key in WRAPPER_KEYS)
        if not (inner := next(filter(None, objects), None)):
            break
        record = inner
    return record


def _is_deletion(record: Mapping[str, Any]) -> bool:
    is_tombstone = record.keys() == {"schema", "payload"} and record["payload"] is None
    is_maxwell_deletion = "table" in record and record.get("type") == "delete"
    return is_tombstone or is_maxwell_deletion or record.get("op") in ("d", "t")


def _decode_object(value: object) -> dict[str, Any] | None:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = decode_json(value)
        except BadRecord:
            return None
    return value if isinstance(value, dict) else None
