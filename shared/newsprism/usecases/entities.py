"""Use cases that list entities, and count the tone towards them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import cast, get_args

from msgspec import Struct

from newsprism.core.events import EntityType
from newsprism.errors import InvalidInput
from newsprism.storage.queries.articles import get_article, list_articles
from newsprism.storage.queries.entities import (
    ACTOR_TYPES,
    EntityCount,
    SpellingView,
    list_spellings,
    rank_co_mentions,
    rank_entities,
)
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.tones import (
    ToneCounts,
    ToneVerdict,
    count_tones_by_interval,
    read_article_tones,
    read_tone_verdicts,
    resolve_subject_ids,
)
from newsprism.storage.queries.views import Page
from newsprism.usecases.selection import Selection

ENTITY_TYPES: tuple[EntityType, ...] = get_args(EntityType)
CO_MENTION_COUNT = 10


class RatedArticle(Struct):
    key: str
    headline: str
    time: datetime
    source: str | None
    language: str | None
    verdict: ToneVerdict | None  # None for a location


class EntityDetails(Struct):
    entity: EntityCount
    spellings: list[SpellingView]
    co_mentions: list[EntityCount]
    articles: Page[RatedArticle]  # the latest first


def list_entities(
    reader: Reader,
    selection: Selection,
    *,
    types: Sequence[str] = (),
    skip: int = 0,
    limit: int | None = 20,
) -> Page[EntityCount]:
    """Return the entities of the selected articles, with counts and tone, commonest first."""
    filter = selection.resolve(reader)
    return rank_entities(reader, filter, types=_parse_types(types), skip=skip, limit=limit)


def list_co_mentions(
    reader: Reader,
    selection: Selection,
    *,
    types: Sequence[str] = ACTOR_TYPES,
    limit: int = CO_MENTION_COUNT,
) -> list[EntityCount]:
    """Return the entities of the selected articles, except those that `selection` names."""
    return rank_co_mentions(reader, selection.resolve(reader), limit, _parse_types(types))


def show_entity(
    reader: Reader, reference: str, selection: Selection, *, skip: int = 0, limit: int = 20
) -> EntityDetails:
    """Return the entity with the id or spelling `reference`, and a page of its articles."""
    entity = reader.entities.resolve_entity(reference)
    filter = replace(selection.resolve(reader), entities=(entity.id,))
    page = list_articles(reader, filter, skip=skip, limit=limit)
    verdicts = read_tone_verdicts(reader, [view.number for view in page.items], [entity.id])
    items = [
        RatedArticle(
            view.article.key,
            view.headline,
            view.time,
            view.article.source,
            view.language,
            next(iter(verdicts[view.number]), None),
        )
        for view in page.items
    ]
    tones = read_article_tones(reader, filter, [entity.id])
    tone = ToneCounts.from_labels(tone.label for tone in tones.values())
    return EntityDetails(
        EntityCount(
            entity.id,
            entity.name,
            entity.type,
            page.total,
            None if entity.type == "location" else tone,
        ),
        list_spellings(entity),
        rank_entities(
            reader, filter, types=ACTOR_TYPES, excluded_ids=[entity.id], limit=CO_MENTION_COUNT
        ).items,
        reader.create_page(items, page.total, skip, filter),
    )


def count_tones(reader: Reader, selection: Selection) -> ToneCounts:
    """Count the selected articles by their tone towards the names in `selection`."""
    tones = read_article_tones(reader, selection.resolve(reader))
    return ToneCounts.from_labels(tone.label for tone in tones.values())


def count_tones_over_time(
    reader: Reader, selection: Selection, edges: Sequence[float], entity_id: str | None = None
) -> list[ToneCounts]:
    """Return `count_tones`, or the tone towards `entity_id`, between each two times in `edges`."""
    tones = read_article_tones(
        reader, selection.resolve(reader), [entity_id] if entity_id else None
    )
    return count_tones_by_interval(tones.values(), edges)


def explain_article_tones(reader: Reader, key: str) -> list[ToneVerdict]:
    """Return the verdicts of the article `key` on each of its people and organisations."""
    number = get_article(reader, key).number
    return read_tone_verdicts(reader, [number])[number]


def explain_tones(
    reader: Reader, selection: Selection, numbers: Sequence[int]
) -> dict[int, list[ToneVerdict]]:
    """Return the verdicts of the articles with `numbers` on the names in `selection`."""
    return read_tone_verdicts(reader, numbers, resolve_subject_ids(reader, selection.filter))


def _parse_types(types: Sequence[str]) -> list[EntityType]:
    parsed = [type.lower().replace("organisation", "organization") for type in types]
    if invalid := [type for type in parsed if type not in ENTITY_TYPES]:
        raise InvalidInput(f"type must be person, organization or location, not {invalid[0]!r}")
    return cast(list[EntityType], parsed)
