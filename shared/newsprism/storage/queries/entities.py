"""Entities ranked by their articles, with the tone towards each."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import func, select

from newsprism.core.events import EntityType
from newsprism.linking.records import Entity
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import build_in_condition, disable_index
from newsprism.storage.queries.tones import ToneCounts, resolve_subject_ids
from newsprism.storage.queries.views import Page, check_range
from newsprism.storage.schema import articles
from newsprism.storage.schema.entities import article_entities, entities

ACTOR_TYPES: tuple[EntityType, ...] = "person", "organization"


class EntityCount(Struct):
    """An entity. Its counts are those of its articles that match the filter."""

    id: str
    name: str
    type: EntityType
    articles: int
    tone: ToneCounts | None  # None for a location


def rank_entities(
    reader: Reader,
    filter: Filter,
    *,
    types: Collection[EntityType] = (),
    excluded_ids: Collection[str] = (),
    skip: int = 0,
    limit: int | None = 20,
) -> Page[EntityCount]:
    """Return the entities of the matching articles, in descending order of article count."""
    check_range(skip, limit)
    connection, labels = reader.connection, article_entities.c
    entity, count = disable_index(connection, labels.entity), func.count().label("articles")
    tone_counts = [
        func.count().filter(labels.tone == tone).label(tone)
        for tone in ToneCounts.__struct_fields__
    ]
    matches = select(articles.c.number).where(reader.build_condition(filter))
    groups = (
        select(entity.label("id"), count, *tone_counts)
        .where(labels.number.in_(matches), ~build_in_condition(connection, entity, excluded_ids))
        .group_by(entity)
        .cte()
        .prefix_with("MATERIALIZED")
    )
    query = select(groups, entities.c.name, entities.c.type).join(
        entities, entities.c.id == groups.c.id
    )
    query = query.where(entities.c.type.in_(types)) if types else query
    rows, total = reader.fetch_page(query, [groups.c.articles.desc(), groups.c.id], skip, limit)
    items = [
        EntityCount(
            row.id,
            row.name,
            row.type,
            row.articles,
            None if row.type == "location" else ToneCounts(row.negative, row.neutral, row.positive),
        )
        for row in rows
    ]
    return reader.create_page(items, total, skip, filter)


def rank_co_mentions(
    reader: Reader, filter: Filter, limit: int, types: Collection[EntityType] = ACTOR_TYPES
) -> list[EntityCount]:
    """Return the commonest entities of the matching articles, except those that `filter` names."""
    subject_ids = resolve_subject_ids(reader, filter) or ()
    return rank_entities(reader, filter, types=types, excluded_ids=subject_ids, limit=limit).items


class SpellingView(Struct):
    text: str
    languages: list[str]  # commonest first
    articles: int  # of all time, including deleted ones


def list_spellings(entity: Entity) -> list[SpellingView]:
    """Return the spellings of `entity`, commonest first."""
    return [
        SpellingView(
            item.text,
            [code for code, _ in Counter(item.languages).most_common() if code],
            item.article_count,
        )
        for item in sorted(entity.spellings, key=lambda item: (-item.article_count, item.text))
    ]
