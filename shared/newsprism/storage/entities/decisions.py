"""The writes of a person's decision about entities, and their reversal."""

import time
from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from newsprism.core.events import ToneLabel
from newsprism.errors import Conflict
from newsprism.linking.coreference import is_short_name
from newsprism.linking.linker import get_merge_precedence
from newsprism.linking.records import Entity, Spelling
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.curation.history import EntityUndoRecord
from newsprism.storage.entities.mentions import list_article_numbers, read_mentions, write_mentions
from newsprism.storage.entities.registry import open_registry, save_registry
from newsprism.storage.entities.relabeling import emit_relabeled_events
from newsprism.storage.entities.window import invalidate_window
from newsprism.storage.statements import batched


class EntityEditor:
    """Applies one decision in a write transaction, and records the values that it replaces."""

    def __init__(self, connection: Connection) -> None:
        self.undo_record = EntityUndoRecord()
        self._connection = connection
        self._registry = open_registry(connection, by="person")
        self._registry.time = time.time()

    def get_entity(self, id: str) -> Entity:
        if not (entity := self._registry.find_entity(id)):
            raise Conflict(f"the entity {id} has been deleted with its articles")
        return entity

    def rename_entity(self, entity: Entity, name: str) -> None:
        self._record(entity)
        entity.name, entity.renamed = name, True
        self._registry.emit_event("renamed", entity)
        self._save()

    def merge_entities(self, source: Entity, into: Entity) -> Entity:
        """Merge two entities, and return the one that keeps its id."""
        self._record(source, into)
        target, absorbed = sorted((source, into), key=get_merge_precedence)
        if named := next((entity for entity in (into, source) if entity.renamed), None):
            target.name, target.renamed = named.name, True
        self.undo_record.absorbed = absorbed.id
        self.undo_record.spellings = [spelling.id for spelling in absorbed.spellings]
        self._registry.merge_entities(absorbed, target)
        self._save()
        return target

    def split_entity(self, parent: Entity, spellings: list[Spelling], id: str) -> Entity:
        """Move `spellings` to a new entity with `id`, which never rejoins `parent` by itself."""
        self._record(parent)
        entity = self._registry.create_entity(id, spellings[0].text, parent.type)
        entity.curated = parent.curated = True
        self.undo_record.split = id, parent.id
        self._move_spellings(spellings, parent, entity, "split", parent=parent.id)
        return entity

    def set_overrides(self, key: str, overrides: Mapping[str, ToneLabel | None]) -> None:
        """Set the tone overrides of the article `key`, by spelling id."""
        self.undo_record.article = key
        for number in get_article_numbers(self._connection, [key]).values():
            mentions = read_mentions(self._connection, [number]).get(number, [])
            for mention in mentions:
                if mention.spelling in overrides:
                    self.undo_record.overrides[mention.spelling] = mention.override
                    mention.override = overrides[mention.spelling]
            write_mentions(self._connection, {number: mentions})
            emit_relabeled_events(self._connection, [number], "person")

    def undo(self, record: EntityUndoRecord) -> None:
        if record.article:
            return self.set_overrides(record.article, record.overrides)
        registry = self._registry
        if record.split:
            entity, parent = map(self.get_entity, record.split)
            if entity is not parent:
                target, absorbed = sorted((entity, parent), key=get_merge_precedence)
                registry.merge_entities(absorbed, target)
        for id, (name, curated) in record.entities.items():
            if restored := registry.find_entity(id, follow_merges=id != record.absorbed):
                restored.curated, restored.renamed = curated, name is not None
                restored.name = name or restored.name
                registry.modified_entities[restored.id] = restored
                if restored.spellings:
                    registry.update_name(restored, emit=False)
                    registry.emit_event("renamed", restored)
        if record.absorbed:
            return self._restore_absorbed(record.absorbed, record.spellings)
        self._save()

    def _restore_absorbed(self, id: str, spelling_ids: Collection[str]) -> None:
        target, absorbed = self.get_entity(id), self._registry.find_entity(id, follow_merges=False)
        spellings = [spelling for spelling in target.spellings if spelling.id in spelling_ids]
        if not (absorbed and 0 < len(spellings) < len(target.spellings)):
            raise Conflict("all articles of one of the merged entities have been deleted")
        absorbed.merged_into = None
        self._move_spellings(spellings, target, absorbed, "restored")

    def _move_spellings(
        self, spellings: list[Spelling], source: Entity, target: Entity, event: str, **fields: str
    ) -> None:
        self._registry.move_spellings(spellings, target)
        self._registry.update_name(source)
        self._registry.update_name(target, emit=False)
        self._registry.emit_event(event, target, **fields)
        self._save()
        moved_ids = {spelling.id for spelling in spellings}
        texts = {item.id: item.text for item in (*source.spellings, *target.spellings)}
        for numbers in batched(list_article_numbers(self._connection, [source.id])):
            changed = {}
            for number, mentions in read_mentions(self._connection, numbers).items():
                for mention in mentions:
                    ids = mention.spelling, mention.referent
                    if not moved_ids.isdisjoint(ids):
                        changed[number] = mentions
                    # A bracketed name is what may have linked the two parts.
                    is_across = all(id in texts for id in ids) and len(moved_ids & {*ids}) == 1
                    if is_across and not is_short_name(mention.text, texts[mention.referent]):
                        mention.referent = mention.spelling
            write_mentions(self._connection, changed)
            emit_relabeled_events(self._connection, changed, "person")

    def _record(self, *entities: Entity) -> None:
        for entity in entities:
            name = entity.name if entity.renamed else None
            self.undo_record.entities[entity.id] = name, entity.curated
            self._registry.modified_entities[entity.id] = entity

    def _save(self) -> None:
        save_registry(self._connection, self._registry)
        invalidate_window(self._connection)
