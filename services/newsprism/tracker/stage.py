"""The tracker stage: the last one, and the only writer of labelled articles."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from functools import partial

from newsprism.clustering.changes import Change
from newsprism.clustering.member import Member
from newsprism.clustering.records import StoryRecord
from newsprism.clustering.working_set import WorkingSet
from newsprism.core.events import (
    Article,
    Classified,
    EntityLabel,
    Event,
    Labeled,
    Moved,
    StoryEvent,
    StoryLabel,
)
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.storage import articles, properties
from newsprism.storage.articles import NewArticle
from newsprism.storage.cluster_cache import ClusterCache
from newsprism.storage.cluster_candidates import IS_NON_EMPTY_STORY, find_inactive_stories
from newsprism.storage.clustering_stage import ClusteringStage
from newsprism.storage.clusters import STORIES, Membership
from newsprism.storage.copies import reattribute_copies, unify_publishers
from newsprism.storage.index import VectorIndex
from newsprism.storage.labels import apply_decisions
from newsprism.storage.leases import Lease
from newsprism.storage.opening import State
from newsprism.storage.outbox import ENTITY_EVENTS, STORY_EVENTS
from newsprism.storage.topic_members import remove_known_members
from newsprism.tracker.bursts import BurstDetector, HourlyCounts
from newsprism.tracker.clock import Clock
from newsprism.tracker.copies import get_precedence
from newsprism.tracker.emerging import build_evidence
from newsprism.tracker.engine import Emerged, StoryEngine
from newsprism.tracker.entities import EntityTracker
from newsprism.tracker.events import convert_change, create_story_event
from newsprism.tracker.inactive_stories import CLOSING_INTERVAL, select_stories_to_close
from newsprism.tracker.members import add_story_features
from newsprism.tracker.originals import OriginalIndex
from newsprism.tracker.reach_model import ReachModel, StoredReachModel

MAX_ENTITY_EVENTS = 5000  # published per batch, so that a backlog takes bounded memory


class Tracker(ClusteringStage[Classified | Moved, StoryRecord, StoryEvent]):
    tables = STORIES
    outbox = STORY_EVENTS
    engine: StoryEngine

    def __init__(
        self, state: State, index: VectorIndex, settings: Settings, writes: bool = True
    ) -> None:
        """Acquire the writer's lease if `writes`. Without it, the tracker can only preview."""
        self.outcomes = Counter[str]()  # stored articles, as "new" or "updated"
        self._index = index
        self._settings, self._writes = settings, writes
        self._unacknowledged_entity_event = 0
        if writes:
            with state.database.write() as connection:
                self._lease = Lease(connection, "tracker")
        super().__init__(state)

    def process(self, batch: Sequence[Classified | Moved]) -> Sequence[Event]:
        self._unacknowledged_entity_event = 0
        outputs = super().process(batch)
        with self.state.database.read() as connection:
            published = ENTITY_EVENTS.get_published_sequence(connection)
            events = dict(ENTITY_EVENTS.read_after(connection, published, limit=MAX_ENTITY_EVENTS))
        self._unacknowledged_entity_event = max(events, default=0)
        return [*outputs, *events.values()]

    def acknowledge_published(self) -> None:
        if self._unacknowledged_entity_event:
            with self.state.database.write() as connection:
                ENTITY_EVENTS.mark_published(connection, self._unacknowledged_entity_event)
            self._unacknowledged_entity_event = 0
        super().acknowledge_published()

    def is_snapshot_current(self) -> bool:
        return super().is_snapshot_current() and self._entities.is_current(self.connection)

    def check_writer(self) -> None:
        self._lease.check(self.connection)

    def load(self) -> None:
        scorer = self.create_scorer()
        horizon = self._settings.story_hours * 3600
        candidates = WorkingSet(scorer.centring, self.load_samples, horizon)
        self._cache = ClusterCache(STORIES, candidates, self._index, self._settings.live_stories)
        self._cache.load_latest(self.connection, IS_NON_EMPTY_STORY)
        self.engine = StoryEngine(scorer, candidates, self.load_members, self._settings)

    def load_values(self) -> None:
        self._entities = EntityTracker(self._settings.name_language, learns=self._writes)
        self._clock = properties.read(self.connection, "clock", Clock) or Clock()
        stored_model = properties.read(self.connection, "reach", StoredReachModel)
        self.engine.reach_model = ReachModel(len(self.engine.scorer.centring.centre), stored_model)

    def is_candidate(self, record: StoryRecord) -> bool:
        """Return True for a closed story too, because late articles can still join it."""
        return record.size > 0

    def handle(self, batch: Sequence[Classified | Moved]) -> list[Labeled]:
        items = [item for item in batch if isinstance(item, Classified)]
        if any(item.state not in (None, self.header.id) for item in items):
            raise NewsprismError(
                "the clusterer uses another database than this tracker: all services need the "
                "same --database-url, or the same --state on one machine"
            )
        self._new_articles: dict[str, NewArticle] = {}
        self._edited_story_ids: set[str] = set()
        self._bursts = BurstDetector(partial(properties.read, self.connection, type=HourlyCounts))
        self._batch_outcomes = Counter[str]()
        self._entities.begin_batch(self.connection, items)
        members = self.create_members(items)
        pairs = [(member, item.article) for member, item in zip(members, items, strict=True)]
        self._repeated_articles = [article for member, article in pairs if not member]
        labeled = self._read_labeled([article.key for article in self._repeated_articles])
        self._prepare_batch([(member, article) for member, article in pairs if member])

        prepared_members, outputs = self.engine.prepare_members(list(filter(None, members))), []
        curated_items = apply_decisions(self.connection, items)
        for item, curated_item, member in zip(items, curated_items, members, strict=True):
            key = item.article.key
            if member:
                self._process_article(curated_item, next(prepared_members), item)
                labeled[key] = self._new_articles[key].labeled
            outputs.append(labeled[key])
        prepared_members.close()
        return outputs

    def write_dependents(self, merges: dict[str, str], moved: list[str]) -> None:
        locate = self.placements.locate
        for key, membership in self.placements.get_added().items():
            self._new_articles[key].story = membership.cluster
            self._new_articles[key].fingerprints = sorted(self._originals.added.get(key, ()))
        articles.merge_stories(self.connection, merges)
        articles.move_to_stories(self.connection, self.placements.get_moves())
        for former, original in self._originals.replaced:
            reattribute_copies(self.connection, locate(former), former.member.key, original)
        articles.write_articles(self.connection, list(self._new_articles.values()))
        self._entities.apply_story_changes(self.engine.changes)
        self._entities.write(self.connection)
        unify_publishers(self.connection, self.engine.modified.values())
        repeated_keys = [article.key for article in self._repeated_articles]
        remove_known_members(self.connection, [*self._new_articles, *repeated_keys])
        self._update_story_time_ranges()
        articles.complete_texts(self.connection, self._repeated_articles)
        properties.write(self.connection, "clock", self._clock)
        if (reach_model := self.engine.reach_model).is_modified:
            properties.write(self.connection, "reach", reach_model.serialize())
            reach_model.is_modified = False
        for name, counts in self._bursts.modified.items():
            properties.write(self.connection, name, counts)
        self.outcomes += self._batch_outcomes

    def _prepare_batch(self, accepted: Sequence[tuple[Member, Article]]) -> None:
        """Set the members' times and claims, and prefetch their candidates in a few queries."""
        clock = copy(self._clock)
        times = {key: stored.member.time for key, stored in self.placements.stored.items()}
        self._sources = {}
        for member, article in accepted:
            member.time = clock.advance(article)
            self._sources[id(member)] = add_story_features(member, article)
            # An edit keeps its time, and so its precedence over its copies, within the horizon.
            delay = member.time - times.get(member.key, member.time)
            if 0 < delay <= self.engine.candidates.horizon:
                member.time = times[member.key]
            times[member.key] = member.time
        members = [member for member, _ in accepted]
        self._originals = OriginalIndex(
            members,
            partial(articles.find_originals_by_fingerprint, self.connection),
            partial(STORIES.read_memberships, self.connection),
        )
        self._cache.evict_excess()
        memberships = self.placements.stored | self._originals.stored
        self.fetch(membership.cluster for membership in memberships.values())
        self.fetch(self._cache.find_evicted(self.connection, members, self.engine.directions))

    def _process_article(self, item: Classified, member: Member, model_item: Classified) -> None:
        """Assign and record `item`. `model_item` is the same before curation decisions apply."""
        engine, article, clock = self.engine, item.article, self._clock
        previous, start = self.placements.find(member.key), len(engine.changes)
        time = engine.time = clock.advance(article)
        if previous:
            member.sequence = previous.member.sequence
            self._edited_story_ids.add(previous.cluster)
        original = self._assign_story(member, previous.cluster if previous else None)
        (story,) = engine.candidates.get_clusters([self._get_story_id(member.key)])
        is_recent = story.record.last >= clock.furthest - engine.candidates.horizon
        if story.record.status == "closed" and is_recent:
            engine.reopen(story)
        self._entities.apply_story_changes(engine.changes)
        entities = self._entities.link_article(item, story.id, time)
        labeled = _build_labeled(item, story.record, original, entities)
        self._new_articles[member.key] = NewArticle(
            labeled=labeled,
            story=story.id,
            duplicate_of=labeled.duplicate_of,
            duplicate_of_key=labeled.duplicate_of_key,
            body=article.body,
            passage=item.embedding.passage,
            received_at=article.received_at,
            time=time,
            dated=article.is_dated,
            from_feed=article.from_feed,
            teaser=article.teaser,
            publisher=member.publisher,
            novelty=model_item.verdict.novelty,
            discovered=model_item.status == "new",
        )
        self._batch_outcomes["updated" if previous else "new"] += 1
        if engine.sequence % CLOSING_INTERVAL == 0:
            self._close_inactive_stories()
        self.events += filter(None, map(self._create_event, engine.changes[start:]))
        burst = None if previous else self._bursts.count_article(item, time)
        if burst and not self._is_stale(time):
            self.events.append(burst)

    def _assign_story(self, member: Member, previous_story_id: str | None) -> Member | None:
        """Assign `member`, and return the article that it copies."""
        engine, originals, source = self.engine, self._originals, self._sources[id(member)]
        match = originals.find(member, self.placements.find)
        if match and engine.is_curated(previous_story_id):  # An edit never leaves such a story.
            match = match if self.placements.locate(match) == previous_story_id else None
        if match and get_precedence(match.member) < get_precedence(member):
            originals.mark_copy(member.key)
            engine.assign_copy(member, self.placements.locate(match), previous_story_id)
            return match.member
        if match:
            self._reattribute(match, member)
            story_id = self.placements.locate(match)
            engine.assign_original(member, source, story_id, match.member, previous_story_id)
        else:
            engine.assign(member, source, previous_story_id)
        originals.add(member)
        return None

    def _get_story_id(self, key: str) -> str:
        """Return the id of the current story of an article of this batch."""
        membership = self.placements.find(key)
        assert membership
        return membership.cluster

    def _reattribute(self, former: Membership, original: Member) -> None:
        """Mark `former` and all its copies as copies of `original`."""
        key, story_id = former.member.key, self.placements.locate(former)
        for article_key, article in self._new_articles.items():
            is_copy = article.duplicate_of_key == key
            if article_key == key or (is_copy and self._get_story_id(article_key) == story_id):
                article.duplicate_of, article.duplicate_of_key = original.id, original.key
        was_stored = key in self._originals.stored or key in self.placements.stored
        self._originals.replace(former, original, was_stored)

    def _update_story_time_ranges(self) -> None:
        """Recompute `first` and `last` from the stored articles for each edited story."""
        working_set = self.engine.candidates
        ids = set(map(self.placements.resolve_id, self._edited_story_ids))
        records = (working_set.records[id] for id in ids if id in working_set.records)
        for record in articles.update_story_time_ranges(self.connection, records):
            working_set.put(*working_set.get_clusters([record.id]))
            STORIES.write(self.connection, [(record, working_set.get_summary(record.id))])

    def _close_inactive_stories(self) -> None:
        engine = self.engine
        find_inactive = partial(find_inactive_stories, self.connection)
        inactive_stories = select_stories_to_close(engine, self._clock, find_inactive)
        for record in inactive_stories:
            if record.reach_features:
                engine.reach_model.learn(record)
            record.reach_features = []  # A reopened story is not trained on again.
            engine.close(record)

    def _create_event(self, change: Change[StoryRecord]) -> StoryEvent | None:
        if not isinstance(change, Emerged):
            return convert_change(change)
        record, first = change.record, change.first_report
        if self._is_stale(record.emerged or change.time):
            return None
        if article := self._new_articles.get(first.key):
            source, url = article.labeled.source, article.labeled.url
        else:
            source, url = articles.get_source_and_url(self.connection, first.key)
        evidence = build_evidence(record, first, source, url)
        return create_story_event("emerging", change, evidence=evidence)

    def _is_stale(self, time: int) -> bool:
        return self._clock.is_stale(time, self._settings.emerging_hours * 3600)

    def _read_labeled(self, keys: Sequence[str]) -> dict[str, Labeled]:
        numbers = list(articles.get_article_numbers(self.connection, keys).values())
        labeled_articles = articles.read_labeled(self.connection, numbers, as_first_given=True)
        return {article.key: article for article in labeled_articles}


def _build_labeled(
    item: Classified, story: StoryRecord, original: Member | None, entities: list[EntityLabel]
) -> Labeled:
    article = item.article
    reach = story.reach if story.emerged is None or story.reach is None else 1.0
    return Labeled(
        id=article.id,
        title=article.title,
        url=article.url,
        source=article.source,
        language=article.language,
        published_at=article.published_at,
        status=item.status,
        novelty=item.verdict.novelty,
        topics=item.topics,
        story=StoryLabel(story.id, story.name, len(story.sources), reach),
        duplicate_of=original.id if original else None,
        duplicate_of_key=original.key if original else None,
        translation=item.translation,
        model=item.verdict.model,
        key=article.key,
        revision=article.revision,
        meta=article.meta,
        section=item.verdict.section,
        country=article.country,
        text_extent=article.text_extent,
        entities=entities,
    )
