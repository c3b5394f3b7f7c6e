"""Entities, their spellings and their mentions, as they are stored."""

from collections.abc import Callable, Iterable

from msgspec import Struct, field

from newsprism.core.events import EntityLabel, EntityType, Tone, ToneLabel, compute_digest
from newsprism.core.events.entities import OVERRIDE_SCORE, combine_entity_labels
from newsprism.text.spelling_keys import normalize_spelling

ID_LENGTH = 16  # hexadecimal digits


class Spelling(Struct, kw_only=True):
    """A normalised name, which belongs to exactly one entity."""

    id: str
    entity: str
    text: str  # the majority form, by the Boyer-Moore vote
    text_votes: int = 0
    article_count: int = 0
    person_count: int = 0  # articles that tag it as a person
    languages: dict[str, int] = field(default_factory=dict)  # article counts
    displayed: bool = False  # It is, or was, an entity's name.


class Entity(Struct, kw_only=True):
    id: str
    name: str
    type: EntityType
    founded: int  # the order of creation
    merged_into: str | None = None  # The target may itself be merged.
    curated: bool = False  # Two curated entities are never merged automatically.
    renamed: bool = False  # A person chose `name`.
    spellings: list[Spelling] = field(default_factory=list)

    @property
    def article_count(self) -> int:
        """The sum over its spellings, which includes deleted articles."""
        return sum(spelling.article_count for spelling in self.spellings)


class LinkedMention(Struct, kw_only=True):
    """All occurrences of one written form in one article."""

    text: str
    spelling: str  # the id of `text`
    referent: str  # the spelling that determines the entity: for a surname, maybe a full name
    start: int | None  # the offset in the passage of the occurrence that gives the tone
    tone: Tone | None
    override: ToneLabel | None = None

    @property
    def effective_tone(self) -> Tone | None:
        return Tone(self.override, OVERRIDE_SCORE) if self.override else self.tone


def compute_spelling_id(text: str, is_location: bool) -> str:
    """Return the id of `text`. People and organisations share ids, as taggers confuse them."""
    return compute_digest(normalize_spelling(text), is_location)[:ID_LENGTH]


def build_entity_labels(
    mentions: Iterable[LinkedMention], get_entity: Callable[[str], Entity]
) -> list[EntityLabel]:
    """Return an article's labels. `get_entity` maps a spelling's id to its entity."""
    pairs = ((mention, get_entity(mention.referent)) for mention in mentions)
    return combine_entity_labels(
        EntityLabel(entity.id, entity.name, entity.type, [mention.text], mention.effective_tone)
        for mention, entity in pairs
    )
