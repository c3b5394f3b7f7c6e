"""The clustering engine for stories, which also maintains their sources, languages and names."""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter

from newsprism.clustering.changes import Change, Closed, Reassigned
from newsprism.clustering.cluster import Cluster
from newsprism.clustering.engine import Engine, Match
from newsprism.clustering.member import Member
from newsprism.clustering.records import Source, StoryRecord
from newsprism.clustering.scorer import Scorer
from newsprism.clustering.sources import add_source, find_source, transfer_sources
from newsprism.clustering.working_set import WorkingSet
from newsprism.settings import Settings
from newsprism.text.representatives import get_display_headline
from newsprism.tracker.copies import add_copies, select_originals
from newsprism.tracker.emerging import find_emergence_time
from newsprism.tracker.naming import may_improve_name, select_story_name
from newsprism.tracker.reach_model import ReachModel

Story = Cluster[StoryRecord]


class StoryRenamed(Change[StoryRecord], frozen=True):
    """The story has a new headline."""


class Reopened(Change[StoryRecord], frozen=True):
    """The story was closed, and has recent news again."""


class Reattributed(Change[StoryRecord], frozen=True):
    """An article that was published earlier has arrived, so the former original is a copy."""

    original: Member
    copy: Member


class Recounted(Change[StoryRecord], frozen=True):
    """The story's number of independent sources has changed."""


class Emerged(Change[StoryRecord], frozen=True):
    """Enough independent sources have reported the story."""

    first_report: Member


class StoryEngine(Engine[StoryRecord]):
    record_type = StoryRecord
    reach_model: ReachModel

    def __init__(
        self,
        scorer: Scorer,
        candidates: WorkingSet[StoryRecord],
        load_members: Callable[[StoryRecord], list[Member]],
        settings: Settings,
    ) -> None:
        super().__init__(scorer, candidates, load_members)
        self._settings = settings
        self._absorbed: list[Member] = []  # members merged in by the current article

    def assign(self, member: Member, source: Source, previous_id: str | None) -> None:
        """Assign an article that is not a copy. For an edit, `previous_id` is its former story."""
        singleton = self.create_singleton(member)
        if previous_match := self._leave_story(previous_id, singleton):
            source.reports = 0
        best = previous_match or self.find_match(singleton)
        if not self.should_join(best):
            self._create_story(singleton, member, source, best)
            return
        source_count = len(best.cluster.record.sources)
        add_source(best.cluster.record.sources, source)
        self._record_source_change(best.cluster, source_count)
        self._join(best.cluster, member, best.score, is_edit=previous_id is not None)

    def assign_copy(self, member: Member, story_id: str, previous_id: str | None) -> None:
        """Assign a copy to its original's story, without adding a source."""
        if previous_id:
            self._leave_story(previous_id, self.create_singleton(member))
        (story,) = self.candidates.get_clusters([story_id])
        self._join(story, member, 1.0, is_edit=previous_id is not None)

    def assign_original(
        self, member: Member, source: Source, story_id: str, copy: Member, previous_id: str | None
    ) -> None:
        """Assign an original to the story of `copy`, and replace the source of `copy`."""
        sources = self.candidates.records[story_id].sources
        replaced = find_source(sources, [copy.publisher])
        count = len(sources)
        add_source(sources, source)
        if replaced:
            replaced.reports -= 1
            if replaced.reports <= 0:
                sources.remove(replaced)
        (story,) = self.candidates.get_clusters([story_id])
        self._record_source_change(story, count)
        self.add_change(Reattributed, story, member, copy)
        self.assign_copy(member, story_id, previous_id)

    def get_initial_name(self, founder: Member) -> str:
        return get_display_headline(founder, self._settings.name_language)

    def is_automatic(self, record: StoryRecord) -> bool:
        return not record.curated

    def is_curated(self, story_id: str | None) -> bool:
        record = self.candidates.records.get(story_id or "")
        return record is not None and record.curated

    def remove_old_revision(self, id: str | None, edited: Story) -> Match[StoryRecord] | None:
        """Return a curated story as a certain match, so that an edit never leaves it."""
        if not (id and self.is_curated(id)):
            return super().remove_old_revision(id, edited)
        (story,) = self.candidates.get_clusters([id])
        self._remove(story, edited.list_members())
        return Match(story, 1.0)

    def add_inseparable(self, moved: list[Member], members: list[Member]) -> list[Member]:
        return add_copies(moved, members)

    def move(
        self, moved: list[Member], origin: Story, target: Story, members: list[Member]
    ) -> None:
        keys = {member.key for member in moved}
        remaining_members = [member for member in members if member.key not in keys]
        source_count = len(origin.record.sources)
        originals = select_originals(moved)
        transfer_sources(originals, remaining_members, origin.record, target.record)
        origin.record.languages = _list_languages([], remaining_members)
        target.record.languages = _list_languages(target.record.languages, moved)
        super().move(moved, origin, target, members)
        self._record_source_change(origin, source_count)
        self._check_emergence(target)

    def rename(self, story: Story, new_members: Sequence[Member] = ()) -> None:
        """Rename `story`. `new_members` are candidates even if they are not in the sample."""
        if story.record.renamed or not (story.sample or new_members):
            return
        super().rename(story)
        name = select_story_name(story, new_members, self._settings.name_language)
        if name != story.record.name:
            story.record.name = name
            self.add_change(StoryRenamed, story)

    def merge(self, older: Story, younger: Story) -> Story:
        into, absorbed = older.record, younger.record
        for source in absorbed.sources:
            add_source(into.sources, source)
        into.languages = list(dict.fromkeys(into.languages + absorbed.languages))
        into.emerged = absorbed.emerged if into.emerged is None else into.emerged
        absorbed.sources = []
        self._absorbed += younger.list_members()
        return super().merge(older, younger)

    def close(self, record: StoryRecord) -> None:
        """Close the story, but keep it in the working set as a candidate for late articles."""
        record.status = "closed"
        self.modified[record.id] = record
        self.changes.append(Closed(record, record.size, self.sequence, self.time))
        if not record.size:
            self.candidates.discard(record.id)

    def reopen(self, story: Story) -> None:
        story.record.status = "live"
        self.add_change(Reopened, story)

    def _leave_story(self, story_id: str | None, edited: Story) -> Match[StoryRecord] | None:
        """Remove an edited article from its story, and update the story if it no longer fits."""
        match = self.remove_old_revision(story_id, edited)
        if not match and story_id and story_id in self.candidates.records:
            (story,) = self.candidates.get_clusters([story_id])
            self._remove_unused_sources(story, edited.sample.keys())
            self.rename(story)
        return match

    def _remove_unused_sources(self, story: Story, removed_keys: Collection[str]) -> None:
        """Remove the sources of `story` that have no original left without `removed_keys`."""
        record, source_count = story.record, len(story.record.sources)
        members = [
            member for member in self._load_members(record) if member.key not in removed_keys
        ]
        publishers = {member.publisher for member in select_originals(members)}
        record.sources = [source for source in record.sources if publishers & set(source.marks)]
        self._record_source_change(story, source_count)

    def _create_story(
        self, singleton: Story, member: Member, source: Source, nearest: Match[StoryRecord] | None
    ) -> None:
        record = singleton.record
        record.sources, record.languages = [source], [member.language] if member.language else []
        features = self.reach_model.compute_features(singleton, nearest)
        record.reach_features, record.reach = features, self.reach_model.predict(features)
        self.reach_model.count_story(member, singleton.total, has_emerged=False)
        self.create_cluster(singleton)

    def _join(self, story: Story, member: Member, score: float, is_edit: bool) -> None:
        needs_name = is_edit or may_improve_name(story, member, self._settings.name_language)
        story.record.languages = _list_languages(story.record.languages, [member])
        self._absorbed = []
        change_count = len(self.changes)
        story = self.join(story, member, score)
        new_members = {member.key: member for member in [member, *self._absorbed]}
        for change in self.changes[change_count:]:
            for moved_member in change.members if isinstance(change, Reassigned) else ():
                new_members.pop(moved_member.key, None)
        if member.key in new_members:
            story.record.last = max(story.record.last, self.time)
        if needs_name or self._absorbed or self.has_doubled(story):
            self.rename(story, list(new_members.values()))
        self._check_emergence(story)

    def _check_emergence(self, story: Story) -> None:
        record = story.record
        if record.emerged is None:
            record.emerged = find_emergence_time(record.sources, self._settings)
            if record.emerged is not None:
                first_report = min(story.list_members(), key=attrgetter("time"))
                self.add_change(Emerged, story, first_report)
                (direction,) = self.directions([first_report])
                self.reach_model.count_story(first_report, direction, has_emerged=True)

    def _record_source_change(self, story: Story, previous_count: int) -> None:
        if len(story.record.sources) != previous_count:
            self.add_change(Recounted, story)


def _list_languages(languages: Sequence[str], members: Sequence[Member]) -> list[str]:
    member_languages = [member.language for member in members if member.language]
    return list(dict.fromkeys([*languages, *member_languages]))
