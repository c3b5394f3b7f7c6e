"""Resolution of user-supplied ids and names to entities."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, partial

from sqlalchemy import Connection, func, select, text

from newsprism.errors import InvalidInput, NotFound
from newsprism.linking.records import Entity, compute_spelling_id
from newsprism.linking.registry import Registry
from newsprism.storage.entities.registry import load_entities
from newsprism.storage.queries.sql import sanitize_text
from newsprism.storage.schema.entities import entities, spelling_words, spellings
from newsprism.text.spelling_keys import MAX_SPELLING_LENGTH, normalize_spelling, split_name_words

MAX_PARTIAL_MATCHES = 1000  # spellings


class EntityNotFoundError(NotFound):
    def __init__(self, reference: str) -> None:
        name = sanitize_text(reference)[:MAX_SPELLING_LENGTH]
        super().__init__(f"no entity has the id or name {name}")
        self.reference = reference


class EntityLookup:
    """Finds the entities of one snapshot, and caches them."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._registry = Registry(partial(load_entities, connection), 0, "")

    def prefetch(self, references: Iterable[str]) -> None:
        self._registry.prefetch(id for reference in references for id in _list_ids(reference))

    def find_entities(self, reference: str) -> list[Entity]:
        """Return the entities with the id, former id, spelling or name `reference`.

        One spelling can be both a location and a person or an organisation. The commonest is first.
        """
        registry, (id, *spelling_ids) = self._registry, _list_ids(reference)
        self.prefetch([reference])
        ids = [id, *self._renamed_ids.get(normalize_spelling(reference), ())]
        ids += (
            spelling.entity for spelling in map(registry.find_spelling, spelling_ids) if spelling
        )
        matches = {entity.id: entity for entity in map(registry.find_entity, ids) if entity}
        return sorted(matches.values(), key=lambda entity: (-entity.article_count, entity.id))

    def resolve_entity(self, reference: str) -> Entity:
        """Return the commonest entity that `reference` denotes, or raise `EntityNotFoundError`."""
        if not reference.strip():
            raise InvalidInput("an entity's id or name is required")
        if not (matches := self.find_entities(reference)):
            raise EntityNotFoundError(reference)
        return matches[0]

    def find_ids_by_words(self, name: str) -> list[str]:
        """Return the ids of the entities with a spelling that has all the words of `name`."""
        words = set(split_name_words(sanitize_text(name)))
        matches = (
            select(spelling_words.c.spelling)
            .where(spelling_words.c.word.in_(words))
            .group_by(spelling_words.c.spelling)
            .having(func.count() == len(words))
        )
        query = select(spellings.c.entity).where(spellings.c.id.in_(matches))
        query = query.order_by(spellings.c.article_count.desc(), spellings.c.id)
        return list(dict.fromkeys(self._connection.scalars(query.limit(MAX_PARTIAL_MATCHES))))

    @cached_property
    def _renamed_ids(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        query = select(entities.c.id, entities.c.name).where(text("renamed"))
        for id, name in self._connection.execute(query):
            by_name[normalize_spelling(name)].append(id)
        return by_name


def _list_ids(reference: str) -> list[str]:
    """Return `reference` as an entity's id, and then as the ids of a spelling."""
    reference = sanitize_text(reference).strip()
    return [reference, *(compute_spelling_id(reference, flag) for flag in (False, True))]
