"""The entities of an article, and the events that change them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from newsprism.core.events.base import SCHEMA_VERSION, Event
from newsprism.core.events.mentions import EntityType, Tone

OVERRIDE_SCORE = 1.0  # Only a tone that a person has set has this score.
MAX_MODEL_SCORE = 0.99


class EntityLabel(Struct, frozen=True):
    """A person, an organisation or a location that an article names."""

    id: str
    name: str
    type: EntityType
    spellings: Annotated[list[str], Meta(description="As this article writes it")]
    tone: Annotated[
        Tone | None, Meta(description="Null for a location; the score is 1 if a person set it")
    ]


class EntityEvent(Event, frozen=True, kw_only=True):
    """A change to an entity, or to an article's entities. Apply in order; drop repeats by `id`."""

    schema_version: int = SCHEMA_VERSION
    id: str
    type: Literal["renamed", "merged", "split", "restored", "relabeled"]
    time: datetime
    by: Literal["system", "person"] = "system"
    entity: Annotated[
        str | None, Meta(description="The entity that changed; in a split, the new one")
    ] = None
    name: Annotated[
        str | None, Meta(description="Its name after the change; when merged, the target's")
    ] = None
    entity_type: Annotated[EntityType | None, Meta(description="Its type, as for `name`")] = None
    into: Annotated[str | None, Meta(description="merged: the target entity")] = None
    parent: Annotated[str | None, Meta(description="split: the source entity")] = None
    article: Annotated[str | None, Meta(description="relabeled: the article's key")] = None
    revision: Annotated[str | None, Meta(description="relabeled: the article's revision")] = None
    entities: Annotated[list[EntityLabel], Meta(description="relabeled: all its entities")] = []

    @property
    def routing_key(self) -> str:
        return "entities"


def get_tone_precedence(tone: Tone | None) -> tuple[bool, bool, float, str]:
    """Return a sort key: an override outranks a polar verdict, which outranks a neutral one."""
    if tone is None:
        return False, False, 0.0, ""
    return tone.score == OVERRIDE_SCORE, tone.label != "neutral", tone.score, tone.label


def combine_entity_labels(labels: Iterable[EntityLabel]) -> list[EntityLabel]:
    """Return one label for each id in `labels`, in order of first occurrence.

    The operation is associative, so a merge of entities gives the same result from their labels
    as from their mentions.
    """
    combined: dict[str, EntityLabel] = {}
    for label in labels:
        if earlier := combined.get(label.id):
            spellings = sorted({*earlier.spellings, *label.spellings})
            tone = max(earlier.tone, label.tone, key=get_tone_precedence)
            label = replace(label, spellings=spellings, tone=tone)
        combined[label.id] = label
    return list(combined.values())
