"""JSON Schema and AsyncAPI for the public topics, generated from their event types."""

from datetime import datetime
from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from newsprism.app.runners.kafka.channels import Channels
from newsprism.app.runners.kafka.dead_letters import DeadLetter
from newsprism.core.events import (
    Article,
    EntityEvent,
    Event,
    Labeled,
    StoryEvent,
    TopicCommand,
    TopicEvent,
)
from newsprism.settings.kafka import BrokerSettings

Document = dict[str, Any]


class InputArticle(msgspec.Struct, kw_only=True):
    """An article to label. It needs a title or a body. Other fields come back under `meta`."""

    id: Annotated[str | int | None, Meta(description="By default from the URL or content")] = None
    title: str | None = None
    body: Annotated[str | None, Meta(description="Plain text or HTML")] = None
    url: str | None = None
    source: Annotated[str | None, Meta(description="The publisher")] = None
    language: Annotated[str | None, Meta(description="Such as fr; detected if absent")] = None
    published_at: datetime | None = None


# The AsyncAPI action of each public event type, and a description of its record keys.
PUBLIC_EVENTS: dict[type[Event], tuple[str, str]] = {
    Article: ("receive", "Any key. Revisions of an article keep their order if they share one."),
    Labeled: ("send", "Keyed by `id`. The last record with an article's `key` field stands."),
    TopicEvent: ("send", "One partition, so one order."),
    StoryEvent: ("send", "One partition, so one order."),
    EntityEvent: ("send", "One partition, so one order."),
    TopicCommand: ("receive", "One partition, so one order."),
    DeadLetter: ("send", "Keyed by stage."),
}


def build_schema_documents(channels: Channels) -> dict[str, Document]:
    """Return the AsyncAPI document as `asyncapi`, and a JSON Schema for each public topic."""
    schemas = {
        channels[event_type].topic: _build_json_schema(event_type) for event_type in PUBLIC_EVENTS
    }
    return {"asyncapi": _build_asyncapi(channels), **schemas}


def _build_json_schema(event_type: type[Event]) -> Document:
    (root,), definitions = _build_schemas([event_type], "#/$defs/{name}")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


def _build_asyncapi(channels: Channels) -> Document:
    payloads, definitions = _build_schemas(list(PUBLIC_EVENTS), "#/components/schemas/{name}")
    topics, operations = {}, {}
    for (event_type, (action, keys)), payload in zip(PUBLIC_EVENTS.items(), payloads, strict=True):
        topic, name = channels[event_type].topic, _get_wire_type(event_type).__name__
        topics[topic] = {
            "address": topic,
            "description": keys,
            "messages": {name: {"payload": payload}},
        }
        operations[action + name] = {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "newsprism",
            "version": version("newsprism"),
            "description": "Delivery is at least once. --topic-prefix goes before each address.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": BrokerSettings.kafka, "protocol": "kafka"}},
        "channels": topics,
        "operations": operations,
        "components": {"schemas": definitions},
    }


def _build_schemas(
    event_types: list[type[Event]], reference: str
) -> tuple[tuple[Document, ...], Document]:
    roots, definitions = msgspec.json.schema_components(
        [_get_wire_type(event_type) for event_type in event_types], ref_template=reference
    )
    if Article in event_types:
        definitions[InputArticle.__name__]["anyOf"] = [
            {"required": [name], "properties": {name: {"type": "string", "minLength": 1}}}
            for name in ("title", "body")
        ]
    return roots, definitions


def _get_wire_type(event_type: type[Event]) -> type[msgspec.Struct]:
    """Return the serialised type. An ingested article has no key, revision or `received_at`."""
    return InputArticle if event_type is Article else event_type
