"""Loading and storing the entities and spellings of a `Registry`."""

from collections.abc import Collection
from functools import partial
from typing import Literal

import msgspec
from sqlalchemy import Connection, select

from newsprism.linking.records import Entity, Spelling
from newsprism.linking.registry import Registry
from newsprism.storage import counters, properties
from newsprism.storage.entities.mentions import list_article_numbers, refresh_article_entities
from newsprism.storage.outbox import ENTITY_EVENTS
from newsprism.storage.schema.entities import entities, spelling_words, spellings
from newsprism.storage.statements import select_in, upsert_rows
from newsprism.text.representatives import ENGLISH
from newsprism.text.spelling_keys import split_name_words

_SEQUENCE, _VERSION, _LANGUAGE = "entities", "entities:version", "entities:name_language"


def read_entities_version(connection: Connection) -> int:
    """Return a number that every `save_registry` increments."""
    return counters.read(connection, _VERSION)


def open_registry(
    connection: Connection, name_language: str = "", by: Literal["system", "person"] = "system"
) -> Registry:
    """Return a registry that reads from `connection`. `name_language` defaults to the last used."""
    name_language = name_language or properties.read(connection, _LANGUAGE, str) or ENGLISH
    sequence = counters.read(connection, _SEQUENCE)
    return Registry(partial(load_entities, connection), sequence, name_language, by)


def load_entities(connection: Connection, ids: Collection[str]) -> list[Entity]:
    """Return the entities with `ids`, the owners of the spellings with `ids`, and merge targets."""
    owners = select_in(connection, select(spellings.c.entity), spellings.c.id, ids)
    loaded: dict[str, Entity] = {}
    pending = {*ids, *(row.entity for row in owners)}
    while pending:
        rows = select_in(connection, select(entities), entities.c.id, pending)
        loaded |= {row.id: Entity(**row._asdict()) for row in rows}
        pending = {row.merged_into for row in rows if row.merged_into} - loaded.keys()
    for row in select_in(connection, select(spellings), spellings.c.entity, loaded):
        fields = row._asdict() | {"languages": msgspec.json.decode(row.languages)}
        loaded[row.entity].spellings.append(Spelling(**fields))
    return list(loaded.values())


def save_registry(connection: Connection, registry: Registry) -> int:
    """Store the changes and events of `registry`, and return the new version."""
    changed_entities = registry.modified_entities.values()
    changed_spellings = registry.modified_spellings.values()
    columns = entities.c.keys()
    entity_rows = [{name: getattr(entity, name) for name in columns} for entity in changed_entities]
    upsert_rows(connection, entities, entity_rows)
    spelling_rows = [
        msgspec.structs.asdict(spelling)
        | {"languages": msgspec.json.encode(spelling.languages).decode()}
        for spelling in changed_spellings
    ]
    upsert_rows(connection, spellings, spelling_rows)
    word_rows = [
        {"word": word, "spelling": id}
        for id in registry.created_spelling_ids
        for word in set(split_name_words(registry.modified_spellings[id].text))
    ]
    upsert_rows(connection, spelling_words, word_rows)
    merged_ids = [entity.id for entity in changed_entities if entity.merged_into]
    refresh_article_entities(connection, list_article_numbers(connection, merged_ids))
    ENTITY_EVENTS.append(connection, registry.events)
    properties.write(connection, _LANGUAGE, registry.name_language)
    counters.write(connection, _SEQUENCE, registry.sequence)
    return counters.allocate(connection, _VERSION)[0]
