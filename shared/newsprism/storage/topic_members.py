"""Changing the members of discovered topics from outside the clusterer's engine.

Each change gives the topic a new sequence number, so that running clusterers reload it.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from newsprism.clustering.member import Member
from newsprism.clustering.records import TopicRecord
from newsprism.core.events import (
    Article,
    TopicEvent,
    TopicLabel,
    compute_digest,
    timestamp_to_datetime,
)
from newsprism.storage import counters
from newsprism.storage.clusters import TOPICS, Membership
from newsprism.storage.outbox import TOPIC_EVENTS
from newsprism.storage.schema import article_texts, topic_members
from newsprism.storage.statements import delete_in, select_in


def ensure_memberships(
    connection: Connection, labelled: Sequence[tuple[Article, TopicLabel, Member]]
) -> None:
    """Make each article a member of its discovered topic, unless it is a member of any.

    On Kafka the tracker may give an article another key than the clusterer did, if the article
    whose id it shares was not yet stored. A restore can also drop an article that is in flight.
    Each entry has the article as the clusterer received it, its topic, and the tracker's member.
    """
    query, keys = select(topic_members.c.key), (member.key for _, _, member in labelled)
    member_keys = {key for (key,) in select_in(connection, query, topic_members.c.key, keys)}
    changed_ids = set()
    for original, label, member in (entry for entry in labelled if entry[2].key not in member_keys):
        previous = TOPICS.read_memberships(connection, [original.key]).get(original.key)
        if previous and previous.member.revision == original.revision:
            delete_in(connection, topic_members, "key", [original.key])
            changed_ids.add(previous.cluster)
        topic = TOPICS.resolve(connection, [label.id]).get(label.id)
        if topic is None:
            topic = TopicRecord(id=label.id, name=label.name, status="closed", size=1)
            topic.founder, topic.first, topic.last = member.key, member.time, member.time
            TOPICS.write(connection, [(topic, None)])
        TOPICS.write_memberships(connection, [Membership(topic.id, label.score, member)])
        changed_ids.add(topic.id)
    recount_topics(connection, changed_ids)


def remove_known_members(connection: Connection, keys: Iterable[str]) -> None:
    """Remove from its discovered topic each of `keys` that is stored under a known topic.

    Keep a member that was received later than the stored article: it is a revision that the
    tracker has yet to store.
    """
    query = (
        select(article_texts.c.key, article_texts.c.received_at)
        .join(topic_members, topic_members.c.key == article_texts.c.key)
        .where(~article_texts.c.discovered)
    )
    received_at = dict(map(tuple, select_in(connection, query, article_texts.c.key, keys)))
    outdated = {
        key: membership.cluster
        for key, membership in TOPICS.read_memberships(connection, received_at).items()
        if membership.member.received_at <= received_at[key]
    }
    delete_in(connection, topic_members, "key", outdated)
    recount_topics(connection, outdated.values())


def recount_topics(connection: Connection, ids: Iterable[str]) -> None:
    """Recompute the size and time range of each topic in `ids`, and close it if it is empty."""
    if not (records := list(TOPICS.get(connection, set(ids)).values())):
        return
    (sequence,) = counters.allocate(connection, TOPICS.name)
    sizes = TOPICS.count_members(connection, (record.id for record in records))
    for record in records:
        record.size, record.sequence = sizes.get(record.id, 0), sequence
    events = []
    for record, sample in zip(records, TOPICS.read_samples(connection, records), strict=True):
        if sample and len(sample) == record.size:
            times = [member.time for member in sample]
            record.first, record.last = min(times), max(times)
        elif not record.size and record.status == "live" and not record.curated:
            record.status = "closed"
            events.append(_build_closed_event(record))
    TOPICS.write(connection, ((record, None) for record in records))
    TOPIC_EVENTS.append(connection, events)


def _build_closed_event(record: TopicRecord) -> TopicEvent:
    return TopicEvent(
        id=compute_digest("closed", record.id, record.sequence),
        type="closed",
        topic=record.id,
        name=record.name,
        size=0,
        time=timestamp_to_datetime(record.last),
    )
