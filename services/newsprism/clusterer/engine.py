"""The clustering engine for discovered topics, which also decides when to rename them."""

from collections.abc import Callable

from newsprism.clustering.changes import Change
from newsprism.clustering.cluster import Cluster
from newsprism.clustering.engine import MIN_NAMING_SIZE, Engine
from newsprism.clustering.member import Member
from newsprism.clustering.records import TopicRecord
from newsprism.clustering.scorer import Scorer
from newsprism.clustering.working_set import WorkingSet
from newsprism.text.representatives import ENGLISH, get_display_headline

Topic = Cluster[TopicRecord]


class RenameRequested(Change[TopicRecord], frozen=True):
    """The topic needs a name that fits `members`."""

    members: list[Member]


class TopicEngine(Engine[TopicRecord]):
    record_type = TopicRecord

    def __init__(
        self,
        scorer: Scorer,
        candidates: WorkingSet[TopicRecord],
        load_members: Callable[[TopicRecord], list[Member]],
        name_language: str,
    ) -> None:
        super().__init__(scorer, candidates, load_members)
        self._name_language = name_language

    def assign(self, member: Member, previous_id: str | None) -> None:
        """Assign `member` to a topic. For an edit, `previous_id` is its former topic."""
        singleton = self.create_singleton(member)
        match = self.remove_old_revision(previous_id, singleton) or self.find_match(singleton)
        if not self.should_join(match):
            self.create_cluster(singleton)
            return
        previous_rank = self._rank_language(match.cluster)
        topic = self.join(match.cluster, member, match.score)
        # `MIN_NAMING_SIZE` headlines in one language are the first that show shared phrases.
        has_better_language = self._rank_language(topic) < previous_rank or (
            member.language == self._name_language
            and topic.languages.get(self._name_language) == MIN_NAMING_SIZE
        )
        was_merged = topic is not match.cluster
        if previous_id or was_merged or has_better_language or self.has_doubled(topic):
            self.rename(topic)

    def get_initial_name(self, founder: Member) -> str:
        return get_display_headline(founder, self._name_language)

    def is_automatic(self, record: TopicRecord) -> bool:
        return not record.curated

    def close(self, record: TopicRecord) -> None:
        if not record.curated:
            super().close(record)

    def rename(self, topic: Topic) -> None:
        super().rename(topic)
        if not topic.record.curated:
            self.add_change(RenameRequested, topic, topic.list_members())

    def _rank_language(self, topic: Topic) -> int:
        """Return 0 if the topic can be named in the preferred language, 1 in English, or else 2."""
        if self._name_language in topic.languages:
            return 0
        if ENGLISH in topic.languages or any(member.english for member in topic.sample.values()):
            return int(self._name_language != ENGLISH)
        return 2
