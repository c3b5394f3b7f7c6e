"""Announcing changes to the entities of stored articles."""

import time
from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Connection, select

from newsprism.storage.entities.mentions import read_entity_labels
from newsprism.storage.entities.registry import open_registry, save_registry
from newsprism.storage.schema import article_texts
from newsprism.storage.statements import batched, select_in

_REVISIONS = select(*article_texts.c["number", "key", "revision"]).order_by(article_texts.c.number)


def emit_relabeled_events(
    connection: Connection, numbers: Iterable[int], by: Literal["system", "person"]
) -> None:
    """Append an event with the current entities of each article in `numbers`."""
    for batch in batched(numbers):
        registry, labels = open_registry(connection, by=by), read_entity_labels(connection, batch)
        registry.time = time.time()
        for number, key, revision in select_in(
            connection, _REVISIONS, article_texts.c.number, batch
        ):
            entities = labels.get(number, [])
            registry.emit_event("relabeled", article=key, revision=revision, entities=entities)
        save_registry(connection, registry)
