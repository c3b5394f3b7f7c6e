"""Deleting the mentions of articles, and the names that only they contained."""

import time
from collections.abc import Collection

import msgspec
from sqlalchemy import Connection, delete, exists, func, select, update

from newsprism.linking.records import Entity, Spelling
from newsprism.storage.curation.history import ENTITY_ACTIONS
from newsprism.storage.entities.mentions import (
    list_article_numbers,
    read_mentions,
    refresh_article_entities,
)
from newsprism.storage.entities.registry import open_registry, save_registry
from newsprism.storage.entities.relabeling import emit_relabeled_events
from newsprism.storage.entities.window import invalidate_window
from newsprism.storage.maintenance.scrubbing import FORGOTTEN, QUOTED
from newsprism.storage.outbox import ENTITY_EVENTS
from newsprism.storage.schema import article_texts, decisions, events
from newsprism.storage.schema.entities import (
    article_entities,
    entities,
    mentions,
    spelling_words,
    spellings,
)
from newsprism.storage.statements import batched, delete_in, select_in

_IS_ABOUT_ENTITIES = decisions.c.action.in_([*ENTITY_ACTIONS, "undo"])


def delete_mentions(
    connection: Connection, numbers: Collection[int], keys: Collection[str]
) -> None:
    """Delete the entity data of the articles with `numbers` and `keys`."""
    groups = read_mentions(connection, numbers).values()
    spelling_ids = {mention.spelling for group in groups for mention in group}
    for table in (mentions, article_entities):
        delete_in(connection, table, "number", numbers)
    _delete_events(connection, keys)
    delete_unused_spellings(connection, spelling_ids, time.time())


def delete_unused_spellings(connection: Connection, ids: Collection[str], now: float) -> None:
    """Delete the spellings in `ids` that no article has, and then the entities without any."""
    query = select(spellings.c.id).where(~exists().where(mentions.c.spelling == spellings.c.id))
    unused_ids = {id for (id,) in select_in(connection, query, spellings.c.id, ids)}
    if not unused_ids:
        return
    _reset_referents(connection, unused_ids)
    registry = open_registry(connection)
    registry.time = now
    registry.prefetch(unused_ids)
    owners = {(entity := registry.get_owner(id)).id: entity for id in sorted(unused_ids)}
    delete_in(connection, spellings, "id", unused_ids)
    delete_in(connection, spelling_words, "spelling", unused_ids)
    deleted_names, empty_ids = set[str](), []
    for entity in owners.values():
        unused = [spelling for spelling in entity.spellings if spelling.id in unused_ids]
        entity.spellings = [item for item in entity.spellings if item.id not in unused_ids]
        deleted_names.update(spelling.text for spelling in unused)
        if not entity.spellings:
            deleted_names.add(entity.name)
            empty_ids.append(entity.id)
        elif displayed := [spelling for spelling in unused if spelling.displayed]:
            registry.update_name(entity)
            _replace_names(connection, entity, displayed)
    empty_ids += _list_redirects(connection, empty_ids)
    delete_in(connection, entities, "id", empty_ids)
    _delete_events(connection, empty_ids)
    _scrub_decisions(connection, deleted_names)
    save_registry(connection, registry)


def _reset_referents(connection: Connection, unused_ids: set[str]) -> None:
    """Unlink each surname from a full name in `unused_ids`, which another article supplied."""
    for ids in batched(unused_ids):
        statement = update(mentions).where(mentions.c.referent.in_(ids)).values(referent=None)
        numbers = set(connection.scalars(statement.returning(mentions.c.number)))
        if numbers:
            refresh_article_entities(connection, numbers)
            _clear_first_labels(connection, numbers)
            emit_relabeled_events(connection, numbers, "system")
            invalidate_window(connection)


def _replace_names(connection: Connection, entity: Entity, deleted: list[Spelling]) -> None:
    """Replace the `deleted` display names of `entity` in its rows, events and first labels."""
    ids = [entity.id, *_list_redirects(connection, [entity.id])]
    connection.execute(update(entities).where(entities.c.id.in_(ids)).values(name=entity.name))
    for spelling in deleted:
        old, new = (
            f'"name":{msgspec.json.encode(name).decode()}' for name in (spelling.text, entity.name)
        )
        has_name = events.c.payload.contains(old, autoescape=True)
        statement = update(events).where(events.c.channel == ENTITY_EVENTS.channel, has_name)
        connection.execute(statement.values(payload=func.replace(events.c.payload, old, new)))
    _clear_first_labels(connection, list_article_numbers(connection, [entity.id]))


def _scrub_decisions(connection: Connection, names: set[str]) -> None:
    """Replace `names` in the descriptions of decisions about entities, and of their undos."""
    query = select(decisions.c.number, decisions.c.description)
    for number, description in connection.execute(query.where(_IS_ABOUT_ENTITIES)).all():
        scrubbed = QUOTED.sub(
            lambda match: f"“{FORGOTTEN}”" if match[1] in names else match[0], description
        )
        if scrubbed != description:
            connection.execute(
                update(decisions).where(decisions.c.number == number).values(description=scrubbed)
            )


def _clear_first_labels(connection: Connection, numbers: Collection[int]) -> None:
    for batch in batched(numbers):
        has_labels = article_texts.c.number.in_(batch), article_texts.c.first_labels.is_not(None)
        connection.execute(update(article_texts).where(*has_labels).values(first_labels=None))


def _list_redirects(connection: Connection, ids: list[str]) -> list[str]:
    """Return the ids of all entities that were merged into `ids`, directly or not."""
    rows = select_in(connection, select(entities.c.id), entities.c.merged_into, ids)
    direct = [row.id for row in rows]
    return direct and direct + _list_redirects(connection, direct)


def _delete_events(connection: Connection, subjects: Collection[str]) -> None:
    # SQLite would otherwise prefer the primary key, and scan the channel.
    in_channel = events.c.channel.concat("") == ENTITY_EVENTS.channel
    for batch in batched(subjects):
        connection.execute(delete(events).where(events.c.subject.in_(batch), in_channel))
