"""Deleting articles, and updating the topics and stories that contained them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

import msgspec
from sqlalchemy import Connection, bindparam, select, update

from newsprism.clustering.member import Member
from newsprism.clustering.records import R, Source, StoryRecord
from newsprism.core.events import compute_digest
from newsprism.errors import Unavailable
from newsprism.storage import fulltext, schema
from newsprism.storage.articles import update_story_time_ranges
from newsprism.storage.cluster_index import to_point_id
from newsprism.storage.clusters import STORIES, TOPICS, ClusterTables
from newsprism.storage.copies import ORIGINAL_KEY
from newsprism.storage.entities.deletion import delete_mentions
from newsprism.storage.header import renew_epoch
from newsprism.storage.maintenance.scrubbing import collect_headlines, scrub_clusters
from newsprism.storage.opening import State
from newsprism.storage.schema import article_texts, articles, fingerprints, topic_members
from newsprism.storage.schema.feeds import pending_pages
from newsprism.storage.schema.reviews import REVIEW_TABLES
from newsprism.storage.schema.watches import watch_history
from newsprism.storage.statements import AnyRow, batched, delete_in, select_in, upsert_rows

ARTICLES_PER_TRANSACTION = 2000

_ARTICLES = select(
    *articles.c["number", "story", "duplicate_of"], *article_texts.c["key", "id", "url"]
).join(article_texts, article_texts.c.number == articles.c.number)


def delete_articles(
    state: State,
    keys: Sequence[str],
    record_headlines: Callable[[Connection, set[str]], None] | None = None,
) -> None:
    """Delete the articles with `keys` in one transaction.

    Within it, `record_headlines` gets the headlines that they may have had in any revision.
    """
    with state.database.write() as connection:
        rows = select_in(connection, _ARTICLES, article_texts.c.key, keys)
        numbers, headlines = [row.number for row in rows], set[str]()
        topics = _find_affected_clusters(connection, TOPICS, keys, headlines)
        stories = _find_affected_clusters(connection, STORIES, keys, headlines)
        _promote_copies(connection, rows)
        fulltext.remove(connection, numbers)
        delete_mentions(connection, numbers, keys)
        for table in (articles, article_texts, schema.article_topics, fingerprints):
            delete_in(connection, table, "number", numbers)
        for table in (watch_history, *REVIEW_TABLES):
            delete_in(connection, table, "number", numbers)
        url_digests = {compute_digest(row.url) for row in rows if row.url}
        delete_in(connection, pending_pages, "url_digest", url_digests)
        for table in (schema.vectors, topic_members, schema.story_members):
            delete_in(connection, table, "key", keys)
        _recount_stories(connection, stories)
        scrub_clusters(connection, topics, stories, headlines, {row.id for row in rows})
        renew_epoch(connection)
        if record_headlines:
            record_headlines(connection, headlines)
    for index, ids in (
        (state.borrow_article_index(), numbers),
        (state.open_cluster_index(TOPICS, borrowed=True), _get_empty_point_ids(topics)),
        (state.open_cluster_index(STORIES, borrowed=True), _get_empty_point_ids(stories)),
    ):
        # A locked or unreachable index is rebuilt once enough of its points are stale.
        with closing(index), suppress(Unavailable):
            index.delete(ids)


def list_untracked_members(connection: Connection) -> list[Member]:
    """Return the articles that the clusterer has stored and the tracker has not."""
    is_tracked = select(article_texts.c.key).where(article_texts.c.key == topic_members.c.key)
    keys = connection.scalars(select(topic_members.c.key).where(~is_tracked.exists())).all()
    return [membership.member for membership in TOPICS.read_memberships(connection, keys).values()]


def resolve_clusters(
    connection: Connection, tables: ClusterTables[R], ids: Iterable[str]
) -> list[R]:
    return list({record.id: record for record in tables.resolve(connection, ids).values()}.values())


def _get_empty_point_ids(records: Iterable[R]) -> list[int]:
    return [to_point_id(record.id) for record in records if not record.size]


def _find_affected_clusters(
    connection: Connection, tables: ClusterTables[R], keys: Sequence[str], headlines: set[str]
) -> list[R]:
    """Return the clusters that contain or were founded by `keys`, and extend `headlines`."""
    memberships = tables.read_memberships(connection, keys).values()
    headlines |= collect_headlines(membership.member for membership in memberships)
    founded = select_in(connection, select(tables.clusters.c.id), tables.clusters.c.founder, keys)
    ids = {membership.cluster for membership in memberships}.union(row.id for row in founded)
    return resolve_clusters(connection, tables, ids | _find_former_clusters(connection, ids, keys))


def _find_former_clusters(connection: Connection, ids: set[str], keys: Sequence[str]) -> set[str]:
    """Return the clusters from which `keys` were moved to `ids`, whose events may quote them."""
    query = select(schema.events.c.payload).where(schema.events.c.type.in_(["split", "moved"]))
    key_set, former_ids, frontier = set(keys), set[str](), ids
    while frontier:
        rows = select_in(connection, query, schema.events.c.subject, frontier)
        moves = (msgspec.json.decode(payload) for (payload,) in rows)
        parents = {move["parent"] for move in moves if not key_set.isdisjoint(move["moved"])}
        frontier = parents - former_ids - ids
        former_ids |= frontier
    return former_ids


def _promote_copies(connection: Connection, deleted: list[AnyRow]) -> None:
    """Replace each deleted original by its earliest copy, which inherits its fingerprints."""
    originals = {row.key: row.number for row in deleted}
    deleted_numbers = set(originals.values())
    copies = _ARTICLES.add_columns(ORIGINAL_KEY.label("original_key"))
    copies = copies.where(articles.c.duplicate_of.is_not(None)).order_by(
        articles.c.time, articles.c.number
    )
    replacement_originals: dict[int, AnyRow] = {}
    changes = []
    for row in select_in(connection, copies, articles.c.story, {row.story for row in deleted}):
        if (original := originals.get(row.original_key)) and row.number not in deleted_numbers:
            replacement = replacement_originals.setdefault(original, row)
            id, key = (None, None) if replacement is row else (replacement.id, replacement.key)
            changes.append({"target": row.number, "duplicate_of": id, "duplicate_of_key": key})
    if changes:
        connection.execute(
            update(articles).where(articles.c.number == bindparam("target")), changes
        )
        inherited = [
            {"fingerprint": row.fingerprint, "number": replacement_originals[row.number].number}
            for row in select_in(
                connection, select(fingerprints), fingerprints.c.number, replacement_originals
            )
        ]
        upsert_rows(connection, fingerprints, inherited)


def _recount_stories(connection: Connection, stories: list[StoryRecord]) -> None:
    """Recompute each story's time range, languages and sources from its remaining articles."""
    columns = articles.c["story", "time", "language", "publisher", "source", "duplicate_of"]
    remaining = defaultdict(list)
    for row in select_in(
        connection, select(*columns), articles.c.story, (story.id for story in stories)
    ):
        remaining[row.story].append(row)
    update_story_time_ranges(connection, stories)
    for story in stories:
        if rows := remaining[story.id]:
            languages = {row.language for row in rows}
            story.languages = [language for language in story.languages if language in languages]
            story.sources = _recount_sources(
                story, [row for row in rows if row.duplicate_of is None]
            )
    for ids in batched(remaining):  # Their first labels may quote a deleted headline or id.
        numbers = select(articles.c.number).where(articles.c.story.in_(ids))
        statement = update(article_texts).where(article_texts.c.number.in_(numbers))
        connection.execute(statement.values(first_labels=None))


def _recount_sources(story: StoryRecord, originals: list[AnyRow]) -> list[Source]:
    sources: dict[str, Source] = {}
    for row in sorted(originals, key=lambda row: row.time):
        # Format 1 identified a publisher by its domain up to the first dot.
        names = {row.publisher, row.publisher.partition(".")[0]}
        marks = next((old.marks for old in story.sources if names & set(old.marks)), None)
        marks = marks or [row.publisher]
        source = sources.setdefault(marks[0], Source(row.source or row.publisher, marks, 0, 0))
        source.time, source.reports = row.time, source.reports + 1
    return list(sources.values())
