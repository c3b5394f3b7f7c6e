"""The display name and the type of an entity."""

from newsprism.core.events import EntityType
from newsprism.linking.records import Entity, Spelling
from newsprism.text.representatives import ENGLISH
from newsprism.text.spelling_keys import split_name_words

FULL_NAME_WEIGHT = 20  # Headlines use a surname up to this many times as often as the full name.


def select_entity_type(entity: Entity) -> EntityType:
    """Return the type that most articles give `entity`. A tie keeps the current type."""
    margin = 2 * sum(spelling.person_count for spelling in entity.spellings) - entity.article_count
    if entity.type == "location" or not margin:
        return entity.type
    return "person" if margin > 0 else "organization"


def select_display_spelling(entity: Entity, language: str) -> Spelling:
    """Return the commonest spelling in `language`, else in English, else in any language."""

    def get_rank(spelling: Spelling) -> tuple[object, ...]:
        is_full_name = entity.type == "person" and len(split_name_words(spelling.text)) > 1
        weight = FULL_NAME_WEIGHT if is_full_name else 1
        counts = [weight * spelling.languages.get(code, 0) for code in (language, ENGLISH)]
        is_readable = language == ENGLISH and spelling.text.isascii()
        return (
            *counts,
            is_readable,
            weight * spelling.article_count,
            len(spelling.text),
            spelling.id,
        )

    return max(entity.spellings, key=get_rank)
