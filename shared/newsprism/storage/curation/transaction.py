"""The writes of one decision, which record the values that they replace."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, select, update

from newsprism.clustering.member import Member
from newsprism.clustering.records import TopicRecord
from newsprism.core.events import Relabeling, TopicEvent, TopicLabel, compute_digest
from newsprism.core.events.topics import TopicChange
from newsprism.errors import NotFound
from newsprism.storage import counters
from newsprism.storage.articles import COUNTER, get_article_numbers, read_labeled
from newsprism.storage.clusters import STORIES, TOPICS, Membership
from newsprism.storage.curation.history import Decision, UndoRecord, add_decision
from newsprism.storage.labels import Labels, set_labels, sync_discovered_labels
from newsprism.storage.outbox import TOPIC_EVENTS
from newsprism.storage.schema import article_texts, topic_members, topics
from newsprism.storage.statements import batched, delete_in, select_in

ARTICLES_PER_EVENT = 1000  # This keeps an event well under Kafka's 1 MB limit.


class DecisionTransaction:
    def __init__(self, connection: Connection, id: str, changes_model: bool) -> None:
        """`connection` must be in a write transaction."""
        self.connection = connection
        self.id = id
        self.number = counters.allocate(connection, "decisions")[0]
        self.undo_record = UndoRecord(
            taught=changes_model, article_sequence=counters.read(connection, COUNTER)
        )
        # A running clusterer reloads the topics whose sequence number exceeds its own.
        self._sequence = counters.allocate(connection, TOPICS.name)[0]
        self._time = datetime.now(UTC)
        self._events: list[TopicEvent] = []

    def get_topic(self, id: str) -> TopicRecord:
        return TOPICS.get(self.connection, [id])[id]

    def create_topic_for_article(self, key: str) -> TopicRecord:
        """Create an empty discovered topic whose founder is the stored article `key`."""
        if not (memberships := STORIES.read_memberships(self.connection, [key])):
            raise NotFound(f"the article {key} has been deleted")
        return self._create_topic(self.id[:16], memberships[key].member)

    def update_topic(self, id: str, **fields: Any) -> None:
        """Set `fields` of the topic `id`, and record their previous values."""
        record = self.get_topic(id)
        previous = {name: getattr(record, name) for name in fields}
        self.undo_record.topics[id] = previous | self.undo_record.topics.get(id, {})
        self._write_fields(id, **fields)

    def pin_topic(self, id: str) -> None:
        """Exclude the topic `id` from automatic naming, merging and closing."""
        status = "known" if self.get_topic(id).status == "known" else "live"
        self.update_topic(id, curated=True, status=status)

    def add_known_topic(self, label: TopicLabel) -> None:
        """Record that the model has the topic `label`. If it is new, an undo deletes it."""
        stored = TOPICS.get(self.connection, [label.id]).get(label.id)
        if stored is None:
            self._insert_topic(
                TopicRecord(id=label.id, name=label.name, status="known", retired=True)
            )
        if stored is None or stored.retired:
            self.update_topic(label.id, retired=False)
        self.undo_record.topics.setdefault(label.id, {})

    def list_promoted_ids(self, known_id: str) -> list[str]:
        """Return the ids of the discovered topics that were promoted to `known_id`."""
        return list(
            self.connection.scalars(select(topics.c.id).where(topics.c.promoted_to == known_id))
        )

    def move_members(self, keys: Sequence[str], origin: str, target: str) -> None:
        TOPICS.move_members(self.connection, dict.fromkeys(keys, target))
        self._recount_topics([origin, target])
        sync_discovered_labels(self.connection, keys)

    def read_labels(self, keys: Iterable[str]) -> list[Relabeling]:
        """Return the labels of the stored articles in `keys`, without applying promotions."""
        query = select(
            *article_texts.c["number", "key", "novelty", "discovered"], topic_members.c.cluster
        ).outerjoin(topic_members, topic_members.c.key == article_texts.c.key)
        rows = {
            row.key: row for row in select_in(self.connection, query, article_texts.c.key, keys)
        }
        labels = []
        for article in read_labeled(self.connection, [row.number for row in rows.values()]):
            row, status, topic_labels = rows[article.key], article.status, article.topics
            if row.discovered and row.cluster:
                status, topic_labels = "new", [replace(topic_labels[0], id=row.cluster)]
            unnamed = [replace(label, name="") for label in topic_labels]
            labels.append(Relabeling(article.key, article.revision, status, row.novelty, unnamed))
        return labels

    def find_corrected_keys(self, keys: Iterable[str]) -> list[str]:
        """Return those of `keys` that are marked as corrected."""
        query = select(article_texts.c.key).where(article_texts.c.corrected)
        return [key for (key,) in select_in(self.connection, query, article_texts.c.key, keys)]

    def relabel_articles(
        self, labels: Sequence[Relabeling], corrected_keys: Collection[str] = ()
    ) -> None:
        """Apply `labels`, except to articles that have been edited or forgotten since.

        Of these articles, exactly those in `corrected_keys` are marked as corrected.
        """
        connection = self.connection
        previous = {old.key: old for old in self.read_labels(new.key for new in labels)}
        labels = [new for new in labels if previous.get(new.key, new).revision == new.revision]
        numbers = get_article_numbers(connection, (new.key for new in labels))
        if not (labels := [new for new in labels if new.key in numbers]):
            return
        self.undo_record.labels += [previous[key] for key in numbers]
        self.undo_record.corrected_keys = self.find_corrected_keys(numbers)
        connection.execute(
            update(article_texts).where(article_texts.c.key == bindparam("target")),
            [
                {
                    "target": new.key,
                    "novelty": new.novelty,
                    "discovered": new.status == "new",
                    "corrected": new.key in corrected_keys,
                }
                for new in labels
            ],
        )
        self._set_memberships(labels)
        known = (new for new in labels if new.status == "known")
        set_labels(connection, {numbers[new.key]: Labels("known", new.topics) for new in known})
        sync_discovered_labels(connection, numbers)
        self.add_label_events(numbers)

    def add_event(self, type: TopicChange, id: str, **fields: Any) -> None:
        record = self.get_topic(id)
        fields = {"name": record.name, "size": record.size, **fields}
        event_id = compute_digest(self.id, len(self._events))
        self._events.append(
            TopicEvent(id=event_id, type=type, topic=id, time=self._time, by="person", **fields)
        )

    def add_label_events(self, keys: Iterable[str]) -> None:
        by_topic = defaultdict(list)
        labels = self.read_labels(keys)
        records = TOPICS.get(
            self.connection, {label.id for relabeling in labels for label in relabeling.topics}
        )
        for relabeling in labels:
            named_labels = [
                replace(label, name=records[label.id].name) for label in relabeling.topics
            ]
            by_topic[named_labels[0].id].append(replace(relabeling, topics=named_labels))
        for id, group in by_topic.items():
            for batch in batched(group, ARTICLES_PER_EVENT):
                self.add_event("relabeled", id, articles=batch)

    def finish(self, action: str, subject: str, description: str) -> Decision:
        """Write the decision to the log and its events to the outbox, and return it."""
        is_reversible = action != "undo"
        fields = action, subject, self._time, description, False, is_reversible
        decision = Decision(self.number, *fields, self.id)
        add_decision(self.connection, decision, self.undo_record if is_reversible else None)
        TOPIC_EVENTS.append(self.connection, self._events)
        return decision

    def _insert_topic(self, record: TopicRecord) -> None:
        sequenced = replace(record, founded=self._sequence, sequence=self._sequence)
        TOPICS.write(self.connection, [(sequenced, None)])

    def _create_topic(self, id: str, member: Member) -> TopicRecord:
        """Create an empty discovered topic whose founder is `member`."""
        record = TopicRecord(id=id, name=member.headline, founder=member.key)
        self._insert_topic(replace(record, first=member.time, last=member.time))
        self.add_event("created", id, size=1)
        return self.get_topic(id)

    def _set_memberships(self, labels: Sequence[Relabeling]) -> None:
        """Make each article a member of its discovered topic, or of none if its topic is known."""
        connection, keys = self.connection, [entry.key for entry in labels]
        previous = TOPICS.read_memberships(connection, keys)
        discovered = {entry.key: entry.topics[0] for entry in labels if entry.status == "new"}
        members = (
            STORIES.read_memberships(connection, discovered.keys() - previous.keys()) | previous
        )
        current = TOPICS.resolve(connection, {label.id for label in discovered.values()})
        for key, label in discovered.items():
            if label.id not in current:  # It was deleted with its other articles.
                current[label.id] = self._create_topic(label.id, members[key].member)
        memberships = [
            Membership(current[label.id].id, label.score, members[key].member)
            for key, label in discovered.items()
        ]
        delete_in(connection, topic_members, "key", keys)
        TOPICS.write_memberships(connection, memberships)
        self._recount_topics({entry.cluster for entry in (*previous.values(), *memberships)})

    def _recount_topics(self, ids: Iterable[str]) -> None:
        """Update the sizes, and clear the summaries, which the clusterer recomputes."""
        sizes = dict.fromkeys(ids, 0)
        for id, size in (sizes | TOPICS.count_members(self.connection, sizes)).items():
            self._write_fields(id, size=size, summary=None)

    def _write_fields(self, id: str, **fields: Any) -> None:
        statement = update(topics).where(topics.c.id == id)
        self.connection.execute(statement.values(sequence=self._sequence, **fields))
