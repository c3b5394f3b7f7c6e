"""The topic labels of stored articles, and the rows of known topics."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, exists, select, update

from newsprism.clustering.records import TopicRecord
from newsprism.core.events import Article, Classified, TopicLabel, compute_digest
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY, Status
from newsprism.storage import properties
from newsprism.storage.clusters import TOPICS
from newsprism.storage.schema import article_texts, article_topics, articles, topic_members, topics
from newsprism.storage.statements import AnyRow, delete_in, insert_rows, select_in


class Labels(NamedTuple):
    status: Status
    topics: list[TopicLabel]


def read_discovered_labels(connection: Connection, keys: Iterable[str]) -> dict[str, Labels]:
    """Return the labels that follow from membership in a discovered topic, by key."""
    query = select(
        topic_members.c.key, topic_members.c.score, topics.c.id, topics.c.name, topics.c.promoted_to
    ).join(topics, topics.c.id == topic_members.c.cluster)
    return {
        key: Labels("known" if known_id else "new", [TopicLabel(known_id or id, name, score)])
        for key, score, id, name, known_id in select_in(
            connection, query, topic_members.c.key, keys
        )
    }


def read_known_topic_scores(connection: Connection, id: str, after: int) -> Iterable[AnyRow]:
    """Return the key, revision and score of each article labelled with the known topic `id`.

    Only articles with a sequence number above `after` are included.
    """
    return connection.execute(
        select(*article_texts.c["key", "revision"], article_topics.c.score)
        .join(article_topics, article_topics.c.number == article_texts.c.number)
        .join(articles, articles.c.number == article_texts.c.number)
        .where(article_topics.c.topic == id, ~article_texts.c.discovered)
        .where(articles.c.sequence > after)
        .order_by(articles.c.number)
    )


def apply_decisions(connection: Connection, items: Sequence[Classified]) -> list[Classified]:
    """Return `items` with curated names and promotions applied to their topics."""
    ids = {label.id for item in items for label in item.topics}
    query = select(topics.c.id, topics.c.name, topics.c.promoted_to).where(topics.c.curated)
    curated = {row.id: row for row in select_in(connection, query, topics.c.id, ids)}
    known = TOPICS.get(connection, {row.promoted_to for row in curated.values() if row.promoted_to})

    def apply_to_item(item: Classified) -> Classified:
        if not any(label.id in curated for label in item.topics):
            return item
        best = item.topics[0]
        if best.id in curated and (promoted := known.get(curated[best.id].promoted_to)):
            verdict = replace(item.verdict, novelty=min(item.verdict.novelty, MAX_KNOWN_NOVELTY))
            labels = [TopicLabel(promoted.id, promoted.name, best.score)]
            return replace(item, status="known", verdict=verdict, topics=labels)
        labels = [replace(label, name=curated.get(label.id, label).name) for label in item.topics]
        return replace(item, topics=labels)

    return list(map(apply_to_item, items))


def check_settled(connection: Connection, incoming: Sequence[Article]) -> list[bool]:
    """Return, for each article, whether the tracker has stored this revision or a later one."""
    query = select(*article_texts.c["key", "revision", "received_at"])
    keys = (article.key for article in incoming)
    stored = {row.key: row for row in select_in(connection, query, article_texts.c.key, keys)}
    settled = []
    for article in incoming:
        row = stored.get(article.key)
        is_edit = not row or article.replaces(row.revision, row.received_at)
        if is_edit:
            stored.pop(article.key, None)
        settled.append(not is_edit)
    return settled


def sync_discovered_labels(connection: Connection, keys: Iterable[str]) -> None:
    """Update the labels of the stored articles in `keys` from their topic memberships."""
    query = select(article_texts.c.key, article_texts.c.number).where(article_texts.c.discovered)
    numbers = dict(map(tuple, select_in(connection, query, article_texts.c.key, keys)))
    labels = read_discovered_labels(connection, numbers)
    set_labels(connection, {numbers[key]: current for key, current in labels.items()})


def set_labels(connection: Connection, by_number: Mapping[int, Labels]) -> None:
    if not by_number:
        return
    connection.execute(
        update(articles).where(articles.c.number == bindparam("target")),
        [
            {"target": number, "status": labels.status, "topic": labels.topics[0].id}
            for number, labels in by_number.items()
        ],
    )
    query = select(articles.c.number, articles.c.time)
    rows = select_in(connection, query, articles.c.number, by_number)
    delete_in(connection, article_topics, "number", by_number)
    insert_topics(connection, [(number, time, by_number[number].topics) for number, time in rows])


def insert_topics(
    connection: Connection, labelled: Iterable[tuple[int, int, Sequence[TopicLabel]]]
) -> None:
    """Insert `article_topics` rows, given each article's number, time and labels."""
    rows = [
        {"number": number, "rank": rank, "topic": label.id, "score": label.score, "time": time}
        for number, time, labels in labelled
        for rank, label in enumerate(labels)
    ]
    insert_rows(connection, article_topics, rows)


def register_known_topics(
    connection: Connection, names: Mapping[str, str], received_at: float = math.inf
) -> None:
    """Store the model's topic `names`, by id, except for curated topics.

    `received_at` is that of the oldest article with these labels. A topic that was deleted after
    that time is stored as retired, because the model no longer has it.
    """
    stored = TOPICS.get(connection, names)
    records = []
    for id, name in names.items():
        if id not in stored:
            deleted_at = properties.read(connection, _get_tombstone_name(id), float) or -math.inf
            is_retired = received_at < deleted_at
            records.append(TopicRecord(id=id, name=name, status="known", retired=is_retired))
        elif not (stored[id].curated or stored[id].name == name):
            records.append(replace(stored[id], name=name))
    TOPICS.write(connection, ((record, None) for record in records))


def delete_known_topic(connection: Connection, id: str) -> None:
    """Delete a known topic unless it has articles, and leave a tombstone for those in flight."""
    if connection.scalar(select(exists().where(article_topics.c.topic == id))):
        return
    delete_in(connection, topics, "id", [id])
    properties.write(connection, _get_tombstone_name(id), time.time())


def _get_tombstone_name(topic_id: str) -> str:
    """Hash `topic_id`, which may be the headline of an article that is forgotten later."""
    return f"deleted_topic:{compute_digest(topic_id)}"
