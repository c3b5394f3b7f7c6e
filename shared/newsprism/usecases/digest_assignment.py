"""The choice of the subject under which a digest lists each story."""

from collections.abc import Callable, Collection, Iterable, Sequence

from newsprism.storage.alerts.coverage import count_by_story
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import list_top_stories, read_stories
from newsprism.storage.queries.views import Story

TIE_BREAK_FACTOR = 3  # On a tie at the limit, fetch up to this many times the limit.
MAX_CANDIDATES = 1000  # stories per subject


class StoryAssignment:
    """Assign each story to one of `filters`, which select the subjects' articles in `period`.

    A story belongs to the subject that matches most of its articles. A query that matches at least
    half of them precedes a topic, and a topic a section, because the broader one matches all.
    """

    def __init__(
        self, reader: Reader, filters: Sequence[Filter], period: Filter, limit: int
    ) -> None:
        self._reader, self._filters, self._period, self._limit = reader, filters, period, limit
        self._match_counts: dict[str, list[int]] = {}  # parallel to `filters`
        self._sizes: dict[str, int] = {}
        self._reserved_ids: dict[int, set[str]] = {}

    def list_candidates(self, index: int, listed_ids: Collection[str]) -> list[Story]:
        """Return the top stories for `filters[index]`, with any that tie at the limit.

        They include a story of another subject that has no space for it, if this one matches at
        least half of its articles.
        """

        def is_eligible(id: str) -> bool:
            if id in listed_ids:
                return False
            owner = self._select_subject(id)
            return owner == index or (
                self._is_majority(id, index)
                and (owner < index or id not in self._get_reserved_ids(owner))
            )

        return self._list_top_stories(index, is_eligible)

    def list_assigned_stories(self, index: int, ids: Sequence[str]) -> list[Story]:
        """Return the stories among `ids` that match `filters[index]` and belong to it."""
        self._count_matches(ids)
        ids = [
            id for id in ids if self._match_counts[id][index] and self._select_subject(id) == index
        ]
        return read_stories(self._reader, ids, self._filters[index]) if ids else []

    def list_matching_subjects(self, story_id: str) -> list[int]:
        """Return the indexes of the filters that match an article of a candidate."""
        return [index for index, count in enumerate(self._match_counts[story_id]) if count]

    def _list_top_stories(self, index: int, is_eligible: Callable[[str], bool]) -> list[Story]:
        count, limit = self._limit + 1, self._limit
        while True:
            stories = list_top_stories(self._reader, self._filters[index], limit=count)
            self._count_matches(story.id for story in stories)
            eligible = [story for story in stories if is_eligible(story.id)]
            is_complete = len(eligible) >= TIE_BREAK_FACTOR * limit or (
                len(eligible) >= limit and get_rank(stories[-1]) > get_rank(eligible[limit - 1])
            )
            if is_complete or len(stories) < count or count >= MAX_CANDIDATES:
                return eligible
            count *= TIE_BREAK_FACTOR

    def _get_reserved_ids(self, index: int) -> set[str]:
        """Return the ids of the top stories that belong to `filters[index]`."""
        if index not in self._reserved_ids:
            stories = self._list_top_stories(index, lambda id: self._select_subject(id) == index)
            self._reserved_ids[index] = {story.id for story in stories[: self._limit]}
        return self._reserved_ids[index]

    def _count_matches(self, story_ids: Iterable[str]) -> None:
        if ids := set(story_ids) - self._sizes.keys():
            self._sizes |= count_by_story(self._reader, self._period, ids)
            counts = [count_by_story(self._reader, filter, ids) for filter in self._filters]
            self._match_counts |= {id: [count.get(id, 0) for count in counts] for id in ids}

    def _select_subject(self, story_id: str) -> int:
        def get_priority(index: int) -> tuple[int, int]:
            filter = self._filters[index]
            specificity = 3 if filter.queries else 2 if filter.topics else 1
            count = self._match_counts[story_id][index]
            return specificity if self._is_majority(story_id, index) else 0, count

        return max(range(len(self._filters)), key=get_priority)

    def _is_majority(self, story_id: str, index: int) -> bool:
        return 2 * self._match_counts[story_id][index] >= self._sizes.get(story_id, 1)


def get_rank(story: Story) -> tuple[int, int]:
    """Return a sort key that puts the most widely reported story first."""
    return -len(story.sources), -story.articles
