"""Consistency checks between the input records, the Kafka outputs and the stored state."""

from collections import Counter

import msgspec
from sqlalchemy import select

from newsprism.app.runners.kafka.channels import create_channels
from newsprism.archive.rebuild import rebuild
from newsprism.core.events import Classified, EntityEvent, Labeled, StoryEvent, TopicEvent
from newsprism.storage.articles import read_labeled
from newsprism.storage.opening import State
from newsprism.storage.schema import articles, events, stories, topic_members, topics


def read_published(client):
    """Return all labelled articles, and the events of topics, stories and entities, on Kafka."""
    event_types = {
        "articles.labeled": Labeled,
        "topics.events": TopicEvent,
        "stories.events": StoryEvent,
        "entities.events": EntityEvent,
    }
    return [
        msgspec.convert(client.json(topic), list[event_type])
        for topic, event_type in event_types.items()
    ]


def read_stored_articles(connection):
    """Return the articles with their current labels, as `export` prints them."""
    return read_labeled(connection, sorted(connection.scalars(select(articles.c.number))))


def count_discrepancies(fleet, client, records):
    """Count each kind of fault, once the services have caught up. All counts should be zero."""
    fleet.wait_until(client.is_drained, 3600, 0.2)
    with State(fleet.settings) as state, state.database.read() as connection:
        stored = read_stored_articles(connection)
        published = labeled, topic_events, story_events, entity_events = read_published(client)
        counts = {
            **_count_missing_events(connection, topic_events, story_events, entity_events),
            **_count_state_mismatches(connection, stored, labeled, story_events),
        }
    rebuilt = {article.key: article for article in rebuild(*published)}
    sent = {record["id"] for record in records}
    return {
        "ids that never came out": len(sent - {article.id for article in labeled}),
        "articles stored other than once": abs(len(stored) - len(sent)),
        "dead letters": client.count("articles.dead"),
        "stored articles that Kafka does not rebuild": sum(
            rebuilt.get(article.key) != article for article in stored
        ),
        **counts,
        "topics that the running clusterer miscounts": _count_topic_size_mismatches(
            fleet, client, records, stored
        ),
    }


def _count_missing_events(connection, topic_events, story_events, entity_events):
    merges = {(event.topic, event.into) for event in topic_events}
    merges |= {(event.story, event.into) for event in story_events}
    stored_merges = {
        tuple(row)
        for table in (topics, stories)
        for row in connection.execute(select(table.c["id", "merged_into"]))
        if row.merged_into
    }
    on_kafka = {event.id for event in [*topic_events, *story_events, *entity_events]}
    payloads = connection.scalars(select(events.c.payload))
    stored = {msgspec.json.decode(payload)["id"] for payload in payloads}
    return {
        "stored merges without an event": len(stored_merges - merges),
        "stored events that are not on Kafka": len(stored - on_kafka),
        "events on Kafka that are not stored": len(on_kafka - stored),
    }


def _count_state_mismatches(connection, stored, labeled, story_events):
    """Count the inconsistencies that a stale writer would cause by overwriting its replacement."""
    story_rows = connection.execute(select(stories.c["id", "size", "emerged", "merged_into"])).all()
    merged_into = {row.id: row.merged_into for row in story_rows}

    def resolve_merges(id):
        return resolve_merges(merged_into[id]) if merged_into.get(id) else id

    alerted = {resolve_merges(event.story) for event in story_events if event.type == "emerging"}
    live = [row for row in story_rows if not row.merged_into]
    story_sizes = Counter(article.story.id for article in stored)
    topic_sizes = Counter(connection.scalars(select(topic_members.c.cluster)))
    discovered = select(topics.c["id", "size"]).where(topics.c.status.in_(["live", "closed"]))
    story_ids = {(article.key, article.revision): article.story.id for article in stored}
    moves = {version: event.story for event in story_events for version in event.moved.items()}
    announced_story_ids = [
        (version := (article.key, article.revision), moves.get(version, article.story.id))
        for article in labeled
    ]
    return {
        "alerts whose story is not stored as emerged": len(
            alerted - {row.id for row in live if row.emerged is not None}
        ),
        "miscounted stories": sum(row.size != story_sizes[row.id] for row in live),
        "miscounted topics": sum(
            size != topic_sizes[id] for id, size in connection.execute(discovered)
        ),
        "outputs whose story was later overwritten": sum(
            resolve_merges(story_id) != story_ids[version]
            for version, story_id in announced_story_ids
            if version in story_ids
        ),
    }


def _count_topic_size_mismatches(fleet, client, records, stored):
    """Resend one article of each topic, and compare the clusterer's sizes with the stored ones."""
    new = [article for article in stored if article.status == "new"]
    members = Counter(article.topics[0].id for article in new)
    probes = {article.topics[0].id: article.id for article in new}
    probe_ids = set(probes.values())
    before = client.count("articles.classified")
    client.send(record for record in records if record["id"] in probe_ids)
    fleet.wait_until(client.is_drained, 3600, 0.2)
    decode = create_channels("")[Classified].decode
    outputs = [
        decode(record, fleet.settings) for record in client.records("articles.classified")[before:]
    ]
    reported_sizes = {output.topics[0].id: output.topic_size for output in outputs}
    return sum(reported_sizes.get(topic, size) != size for topic, size in members.items())
