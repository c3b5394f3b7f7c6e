"""Reading format 1, which kept every record as a point in one of two Qdrant collections.

A point has tags, among them its `kind`, a JSON `data` field and perhaps a vector. The points come
from a state directory, a Qdrant server or a backup, and are written to an empty database.
"""

import bisect
import sqlite3
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection

from newsprism.clustering.member import Member
from newsprism.clustering.records import Source, StoryRecord, TopicRecord
from newsprism.core.arrays import pack_vector
from newsprism.core.events import (
    Article,
    Classified,
    Embedding,
    Labeled,
    StoryEvent,
    TopicEvent,
    TopicLabel,
    Verdict,
)
from newsprism.errors import NewsprismError, NoState
from newsprism.settings import StorageSettings
from newsprism.storage import counters, properties
from newsprism.storage.articles import NewArticle, write_articles
from newsprism.storage.clusters import STORIES, TOPICS, Membership
from newsprism.storage.curation.history import Decision, add_decision
from newsprism.storage.header import Header, write_header
from newsprism.storage.labels import register_known_topics
from newsprism.storage.maintenance.scrubbing import ANONYMOUS_REPORT, FORGOTTEN
from newsprism.storage.outbox import STORY_EVENTS, TOPIC_EVENTS, Outbox
from newsprism.storage.statements import batched
from newsprism.storage.vectors import store_vectors

STORES = CLUSTERER, TRACKER = "clusterer", "tracker"
BATCH_SIZE = 512  # points
MAX_BODY_LENGTH = 500  # Format 1 kept this many characters of a body.
ACTIONS = {"renamed": "rename", "merged": "merge", "muted": "mute", "unmuted": "unmute"}

# An `Annotate` adds what format 1 lacks. It returns each article with its section and country,
# its story member and its fingerprints.
Annotate = Callable[
    [Header, Sequence[Classified]], Sequence[tuple[Classified, Member, Sequence[int]]]
]


class StoredPoint(msgspec.Struct):
    id: str
    tags: dict[str, Any]
    data: str = ""
    vector: bytes | None = None

    @property
    def fields(self) -> Any:
        return msgspec.json.decode(self.data)


Points = Iterable[tuple[str, StoredPoint]]  # pairs of a store name and a point


def is_in_directory(directory: Path) -> bool:
    return all((directory / store / "qdrant").is_dir() for store in STORES)


def read_directory_points(directory: Path) -> Points:
    import qdrant_edge as edge

    for store in STORES:
        with closing(edge.EdgeShard.load(str(directory / store / "qdrant"))) as shard:
            yield from _scroll_points(
                store,
                lambda start: shard.scroll(edge.ScrollRequest(start, BATCH_SIZE, None, True, True)),
            )


def read_server_points(settings: StorageSettings) -> Points:
    from newsprism.storage.qdrant_server import create_client, translate_errors

    client = create_client(settings.qdrant_url or "", settings.qdrant_api_key)
    with closing(client), translate_errors():
        for store in STORES:
            name = f"{settings.collection_prefix}-{store}"
            if not client.collection_exists(name):
                raise NoState(f"the Qdrant server has no collection {name}")
            yield from _scroll_points(
                store,
                lambda start, name=name: client.scroll(  # type: ignore[misc]
                    name, limit=BATCH_SIZE, offset=start, with_vectors=True
                ),
            )


def is_on_server(settings: StorageSettings) -> bool:
    from newsprism.storage.qdrant_server import create_client, translate_errors

    client = create_client(settings.qdrant_url or "", settings.qdrant_api_key)
    with closing(client), translate_errors():
        return client.collection_exists(f"{settings.collection_prefix}-{TRACKER}")


def read_backup_points(backup: zipfile.ZipFile) -> Points:
    for store in STORES:
        yield (
            store,
            StoredPoint("", {"kind": "header"}, backup.read(f"{store}/header.json").decode()),
        )
        with backup.open(f"{store}/points.jsonl") as lines:
            yield from ((store, msgspec.json.decode(line, type=StoredPoint)) for line in lines)


def _scroll_points(store: str, read_page: Callable[[Any], tuple[Sequence[Any], Any]]) -> Points:
    offset = None
    while True:
        records, offset = read_page(offset)
        for record in records:
            tags, vector = dict(record.payload), (record.vector or {}).get("text")
            data = tags.pop("data")
            yield (
                store,
                StoredPoint(
                    UUID(str(record.id)).hex, tags, data, vector and pack_vector(np.array(vector))
                ),
            )
        if offset is None:
            return


class SortedPoints:
    """Points by kind and in the order in which they were written, in a temporary database."""

    def __init__(self, points: Points) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE points (store, kind, written, point)")
        rows = (
            (store, point.tags["kind"], point.tags.get("written", 0), msgspec.msgpack.encode(point))
            for store, point in points
        )
        self._database.executemany("INSERT INTO points VALUES (?, ?, ?, ?)", rows)
        self._database.execute("CREATE INDEX in_order ON points (store, kind, written)")

    def read_points(self, store: str, kind: str) -> Iterator[StoredPoint]:
        query = "SELECT point FROM points WHERE store = ? AND kind = ? ORDER BY written"
        rows = self._database.execute(query, (store, kind))
        return (msgspec.msgpack.decode(point, type=StoredPoint) for (point,) in rows)

    def read_write_times(self, store: str, kind: str) -> list[float]:
        return [point.tags["written"] for point in self.read_points(store, kind)]

    def close(self) -> None:
        self._database.close()


def convert_points(connection: Connection, source: Points, annotate: Annotate) -> None:
    from newsprism.storage.alerts.migration import import_format_1

    with closing(SortedPoints(source)) as points:
        if (header := _read_header(points)) is None:
            return
        write_header(connection, header)
        topics, stories = _read_topics(points), _read_stories(points)
        promoted = {topic.promoted_to: topic.name for topic in topics.values() if topic.promoted_to}
        register_known_topics(connection, promoted)
        _convert_topics(connection, points, topics, header)
        _convert_articles(connection, points, topics, stories, header, annotate)
        _convert_events(
            connection, points.read_points(CLUSTERER, "event"), TOPIC_EVENTS, TopicEvent
        )
        _convert_events(connection, points.read_points(TRACKER, "event"), STORY_EVENTS, StoryEvent)
        _convert_decisions(connection, points)
        for store, tables, records in ((CLUSTERER, TOPICS, topics), (TRACKER, STORIES, stories)):
            positions = [point.fields for point in points.read_points(store, "place")]
            sequences = [record.sequence for record in records.values()]
            counters.write(connection, tables.name, max([0, *positions, *sequences]))
        _convert_tracker_values(connection, points)
        article_times, event_times = (
            points.read_write_times(TRACKER, "member"),
            points.read_write_times(TRACKER, "event"),
        )
        import_format_1(
            connection,
            (point.data.encode() for point in points.read_points(TRACKER, "watch")),
            (point.data.encode() for point in points.read_points(TRACKER, "cursor")),
            lambda written, sequence: bisect.bisect_right(article_times, written),
            lambda written: bisect.bisect_right(event_times, written),
        )


def _read_header(points: SortedPoints) -> Header | None:
    headers = [point.fields for store in STORES for point in points.read_points(store, "header")]
    if any(fields["format"] != 1 for fields in headers):
        raise NewsprismError("the state's header has an unsupported format number")
    if not all(fields.get("whole", True) for fields in headers):
        raise NewsprismError("a restore did not finish: run `newsprism restore --replace` again")
    if not headers:
        return None
    fields = headers[-1]
    centre = np.array(fields["centre"], "<f4").tobytes()
    return Header(fields["encoder"], fields["fingerprint"], centre, fields["chance"])


def _read_cluster_fields(points: SortedPoints, store: str) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield the fields of each new record, and the old record. Sizes are counted later."""
    redirects = {
        redirect.tags["id"]: redirect.tags["cluster"]
        for redirect in points.read_points(store, "redirect")
    }
    for point in points.read_points(store, "cluster"):
        old = point.fields
        fields = {name: old[name] for name in ("id", "name", "founder", "founded")}
        fields |= {"first": old.get("first", 0), "last": old.get("last", 0)}
        fields |= {"sequence": max(1, old["founded"]), "named_at_size": old.get("reviewed", 1)}
        into = redirects.get(old["id"])
        yield (
            fields
            | {"status": "merged" if into else old.get("state", "live"), "merged_into": into},
            old,
        )


def _read_topics(points: SortedPoints) -> dict[str, TopicRecord]:
    topics = {new["id"]: TopicRecord(**new) for new, _ in _read_cluster_fields(points, CLUSTERER)}
    for point in points.read_points(CLUSTERER, "decision"):
        topic, decision = topics.get(point.tags["cluster"]), point.fields
        if topic and not topic.merged_into:
            topic.name = decision.get("name") or topic.name
            topic.status, topic.curated, topic.muted = "live", True, decision.get("muted", False)
            topic.promoted_to = topic.name if decision.get("promoted") else None
    return topics


def _read_stories(points: SortedPoints) -> dict[str, StoryRecord]:
    return {
        new["id"]: StoryRecord(
            **new,
            sources=[Source(*source) for source in old.get("sources", [])],
            languages=old.get("languages", []),
            emerged=old.get("emerged"),
            reach=old.get("reach"),
            reach_features=old.get("clues", []),
        )
        for new, old in _read_cluster_fields(points, TRACKER)
    }


def _resolve_record(records: dict[str, Any], id: str) -> Any:
    record = records[id]
    return _resolve_record(records, record.merged_into) if record.merged_into else record


def _count_member(record: TopicRecord | StoryRecord, member: Member) -> None:
    record.first = min(record.first, member.time) if record.size else member.time
    record.last = max(record.last, member.time) if record.size else member.time
    record.size, record.sequence = record.size + 1, max(record.sequence, member.sequence)


def _build_item(
    point: StoredPoint, old: Any, header: Header, labeled: Labeled | None
) -> Classified:
    """Rebuild the stored part of an article. `labeled` is None for the clusterer's points."""
    member, revision = old["member"], old["revision"]
    passage = revision["passage"]
    article = Article(
        id=member["id"],
        key=point.id,
        revision=revision["id"],
        received_at=revision["received_at"],
        title=labeled.title if labeled else member["headline"],
        body=old["excerpt"] if labeled else passage.removeprefix(member["headline"]).strip(),
        url=labeled.url if labeled else None,
        source=point.tags.get("source"),
        language=member["language"],
        published_at=labeled.published_at if labeled else None,
    )
    embedding = Embedding(point.vector or b"", passage, header.fingerprint)
    return Classified(
        article, embedding, Verdict(1.0, ""), "new", [], labeled.translation if labeled else None
    )


def _restore_member_fields(member: Member, old: Any) -> Member:
    fields = old["member"]
    member.sequence, member.time = fields["sequence"], fields["time"]
    member.sketch, member.english = (
        tuple(fields.get("sketch", ())),
        fields.get("english", member.english),
    )
    return member


def _convert_topics(
    connection: Connection, points: SortedPoints, topics: dict[str, TopicRecord], header: Header
) -> None:
    for batch in batched(points.read_points(CLUSTERER, "member"), BATCH_SIZE):
        memberships = []
        for point in batch:
            old, topic = point.fields, _resolve_record(topics, point.tags["cluster"])
            member = _restore_member_fields(
                Member.from_event(_build_item(point, old, header, None)), old
            )
            _count_member(topic, member)
            memberships.append(Membership(topic.id, round(point.tags["score"], 3), member))
        TOPICS.write_memberships(connection, memberships)
        store_vectors(
            connection,
            {membership.member.key: membership.member.vector for membership in memberships},
        )
    TOPICS.write(connection, ((topic, None) for topic in topics.values()))


def _convert_articles(
    connection: Connection,
    points: SortedPoints,
    topics: dict[str, TopicRecord],
    stories: dict[str, StoryRecord],
    header: Header,
    annotate: Annotate,
) -> None:
    for batch in batched(points.read_points(TRACKER, "member"), BATCH_SIZE):
        old_records = [point.fields for point in batch]
        labels = [msgspec.convert(old["labeled"], Labeled) for old in old_records]
        items = [
            _build_item(point, old, header, labeled)
            for point, old, labeled in zip(batch, old_records, labels, strict=True)
        ]
        in_topics = TOPICS.read_memberships(connection, (point.id for point in batch))
        memberships, new_articles = [], []
        for point, old, labeled, (item, member, fingerprints) in zip(
            batch, old_records, labels, annotate(header, items), strict=True
        ):
            story = _resolve_record(stories, point.tags["cluster"])
            _count_member(story, _restore_member_fields(member, old))
            memberships.append(Membership(story.id, 1.0, member))
            labeled = replace(labeled, section=item.verdict.section, country=item.article.country)
            if corrected := "corrected" in point.tags:
                corrections = [TopicLabel(label, label, 1.0) for label in point.tags["topic"]]
                labeled = replace(labeled, status="known", novelty=0.0, topics=corrections)
            topic_membership = in_topics.get(point.id)
            is_promoted = bool(topic_membership and topics[topic_membership.cluster].promoted_to)
            new_articles.append(
                NewArticle(
                    labeled=labeled,
                    story=story.id,
                    duplicate_of=labeled.duplicate_of,
                    body=item.article.body,
                    passage=item.embedding.passage,
                    received_at=item.article.received_at,
                    time=int(point.tags["time"]) if item.article.is_dated else member.time,
                    dated=item.article.is_dated,
                    publisher=member.publisher,
                    novelty=labeled.novelty,
                    discovered=labeled.status == "new" or (is_promoted and not corrected),
                    fingerprints=() if labeled.duplicate_of else fingerprints,
                    corrected=corrected,
                    complete=len(item.article.body) < MAX_BODY_LENGTH,
                )
            )
        STORIES.write_memberships(connection, memberships)
        store_vectors(
            connection,
            {membership.member.key: membership.member.vector for membership in memberships},
        )
        write_articles(connection, new_articles)
    STORIES.write(connection, ((story, None) for story in stories.values()))


def _convert_events(
    connection: Connection, points: Iterable[StoredPoint], outbox: Outbox[Any], type: Any
) -> None:
    """Append the events, and mark those before the first pending one as published."""
    states = Counter[bool]()
    for batch in batched(points, BATCH_SIZE):
        outbox.append(connection, [msgspec.convert(_decode_event(point), type) for point in batch])
        for point in batch:
            states[point.tags["state"] == "published" and not states[False]] += 1
    outbox.mark_published(connection, states[True])


def _decode_event(point: StoredPoint) -> Any:
    """Return the event, without the URL that format 1's `forget` left in its first report."""
    event = point.fields
    report = (event.get("evidence") or {}).get("first_report")
    if report and report["title"] == FORGOTTEN:
        report |= ANONYMOUS_REPORT
    return event


def _convert_decisions(connection: Connection, points: SortedPoints) -> None:
    """Log the decisions, for the history and to deduplicate redelivered Kafka commands."""
    events = (
        msgspec.json.decode(point.data, type=TopicEvent)
        for point in points.read_points(CLUSTERER, "event")
    )
    previous = None
    for event in (event for event in events if event.by == "person"):
        if previous != "merged":  # A merge has a second event, for the name.
            number, action = counters.allocate(connection, "decisions")[0], ACTIONS.get(event.type)
            description = f"{event.type.title()} “{event.name}”"
            fields = action or "promote", event.topic, event.time, description, False, False
            add_decision(connection, Decision(number, *fields, event.id), None)
        previous = event.type


def _convert_tracker_values(connection: Connection, points: SortedPoints) -> None:
    for point in points.read_points(TRACKER, "clock"):
        properties.write(connection, "clock", point.fields)
    for point in points.read_points(TRACKER, "volume"):
        volume = point.fields
        volume["counts"] = {int(hour): count for hour, count in volume["counts"].items()}
        properties.write(connection, f"volume:{point.id}", volume)
    for point in points.read_points(TRACKER, "reach"):
        reach = point.fields
        reach["arrays"] = msgspec.convert(reach["arrays"], list[bytes])
        properties.write(connection, "reach", reach)
