"""Storing labelled articles, and reading them back with their current labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, select, update

from newsprism.clustering.records import StoryRecord
from newsprism.core.events import (
    Article,
    EntityLabel,
    EntityType,
    Labeled,
    SectionLabel,
    StoryLabel,
    Tone,
    ToneLabel,
    TopicLabel,
    Translation,
)
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY, Status
from newsprism.core.events.text_extent import classify_text_extent
from newsprism.storage import counters, fulltext
from newsprism.storage.entities.mentions import read_entity_labels
from newsprism.storage.labels import (
    Labels,
    insert_topics,
    read_discovered_labels,
    register_known_topics,
)
from newsprism.storage.schema import (
    article_texts,
    article_topics,
    articles,
    fingerprints,
    stories,
    topics,
)
from newsprism.storage.statements import AnyRow, delete_in, select_in, upsert_rows

COUNTER = "articles"

_TEXT_COLUMNS = (
    column
    for column in article_texts.c
    if column.name not in ("number", "body", "passage", "teaser")
)
_LABELED = (
    select(articles, *_TEXT_COLUMNS, stories.c.name.label("story_name"), stories.c.source_count)
    .join(article_texts, article_texts.c.number == articles.c.number)
    .join(stories, stories.c.id == articles.c.story)
)
_ORIGINALS = (
    select(fingerprints.c.fingerprint, article_texts.c.key)
    .join(articles, articles.c.number == fingerprints.c.number)
    .join(article_texts, article_texts.c.number == fingerprints.c.number)
    .where(articles.c.duplicate_of.is_(None))
)
_SOURCE_AND_URL = (
    select(articles.c.source, article_texts.c.url)
    .join_from(articles, article_texts, article_texts.c.number == articles.c.number)
    .where(article_texts.c.key == bindparam("key"))
)
_TOPICS = (
    select(article_topics.c.number, topics.c.id, topics.c.name, article_topics.c.score)
    .join(topics, topics.c.id == article_topics.c.topic)
    .order_by(article_topics.c.number, article_topics.c.rank)
)


class NewArticle(msgspec.Struct, kw_only=True):
    """An article, or an edit of one, as the tracker stores it."""

    labeled: Labeled  # the tracker's output
    story: str  # This field and `duplicate_of` are as of the end of the batch.
    duplicate_of: str | None
    body: str
    passage: str
    received_at: float
    time: int
    dated: bool
    publisher: str
    novelty: float
    discovered: bool
    fingerprints: Sequence[int] = ()
    corrected: bool = False
    complete: bool = True
    from_feed: bool = False
    teaser: str | None = None
    duplicate_of_key: str | None = None


class FirstLabels(msgspec.Struct, array_like=True):
    """The parts of an article's first output that may change later."""

    status: Status
    novelty: float
    topics: list[tuple[str, str, float]]
    story: tuple[str, str, int, float | None]
    duplicate_of: str | None
    duplicate_of_key: str | None = None
    entities: list[tuple[str, str, EntityType, list[str], tuple[ToneLabel, float] | None]] = []


def count_articles(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(articles)) or 0


def get_article_numbers(connection: Connection, keys: Iterable[str]) -> dict[str, int]:
    query = select(article_texts.c.key, article_texts.c.number)
    return dict(map(tuple, select_in(connection, query, article_texts.c.key, keys)))


def find_article_keys(connection: Connection, key_or_id: str, limit: int) -> list[str]:
    is_match = (article_texts.c.key == key_or_id) | (article_texts.c.id == key_or_id)
    return list(connection.scalars(select(article_texts.c.key).where(is_match).limit(limit)))


def write_articles(connection: Connection, new_articles: Sequence[NewArticle]) -> None:
    """Store articles with distinct keys. An edit keeps the number of the text that it replaces."""
    if not new_articles:
        return
    keys = [article.labeled.key for article in new_articles]
    replaced = get_article_numbers(connection, keys)
    fulltext.remove(connection, replaced.values())
    delete_in(connection, article_topics, "number", replaced.values())
    known_labels = (
        label
        for article in new_articles
        if not article.discovered
        for label in article.labeled.topics
    )
    received_at = min(article.received_at for article in new_articles)
    register_known_topics(connection, {label.id: label.name for label in known_labels}, received_at)
    # The clusterer may have moved an article since it labelled it.
    current = read_discovered_labels(
        connection, (article.labeled.key for article in new_articles if article.discovered)
    )

    sequences = counters.allocate(connection, COUNTER, len(new_articles))
    numbered = [
        (replaced.get(key, sequence), article)
        for key, sequence, article in zip(keys, sequences, new_articles, strict=True)
    ]
    labels = {
        number: current.get(article.labeled.key)
        or Labels(article.labeled.status, article.labeled.topics)
        for number, article in numbered
    }
    rows = [
        _build_article_row(number, sequence, article, labels[number])
        for sequence, (number, article) in zip(sequences, numbered, strict=True)
    ]
    upsert_rows(connection, articles, rows)
    upsert_rows(connection, article_texts, [_build_text_row(*pair) for pair in numbered])
    insert_topics(
        connection, ((number, article.time, labels[number].topics) for number, article in numbered)
    )
    fingerprint_rows = [
        {"fingerprint": value, "number": number}
        for number, article in numbered
        for value in article.fingerprints
    ]
    upsert_rows(connection, fingerprints, fingerprint_rows)
    fulltext.add(
        connection,
        (
            (number, article.labeled.title, article.body, article.labeled.language)
            for number, article in numbered
        ),
    )


def complete_texts(connection: Connection, repeats: Iterable[Article]) -> None:
    """Fill in the bodies that format 1 truncated, when the same articles are sent again."""
    by_key = {article.key: article for article in repeats}
    query = select(article_texts.c.key, article_texts.c.revision, article_texts.c.number)
    rows = select_in(
        connection, query.where(~article_texts.c.complete), article_texts.c.key, by_key
    )
    texts = [
        (number, article.title, article.body, article.language)
        for key, revision, number in rows
        if (article := by_key[key]).revision == revision
    ]
    if texts:
        connection.execute(
            update(article_texts).where(article_texts.c.number == bindparam("target")),
            [{"target": number, "body": body, "complete": True} for number, _, body, _ in texts],
        )
        connection.execute(
            update(articles).where(articles.c.number == bindparam("target")),
            [
                {"target": number, "text_extent": classify_text_extent(title, body)}
                for number, title, body, _ in texts
            ],
        )
        fulltext.remove(connection, (number for number, *_ in texts))
        fulltext.add(connection, texts)


def merge_stories(connection: Connection, targets: Mapping[str, str]) -> None:
    if targets:
        connection.execute(
            update(articles).where(articles.c.story == bindparam("absorbed")),
            [{"absorbed": absorbed, "story": target} for absorbed, target in targets.items()],
        )


def move_to_stories(connection: Connection, targets: Mapping[str, str]) -> None:
    """Set the story of each stored article whose key is in `targets`."""
    if numbers := get_article_numbers(connection, targets):
        connection.execute(
            update(articles).where(articles.c.number == bindparam("target")),
            [{"target": number, "story": targets[key]} for key, number in numbers.items()],
        )


def update_story_time_ranges(
    connection: Connection, records: Iterable[StoryRecord]
) -> list[StoryRecord]:
    """Recompute `first` and `last` from the stored articles, and return the changed `records`."""
    by_id, changed = {record.id: record for record in records}, []
    story, time = articles.c.story, articles.c.time
    query = select(story, func.min(time), func.max(time)).group_by(story)
    for id, first, last in select_in(connection, query, story, by_id):
        if ((record := by_id[id]).first, record.last) != (first, last):
            record.first, record.last = first, last
            changed.append(record)
    return changed


def find_originals_by_fingerprint(connection: Connection, values: Iterable[int]) -> list[AnyRow]:
    """Return each of `values` with the key of every original that has that fingerprint."""
    return select_in(connection, _ORIGINALS, fingerprints.c.fingerprint, values)


def get_source_and_url(connection: Connection, key: str) -> tuple[str | None, str | None]:
    source, url = connection.execute(_SOURCE_AND_URL, {"key": key}).one()
    return source, url


def read_labeled(
    connection: Connection, numbers: Sequence[int], as_first_given: bool = False
) -> list[Labeled]:
    """Return the stored articles in `numbers`, in that order."""
    labels: dict[int, list[TopicLabel]] = defaultdict(list)
    for number, *label in select_in(connection, _TOPICS, article_topics.c.number, numbers):
        labels[number].append(TopicLabel(*label))
    entities, by_number = read_entity_labels(connection, numbers), {}
    for row in select_in(connection, _LABELED, articles.c.number, numbers):
        article = _decode_labeled(row._asdict(), labels[row.number], entities.get(row.number, []))
        by_number[row.number] = _restore_first_labels(article, row) if as_first_given else article
    return [by_number[number] for number in numbers if number in by_number]


def _build_article_row(
    number: int, sequence: int, new: NewArticle, labels: Labels
) -> dict[str, Any]:
    article = new.labeled
    return {
        "number": number,
        "sequence": sequence,
        "time": new.time,
        "dated": new.dated,
        "status": labels.status,
        "topic": labels.topics[0].id,
        "story": new.story,
        "section": article.section and article.section.id,
        "language": article.language,
        "source": article.source,
        "publisher": new.publisher,
        "country": article.country,
        "duplicate_of": new.duplicate_of,
        "duplicate_of_key": new.duplicate_of_key,
        "text_extent": classify_text_extent(article.title, new.body, new.teaser is not None),
    }


def _build_text_row(number: int, new: NewArticle) -> dict[str, Any]:
    article, astuple = new.labeled, msgspec.structs.astuple
    topics = list(map(astuple, article.topics))
    original = article.duplicate_of, article.duplicate_of_key
    entities = [
        (*astuple(item)[:-1], item.tone and astuple(item.tone)) for item in article.entities
    ]
    first = article.status, article.novelty, topics, astuple(article.story), *original, entities
    return {
        "number": number,
        "key": article.key,
        "id": article.id,
        "revision": article.revision,
        "received_at": new.received_at,
        "published_at": article.published_at and article.published_at.isoformat(),
        "novelty": new.novelty,
        "section_score": article.section and article.section.score,
        "reach": article.story.reach,
        "model": article.model,
        "discovered": new.discovered,
        "corrected": new.corrected,
        "complete": new.complete,
        "from_feed": new.from_feed,
        "teaser": new.teaser,
        "translation_status": article.translation and article.translation.status,
        "english": article.translation and article.translation.english,
        "url": article.url,
        "title": article.title,
        "first_labels": msgspec.msgpack.encode(first),
        "meta": msgspec.json.encode(article.meta).decode() if article.meta else None,
        "passage": None if new.passage == article.title else new.passage,
        "body": new.body,
    }


def _decode_labeled(
    row: dict[str, Any], labels: list[TopicLabel], entities: list[EntityLabel]
) -> Labeled:
    novelty, translated = row["novelty"], row["translation_status"]
    return Labeled(
        id=row["id"],
        title=row["title"],
        url=row["url"],
        source=row["source"],
        language=row["language"],
        published_at=row["published_at"] and datetime.fromisoformat(row["published_at"]),
        status=row["status"],
        novelty=min(novelty, MAX_KNOWN_NOVELTY) if row["status"] == "known" else novelty,
        topics=labels,
        story=StoryLabel(row["story"], row["story_name"], row["source_count"], row["reach"]),
        duplicate_of=row["duplicate_of"],
        duplicate_of_key=row["duplicate_of_key"],
        translation=translated and Translation(translated, row["english"]),
        model=row["model"],
        key=row["key"],
        revision=row["revision"],
        meta=msgspec.json.decode(row["meta"] or "{}"),
        section=row["section"] and SectionLabel.from_id(row["section"], row["section_score"]),
        country=row["country"],
        text_extent=row["text_extent"],
        entities=entities,
    )


def _restore_first_labels(article: Labeled, row: AnyRow) -> Labeled:
    """Return `article` with its first labels, unless `forget` has cleared them."""
    if row.first_labels is None:
        return article
    first = msgspec.msgpack.decode(row.first_labels, type=FirstLabels)
    return replace(
        article,
        status=first.status,
        novelty=first.novelty,
        topics=[TopicLabel(*label) for label in first.topics],
        story=StoryLabel(*first.story),
        duplicate_of=first.duplicate_of,
        duplicate_of_key=first.duplicate_of_key,
        entities=[
            EntityLabel(id, name, type, spellings, tone and Tone(*tone))
            for id, name, type, spellings, tone in first.entities
        ],
    )
