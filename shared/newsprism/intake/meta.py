"""Conversion of a record's unrecognised fields to serialisable values."""

import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any

import msgspec

from newsprism.errors import BadRecord
from newsprism.text.cleaning import replace_surrogates

MAX_META_DEPTH = 32
MAX_META_BYTES = 256 * 1024  # As JSON. An article must fit in a Kafka record of 1 MB.


def build_meta(fields: dict[str, Any]) -> dict[str, Any]:
    """Return `fields` with values that both JSON and MessagePack can represent.

    A nested `meta` field is merged into the top level, so that newsprism can read its own output.
    It stays nested if one of its keys collides with a top-level key.
    """
    if not fields:
        return {}
    nested_meta = fields.get("meta")
    if isinstance(nested_meta, Mapping):
        siblings = {name: value for name, value in fields.items() if name != "meta"}
        if siblings.keys().isdisjoint(nested_meta):
            fields = {**siblings, **nested_meta}
    meta: dict[str, Any] = _make_serializable(fields, MAX_META_DEPTH)
    if len(msgspec.json.encode(meta)) > MAX_META_BYTES:
        raise BadRecord(f"the extra fields take more than {MAX_META_BYTES // 1024} KB")
    return meta


def _make_serializable(value: Any, remaining_depth: int) -> Any:
    match value:
        case str():
            return replace_surrogates(str(value))
        case None | bool():
            return value
        case int():
            return int(value) if -(2**63) <= value < 2**63 else _format_integer(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case list() | tuple() if remaining_depth:
            return [_make_serializable(item, remaining_depth - 1) for item in value]
        case dict() | Mapping() if remaining_depth:
            return {
                replace_surrogates(str(key)): _make_serializable(item, remaining_depth - 1)
                for key, item in value.items()
            }
        case list() | tuple() | Mapping():
            raise BadRecord(f"the extra fields are nested more than {MAX_META_DEPTH} deep")
        case date() | time():
            return value.isoformat()
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers come through the Python API.
        return _make_serializable(value.tolist(), remaining_depth)
    return replace_surrogates(str(value))


def _format_integer(number: int) -> str:
    try:
        return str(number)
    except ValueError:
        raise BadRecord("an integer has too many digits") from None
