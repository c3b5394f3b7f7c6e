"""The entities that a query names: the fields `entity:` and `tone:`, and linked spellings."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from newsprism.linking.coreference import is_short_name
from newsprism.storage.entities.lookup import EntityLookup
from newsprism.storage.queries.sql import Condition, build_in_condition, disable_index
from newsprism.text.index_terms import fold_word, split_words
from newsprism.text.query.patterns import Pattern, Vocabulary, expand_words
from newsprism.text.query.syntax import Field, Words
from newsprism.text.query.tone import parse_tone
from newsprism.text.spelling_keys import normalize_spelling, split_name_words

ENTITY_FIELDS = ("entity", "tone")
MAX_LINKED_SPELLINGS = 20  # per name


class EntityResolver(EntityLookup):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._target_ids: dict[Words | Field, list[str]] = {}

    def is_name(self, target: Words | Field) -> bool:
        """Return whether `target` is a name. Words in lower case must be a whole spelling."""
        if isinstance(target, Field) or not (target.text.islower() or target.text.isdigit()):
            return True
        return bool(self.find_entities(target.text))

    def resolve_targets(self, targets: Iterable[Words | Field]) -> list[str] | None:
        """Return the ids of the entities that `targets` name, or None if none is a name."""
        names = list(filter(self.is_name, targets))
        for name in set(names) - self._target_ids.keys():
            self._target_ids[name] = self._resolve_name(name)
        ids = dict.fromkeys(id for name in names for id in self._target_ids[name])
        return list(ids) if names else None

    def resolve_field(self, field: Field) -> tuple[list[str] | None, list[str] | None]:
        """Return the entity ids and the tones that `field` allows. None allows any."""
        if field.name == "entity":
            return self.resolve_targets([field]), None
        return self.resolve_targets(field.targets), [*map(parse_tone, field.values)]

    def build_conditions(
        self, field: Field, table: Any, use_index: bool = False
    ) -> list[Condition]:
        """Return the conditions of `field` on `table`, an alias of `article_entities`."""
        entity = table.c.entity if use_index else disable_index(self._connection, table.c.entity)
        pairs = zip((entity, table.c.tone), self.resolve_field(field), strict=True)
        return [
            build_in_condition(self._connection, column, values)
            for column, values in pairs
            if values is not None
        ]

    def list_linked_spellings(self, words: Words, excluded: frozenset[str]) -> list[str]:
        """Return the other spellings of the entity that `words` name, commonest first.

        Omit those that contain `words`, and those that too much other text would match: a single
        character, and a part of the name.
        """
        excluded |= words.excluded
        matches = self.find_entities(words.text) if words.match == "forms" else []
        spellings = (
            sorted(matches[0].spellings, key=lambda item: (-item.article_count, item.id))
            if matches
            else []
        )
        own_words, key = set(split_name_words(words.text)), normalize_spelling(words.text)
        texts = [
            text
            for text in (spelling.text for spelling in spellings)
            if len(normalize_spelling(text)) > 1 and normalize_spelling(text) != key
            if not (own_words <= set(split_name_words(text)) or is_short_name(text, words.text))
            if (folded := " ".join(map(fold_word, split_words(text)))) and folded not in excluded
        ]
        return texts[:MAX_LINKED_SPELLINGS]

    def expand_words(
        self, words: Words, excluded: frozenset[str], vocabulary: Vocabulary
    ) -> Pattern:
        """Return the pattern of `words`, which also matches the spellings linked to them."""
        pattern = expand_words(words, excluded, vocabulary)
        for text in self.list_linked_spellings(words, excluded):
            pattern.phrases.extend(expand_words(Words(text, "exact"), excluded, vocabulary).phrases)
        return pattern

    def _resolve_name(self, name: Words | Field) -> list[str]:
        """Return the entities with the spelling `name` and, for words, those that contain it."""
        if isinstance(name, Field):
            return [entity.id for value in name.values for entity in self.find_entities(value)]
        ids = [entity.id for entity in self.find_entities(name.text)]
        return ids + self.find_ids_by_words(name.text)
