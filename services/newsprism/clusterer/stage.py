"""The clusterer stage: runs the topic engine, names topics, and emits topic events."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from newsprism.clusterer.engine import RenameRequested, TopicEngine
from newsprism.clusterer.naming import Namer
from newsprism.clustering.changes import Change, Closed, Created, Merged, Reassigned
from newsprism.clustering.member import Member
from newsprism.clustering.records import TopicRecord
from newsprism.clustering.working_set import WorkingSet
from newsprism.core.events import (
    Article,
    Classified,
    Event,
    TopicCommand,
    TopicEvent,
    TopicLabel,
    Translated,
    compute_digest,
    timestamp_to_datetime,
)
from newsprism.core.events.topics import TopicChange
from newsprism.settings import Settings
from newsprism.storage.cluster_cache import ClusterCache
from newsprism.storage.cluster_candidates import IS_LIVE_TOPIC
from newsprism.storage.clustering_stage import ClusteringStage
from newsprism.storage.clusters import TOPICS
from newsprism.storage.labels import check_settled, sync_discovered_labels
from newsprism.storage.opening import State
from newsprism.storage.outbox import TOPIC_EVENTS
from newsprism.storage.topic_members import recount_topics
from newsprism.text.headlines import extract_headline


class Clusterer(ClusteringStage[Translated | TopicCommand, TopicRecord, TopicEvent]):
    """Assigns each article of no known topic to a discovered topic."""

    tables = TOPICS
    outbox = TOPIC_EVENTS
    engine: TopicEngine

    def __init__(
        self,
        state: State,
        namer: Namer,
        apply_command: Callable[[TopicCommand], object],
        settings: Settings,
    ) -> None:
        self._namer = namer
        self._apply_command = apply_command
        self._settings = settings
        super().__init__(state)

    def process(self, batch: Sequence[Translated | TopicCommand]) -> Sequence[Event]:
        """Apply commands first, each in its own transaction, so a failure causes no reload."""
        for command in batch:
            if isinstance(command, TopicCommand):
                self._apply_command(command)
        return super().process([item for item in batch if isinstance(item, Translated)])

    def load(self) -> None:
        scorer, settings = self.create_scorer(), self._settings
        candidates = WorkingSet(scorer.centring, self.load_samples)
        self._cache = ClusterCache(TOPICS, candidates, self.state.topic_index, settings.live_topics)
        self._cache.load_latest(self.connection, IS_LIVE_TOPIC)
        self.engine = TopicEngine(scorer, candidates, self.load_members, settings.name_language)

    def is_candidate(self, record: TopicRecord) -> bool:
        return record.status == "live"

    def handle(self, batch: Sequence[Translated | TopicCommand]) -> list[Classified]:
        items = [item for item in batch if isinstance(item, Translated)]
        # The tracker may hold a later revision, or this one with a manually assigned topic.
        settled = check_settled(self.connection, [item.article for item in items])
        members = [
            None if is_settled else member
            for is_settled, member in zip(settled, self.create_members(items), strict=True)
        ]
        accepted = [member for member in members if member]
        self._fetch_candidates(accepted)
        prepared_members = self.engine.prepare_members(accepted)
        assigned = []
        for item, member in zip(items, members, strict=True):
            if member:
                previous = self.placements.find(member.key)
                self.engine.assign(next(prepared_members), previous and previous.cluster)
            record, score = self._get_assignment(item.article)
            assigned.append((item, record, record.size, score, len(self.engine.changes)))
        prepared_members.close()

        # Names are embedded in one batch and applied in order, so outputs do not depend on the
        # batch size.
        changes = self.engine.changes
        groups = [change.members for change in changes if isinstance(change, RenameRequested)]
        names = iter(self._namer.generate_names(groups))
        outputs, start = [], 0
        for item, record, size, score, end in assigned:
            self.events += self._create_events(changes[start:end], names)
            start, label = end, TopicLabel(record.id, record.name, score)
            outputs.append(
                Classified(
                    item.article,
                    item.embedding,
                    item.verdict,
                    "new",
                    [label],
                    item.translation,
                    size,
                    self.header.id,
                )
            )
        return outputs

    def write_dependents(self, merges: dict[str, str], moved: list[str]) -> None:
        sync_discovered_labels(self.connection, moved)
        recount_topics(self.connection, self._closed_origins)

    def _fetch_candidates(self, members: Sequence[Member]) -> None:
        """Load the evicted topics that `members` might join, or were in before an edit."""
        self._cache.evict_excess()
        stored, records = self.placements.stored, self.engine.candidates.records
        origins = {stored[member.key].cluster for member in members if member.key in stored}
        evicted = self._cache.find_evicted(self.connection, members, self.engine.directions)
        if missing := (origins | evicted).difference(records):
            self.fetch(missing)
        # The engine holds no closed topic, so it cannot update the size of one that an edit leaves.
        self._closed_origins = origins.difference(records)

    def _get_assignment(self, article: Article) -> tuple[TopicRecord, float]:
        """Return the topic and score of `article`, or an unstored singleton if it has no topic."""
        engine, membership = self.engine, self.placements.find(article.key)
        if membership is None:
            return TopicRecord(
                id=engine.derive_id(article.revision), name=extract_headline(article)
            ), 1.0
        id = membership.cluster
        record = engine.modified.get(id) or engine.candidates.records.get(id)
        return record or TOPICS.get(self.connection, [id])[id], membership.score

    def _create_events(
        self, changes: Sequence[Change[TopicRecord]], names: Iterator[str]
    ) -> Iterator[TopicEvent]:
        for change in changes:
            record = change.record
            match change:
                case Created():
                    yield _create_event("created", record.id, change)
                case Closed():
                    yield _create_event("closed", record.id, change)
                case Merged(absorbed=absorbed):
                    yield _create_event("merged", absorbed.id, change, into=record.id)
                case Reassigned(origin=origin, members=members):
                    moved = {member.key: member.revision for member in members}
                    type: TopicChange = "split" if change.size == len(members) else "moved"
                    yield _create_event(type, record.id, change, parent=origin.id, moved=moved)
                case RenameRequested():
                    previous_name, record.name = record.name, next(names)
                    if record.name != previous_name:
                        yield _create_event("renamed", record.id, change)


def _create_event(
    type: TopicChange, topic: str, change: Change[TopicRecord], **fields: Any
) -> TopicEvent:
    return TopicEvent(
        id=compute_digest(type, topic, change.size, change.sequence, fields),
        type=type,
        topic=topic,
        name=change.record.name,
        size=change.size,
        time=timestamp_to_datetime(change.time),
        **fields,
    )
