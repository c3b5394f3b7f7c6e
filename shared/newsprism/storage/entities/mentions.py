"""The mentions of stored articles, and the entity labels that follow from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, select

from newsprism.core.events import EntityLabel, Tone
from newsprism.linking.records import Entity, LinkedMention, build_entity_labels
from newsprism.storage.schema import articles
from newsprism.storage.schema.entities import article_entities, entities, mentions, spellings
from newsprism.storage.statements import batched, delete_in, insert_rows, select_in

_MENTIONS = select(mentions).order_by(mentions.c.number, mentions.c.position)
_OWNERS = select(spellings.c.id, *entities.c["id", "name", "type"]).join(
    entities, entities.c.id == spellings.c.entity
)


def read_mentions(connection: Connection, numbers: Iterable[int]) -> dict[int, list[LinkedMention]]:
    """Return the mentions of those articles in `numbers` that have any."""
    by_number = defaultdict(list)
    for row in select_in(connection, _MENTIONS, mentions.c.number, numbers):
        number, _, text, spelling, referent, start, tone, score, override = row
        mention = LinkedMention(
            text=text,
            spelling=spelling,
            referent=referent or spelling,
            start=start,
            tone=tone and Tone(tone, score),
            override=override,
        )
        by_number[number].append(mention)
    return dict(by_number)


def read_entity_labels(
    connection: Connection, numbers: Iterable[int]
) -> dict[int, list[EntityLabel]]:
    """Return the current labels of those articles in `numbers` that have any."""
    return _build_labels(connection, read_mentions(connection, numbers))


def write_mentions(
    connection: Connection, by_number: Mapping[int, Sequence[LinkedMention]]
) -> None:
    """Replace the mentions of stored articles. Their spellings must be stored."""
    delete_in(connection, mentions, "number", by_number)
    rows = [
        {
            "number": number,
            "position": position,
            "text": mention.text,
            "spelling": mention.spelling,
            "referent": None if mention.referent == mention.spelling else mention.referent,
            "start": mention.start,
            "tone": mention.tone and mention.tone.label,
            "score": mention.tone and mention.tone.score,
            "override": mention.override,
        }
        for number, article_mentions in by_number.items()
        for position, mention in enumerate(article_mentions)
    ]
    insert_rows(connection, mentions, rows)
    _write_article_entities(connection, _build_labels(connection, by_number))


def refresh_article_entities(connection: Connection, numbers: Iterable[int]) -> None:
    """Derive `article_entities` again, after spellings have changed their entity."""
    for batch in batched(numbers):
        _write_article_entities(connection, read_entity_labels(connection, batch))


def list_article_numbers(connection: Connection, entity_ids: Collection[str]) -> list[int]:
    query = select(article_entities.c.number)
    rows = select_in(connection, query, article_entities.c.entity, entity_ids)
    return sorted({number for (number,) in rows})


def read_owners(
    connection: Connection, groups: Iterable[Sequence[LinkedMention]]
) -> dict[str, Entity]:
    """Return the id, name and type of each mention's entity, by the mention's referent."""
    referents = {mention.referent for group in groups for mention in group}
    return {
        spelling_id: Entity(id=id, name=name, type=type, founded=0)
        for spelling_id, id, name, type in select_in(connection, _OWNERS, spellings.c.id, referents)
    }


def _build_labels(
    connection: Connection, by_number: Mapping[int, Sequence[LinkedMention]]
) -> dict[int, list[EntityLabel]]:
    owners = read_owners(connection, by_number.values())
    return {
        number: build_entity_labels(group, owners.__getitem__)
        for number, group in by_number.items()
    }


def _write_article_entities(
    connection: Connection, labels: Mapping[int, Sequence[EntityLabel]]
) -> None:
    delete_in(connection, article_entities, "number", labels)
    query = select(articles.c.number, articles.c.time)
    rows = [
        {
            "number": number,
            "entity": label.id,
            "time": time,
            "tone": label.tone and label.tone.label,
            "score": label.tone and label.tone.score,
        }
        for number, time in select_in(connection, query, articles.c.number, labels)
        for label in labels[number]
    ]
    insert_rows(connection, article_entities, rows)
