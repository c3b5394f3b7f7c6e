"""Removing deleted articles' headlines and URLs from names, events and decisions."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, select, update

from newsprism.clustering.engine import MIN_NAMING_SIZE
from newsprism.clustering.member import Member
from newsprism.clustering.records import R, Record, StoryRecord, TopicRecord
from newsprism.core.arrays import dequantize_all
from newsprism.storage.clusters import STORIES, TOPICS, ClusterTables
from newsprism.storage.schema import decisions, events
from newsprism.storage.statements import AnyRow, delete_in, select_in
from newsprism.text.casing import normalize_all_caps
from newsprism.text.representatives import ENGLISH, select_typical_headline

FORGOTTEN = "(forgotten)"
ANONYMOUS_REPORT = {"id": "", "title": FORGOTTEN, "source": None, "url": None}

QUOTED = re.compile("“(.*?)”(?= |,|$)")


def scrub_clusters(
    connection: Connection,
    topics: list[TopicRecord],
    stories: list[StoryRecord],
    headlines: set[str],
    article_ids: Collection[str] = (),
) -> None:
    """Recount and rename `topics` and `stories`, and delete the empty ones.

    Any name that a story has had, and the first name of a topic, may be the headline of an earlier
    revision of a deleted article. So those names are added to `headlines`.
    """
    topic_aliases, story_aliases = (
        _read_aliases(connection, TOPICS, topics),
        _read_aliases(connection, STORIES, stories),
    )
    clusters: dict[str, Record] = {**topic_aliases, **story_aliases}
    rows = select_in(connection, select(events), events.c.subject, clusters)
    stored_events = [(row, msgspec.json.decode(row.payload)) for row in rows]
    headlines |= {
        event["name"]
        for row, event in stored_events
        if row.subject in story_aliases or row.type == "created"
    } - {story.name for story in stories if story.renamed}
    _rename_clusters(connection, TOPICS, topics, headlines)
    _rename_clusters(connection, STORIES, stories, headlines)
    _rewrite_events(connection, stored_events, clusters, article_ids)
    _store_clusters(connection, TOPICS, topic_aliases)
    _store_clusters(connection, STORIES, story_aliases)
    _rewrite_decisions(connection, headlines)


def _read_aliases(
    connection: Connection, tables: ClusterTables[R], records: list[R]
) -> dict[str, R]:
    """Return `records` by their own ids, and by the ids of all clusters merged into them."""
    table, by_id = tables.clusters, {record.id: record for record in records}
    frontier = list(by_id)
    while frontier:
        query = select(table.c.id, table.c.merged_into)
        merged = select_in(connection, query, table.c.merged_into, frontier)
        by_id |= {id: by_id[target] for id, target in merged}
        frontier = [id for id, _ in merged]
    return by_id


def _rename_clusters(
    connection: Connection, tables: ClusterTables[R], records: list[R], headlines: set[str]
) -> None:
    """Name by a remaining headline each cluster whose name may come from a deleted article."""
    sizes = tables.count_members(connection, (record.id for record in records))
    for record in records:
        record.size = sizes.get(record.id, 0)
    for record, sample in zip(records, tables.read_samples(connection, records), strict=True):
        is_small = record.size < MIN_NAMING_SIZE and not _has_manual_name(record)
        if (is_small or record.name in headlines) and record.name not in collect_headlines(sample):
            record.name = select_cluster_name(sample, ENGLISH) if sample else FORGOTTEN
            if isinstance(record, StoryRecord):
                record.renamed = False


def select_cluster_name(sample: list[Member], language: str) -> str:
    """Return the most typical headline in the non-empty `sample`, preferably in `language`."""
    vectors = dequantize_all([member.vector for member in sample], len(sample[0].vector))
    return select_typical_headline(sample, vectors, language)


def collect_headlines(members: Iterable[Member]) -> set[str]:
    """Return the headlines of `members`, also in the casing that names have."""
    headlines = {text for member in members for text in (member.headline, member.english) if text}
    return headlines | set(map(normalize_all_caps, headlines))


def _store_clusters(
    connection: Connection, tables: ClusterTables[R], aliases: dict[str, R]
) -> None:
    table = tables.clusters
    kept = {id: record for id, record in aliases.items() if record.size or _is_curated(record)}
    tables.write(connection, ((record, None) for id, record in kept.items() if id == record.id))
    if names := [
        {"target": id, "name": record.name} for id, record in kept.items() if id != record.id
    ]:
        connection.execute(update(table).where(table.c.id == bindparam("target")), names)
    delete_in(connection, table, "id", aliases.keys() - kept.keys())
    delete_in(connection, events, "subject", aliases.keys() - kept.keys())


def _is_curated(record: Record) -> bool:
    return isinstance(record, TopicRecord) and record.curated


def _has_manual_name(record: Record) -> bool:
    return record.renamed if isinstance(record, StoryRecord) else _is_curated(record)


def _rewrite_events(
    connection: Connection,
    stored_events: list[tuple[AnyRow, Any]],
    clusters: dict[str, Record],
    article_ids: Collection[str],
) -> None:
    """Give the events their clusters' current names, and remove deleted articles from evidence."""
    changes = []
    for row, event in stored_events:
        event["name"] = name = clusters[row.subject].name
        for article in event.get("articles", ()):
            article["topics"][0]["name"] = name
        report = (event.get("evidence") or {}).get("first_report")
        if report and report["id"] in article_ids:
            report |= ANONYMOUS_REPORT
        if ids := event.get("reattribution"):
            ids |= {role: "" for role in ("original", "former") if ids[role] in article_ids}
        if (payload := msgspec.json.encode(event).decode()) != row.payload:
            changes.append(
                {"row_channel": row.channel, "row_sequence": row.sequence, "payload": payload}
            )
    if changes:
        is_event = (events.c.channel == bindparam("row_channel")) & (
            events.c.sequence == bindparam("row_sequence")
        )
        connection.execute(update(events).where(is_event), changes)


def _rewrite_decisions(connection: Connection, headlines: set[str]) -> None:
    """Replace `headlines` in the decisions whose topics were named by one."""
    for number, description in connection.execute(
        select(*decisions.c["number", "description"])
    ).all():
        if quoted := headlines.intersection(_list_quotations(description)):
            is_decision = decisions.c.number == number
            before = connection.scalar(select(decisions.c.before).where(is_decision))
            for headline in quoted:
                description = description.replace(f"“{headline}”", f"“{FORGOTTEN}”")
                as_json = msgspec.json.encode(headline).decode()
                before = before and before.replace(as_json, f'"{FORGOTTEN}"')
            connection.execute(
                update(decisions).where(is_decision).values(description=description, before=before)
            )


def _list_quotations(text: str) -> list[str]:
    """Return the text between each pair of quotation marks, since a headline may contain some."""
    starts = [match.end() for match in re.finditer("“", text)]
    ends = [match.start() for match in re.finditer("”", text)]
    return [text[start:end] for start in starts for end in ends if start < end]
