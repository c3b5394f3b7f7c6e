"""An in-memory overlay on the stored entities, which records its changes and their events."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal

from newsprism.core.events import EntityEvent, EntityType, compute_digest, timestamp_to_datetime
from newsprism.linking.countries import get_country_name
from newsprism.linking.naming import select_display_spelling, select_entity_type
from newsprism.linking.records import Entity, Spelling

# A loader returns the entities that have one of these ids or own a spelling with one, and the
# targets of those that are merged.
LoadEntities = Callable[[Collection[str]], list[Entity]]


class Registry:
    """The entities that one transaction reads and changes."""

    def __init__(
        self,
        load: LoadEntities,
        sequence: int,
        name_language: str,
        by: Literal["system", "person"] = "system",
    ) -> None:
        self.sequence = sequence  # counts created entities and events
        self.time = 0.0  # the timestamp of new events
        self.events: list[EntityEvent] = []
        self.modified_entities: dict[str, Entity] = {}
        self.modified_spellings: dict[str, Spelling] = {}
        self.created_spelling_ids: set[str] = set()
        self.name_language = name_language
        self._load, self._by = load, by
        self._entities: dict[str, Entity] = {}
        self._spellings: dict[str, Spelling] = {}
        self._fetched_ids: set[str] = set()

    def prefetch(self, ids: Iterable[str]) -> None:
        """Load the entities and spellings with `ids` at once."""
        known = self._fetched_ids, self._spellings
        if missing := {id for id in ids if not any(id in keys for keys in known)}:
            self._add_loaded(missing)

    def find_spelling(self, id: str) -> Spelling | None:
        self.prefetch([id])
        return self._spellings.get(id)

    def find_entity(self, id: str, follow_merges: bool = True) -> Entity | None:
        if id not in self._entities and id not in self._fetched_ids:
            self._add_loaded({id})
        entity = self._entities.get(id)
        if entity and entity.merged_into and follow_merges:
            return self.find_entity(entity.merged_into)
        return entity

    def get_owner(self, spelling_id: str) -> Entity:
        """Return the entity of an existing spelling."""
        self.prefetch([spelling_id])
        return self._entities[self._spellings[spelling_id].entity]

    def count_spelling(
        self, id: str, text: str, type: EntityType, language: str | None, entity_id: str
    ) -> None:
        """Count one more article with the spelling `id`. If it is new, `entity_id` owns it."""
        spelling = self.find_spelling(id) or self._create_spelling(id, text, type, entity_id)
        spelling.article_count += 1
        spelling.person_count += type == "person"
        spelling.languages[language or ""] = spelling.languages.get(language or "", 0) + 1
        if not spelling.text_votes:
            spelling.text = text
        spelling.text_votes += 1 if spelling.text == text else -1
        self.modified_spellings[id] = spelling

    def create_entity(self, id: str, name: str, type: EntityType) -> Entity:
        self.sequence += 1
        entity = Entity(id=id, name=name, type=type, founded=self.sequence)
        self._entities[id] = self.modified_entities[id] = entity
        return entity

    def move_spellings(self, spellings: Iterable[Spelling], target: Entity) -> None:
        for spelling in list(spellings):
            self._entities[spelling.entity].spellings.remove(spelling)
            target.spellings.append(spelling)
            spelling.entity = target.id
            self.modified_spellings[spelling.id] = spelling

    def merge_entities(self, source: Entity, target: Entity) -> None:
        self.move_spellings(source.spellings, target)
        source.merged_into = target.id
        target.curated |= source.curated
        self.modified_entities |= {source.id: source, target.id: target}
        self.update_name(target, emit=False)
        self.emit_event("merged", target, entity=source.id, into=target.id)

    def update_name(self, entity: Entity, emit: bool = True) -> None:
        """Derive the type of `entity` from its spellings, and its name unless a person chose it."""
        previous = entity.name, entity.type
        entity.type = select_entity_type(entity)
        if not entity.renamed:
            spelling = select_display_spelling(entity, self.name_language)
            entity.name = get_country_name(entity.id, self.name_language) or spelling.text
            if not spelling.displayed:
                spelling.displayed = True
                self.modified_spellings[spelling.id] = spelling
        if (entity.name, entity.type) != previous:
            self.modified_entities[entity.id] = entity
            if emit:
                self.emit_event("renamed", entity)

    def emit_event(self, type: Any, subject: Entity | None = None, **fields: Any) -> None:
        """Append an event with the name and type of `subject`."""
        self.sequence += 1
        if subject:
            fields = {"entity": subject.id, "name": subject.name, **fields}
            fields["entity_type"] = subject.type
        id = compute_digest(type, self.sequence, self.time, fields)
        time = timestamp_to_datetime(self.time)
        self.events.append(EntityEvent(id=id, type=type, time=time, by=self._by, **fields))

    def _create_spelling(self, id: str, text: str, type: EntityType, entity_id: str) -> Spelling:
        # An entity outlives the spelling that founded it, if that one's articles are deleted.
        owner = self.find_entity(entity_id)
        name = get_country_name(entity_id, self.name_language) or text
        entity = owner or self.create_entity(entity_id, name, type)
        spelling = Spelling(id=id, entity=entity.id, text=text, displayed=owner is None)
        self._spellings[id] = spelling
        self.created_spelling_ids.add(id)
        entity.spellings.append(spelling)
        return spelling

    def _add_loaded(self, ids: set[str]) -> None:
        self._fetched_ids |= ids
        for entity in self._load(ids):
            if entity.id not in self._entities:
                self._entities[entity.id] = entity
                self._spellings |= {spelling.id: spelling for spelling in entity.spellings}
