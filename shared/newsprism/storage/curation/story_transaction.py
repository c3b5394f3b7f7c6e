"""The writes of one decision on stories, which record the values that they replace."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from newsprism.clustering.member import Member
from newsprism.clustering.records import StoryRecord
from newsprism.core.events import StoryEvent, compute_digest
from newsprism.core.events.stories import StoryChange
from newsprism.storage import counters
from newsprism.storage.articles import move_to_stories
from newsprism.storage.clusters import STORIES
from newsprism.storage.curation.history import Decision
from newsprism.storage.curation.story_articles import recount_story
from newsprism.storage.curation.transaction import ARTICLES_PER_EVENT, DecisionTransaction
from newsprism.storage.maintenance.scrubbing import (
    FORGOTTEN,
    collect_headlines,
    select_cluster_name,
)
from newsprism.storage.outbox import STORY_EVENTS
from newsprism.storage.queries.lookup import resolve_story_id
from newsprism.storage.statements import batched


class StoryTransaction:
    """Adds changes of stories to `transaction`. Every story that it updates becomes curated."""

    def __init__(self, transaction: DecisionTransaction, name_language: str) -> None:
        self.connection = transaction.connection
        self._transaction = transaction
        self._undo_record = transaction.undo_record
        self._name_language = name_language
        # A running tracker reloads the stories whose sequence number exceeds its own.
        self._sequence = counters.allocate(self.connection, STORIES.name)[0]
        self._time = datetime.now(UTC)
        self._events: list[StoryEvent] = []

    def resolve_story(self, id: str) -> StoryRecord:
        """Return the story with the current or former `id`, or raise `StoryNotFoundError`."""
        id = resolve_story_id(self.connection, id.strip())
        return STORIES.get(self.connection, [id])[id]

    def create_story(self, parent: StoryRecord, founder_key: str) -> StoryRecord:
        """Return an empty, unnamed story. An undo merges it into `parent`."""
        story = StoryRecord(
            id=self._transaction.id[:16],
            name="",
            status="merged",
            merged_into=parent.id,
            founder=founder_key,
            founded=self._sequence,
        )
        self.update_story(story, status=parent.status, merged_into=None)
        return story

    def update_story(self, story: StoryRecord, **fields: Any) -> None:
        """Set `fields` of `story`, store it, and record the previous values."""
        previous = self._undo_record.stories.setdefault(story.id, {})
        for name, value in fields.items():
            previous.setdefault(name, getattr(story, name))
            setattr(story, name, value)
        story.curated = fields.get("curated", True)
        story.sequence = self._sequence
        STORIES.write(self.connection, [(story, None)])

    def rename_story(self, story: StoryRecord, name: str, **fields: Any) -> None:
        self.update_story(story, name=name, **fields)
        self.add_event("renamed", story)

    def move_articles(self, keys: Sequence[str], origin: StoryRecord, target: StoryRecord) -> None:
        """Move `keys` to `target`, and rename `origin` if one of their headlines names it."""
        if not keys:
            return
        memberships = STORIES.read_memberships(self.connection, keys)
        members = [memberships[key].member for key in keys]
        event_type: StoryChange = "moved" if target.name else "split"
        self._transfer_articles(keys, origin, target)
        if not target.name:
            self.update_story(target, name=self._select_name(target), named_at_size=target.size)
        for batch in batched(members, ARTICLES_PER_EVENT):
            moved = {member.key: member.revision for member in batch}
            self.add_event(event_type, target, parent=origin.id, moved=moved)
            event_type = "moved"
        self.add_event("recounted", origin)
        self.replace_stale_name(origin, members)

    def merge_stories(self, absorbed: StoryRecord, target: StoryRecord) -> None:
        """Move all articles of `absorbed` to `target`, and turn `absorbed` into a redirect."""
        if target.emerged is None and absorbed.emerged is not None:
            self.update_story(target, emerged=absorbed.emerged)
        if (absorbed.status, target.status) == ("live", "closed"):
            self.update_story(target, status="live")
            self.add_event("reopened", target)
        # The name is recorded because `forget` overwrites the names of redirects.
        self.update_story(absorbed, status="merged", merged_into=target.id, name=absorbed.name)
        keys = STORIES.list_member_keys(self.connection, [absorbed.id])
        self._transfer_articles(keys, absorbed, target)
        self.add_event("merged", target, story=absorbed.id, into=target.id)
        self.add_event("recounted", target)

    def replace_stale_name(self, story: StoryRecord, departed: Sequence[Member] = ()) -> None:
        """Rename `story` if its name is forgotten, or is automatic and only in `departed`."""
        is_departed = not story.renamed and story.name in collect_headlines(departed)
        if story.size and (is_departed or story.name == FORGOTTEN):
            (sample,) = STORIES.read_samples(self.connection, [story])
            if story.name not in collect_headlines(sample):
                self.rename_story(story, self._select_name(story), renamed=False)

    def add_event(self, type: StoryChange, record: StoryRecord, **fields: Any) -> None:
        self._events.append(
            StoryEvent(
                id=compute_digest(self._transaction.id, "story", len(self._events)),
                type=type,
                name=record.name,
                size=record.size,
                sources=len(record.sources),
                time=self._time,
                by="person",
                **{"story": record.id, **fields},
            )
        )

    def write_events(self) -> None:
        STORY_EVENTS.append(self.connection, self._events)

    def finish(self, action: str, subject: str, description: str) -> Decision:
        """Write the events and the decision, and return the decision."""
        self.write_events()
        return self._transaction.finish(action, subject, description)

    def _transfer_articles(
        self, keys: Sequence[str], origin: StoryRecord, target: StoryRecord
    ) -> None:
        self._undo_record.story_moves.append((origin.id, target.id, list(keys)))
        targets = dict.fromkeys(keys, target.id)
        STORIES.move_members(self.connection, targets)
        move_to_stories(self.connection, targets)
        for story in (origin, target):
            recount_story(self.connection, story)
            self.update_story(story)

    def _select_name(self, story: StoryRecord) -> str:
        (sample,) = STORIES.read_samples(self.connection, [story])
        return select_cluster_name(sample, self._name_language)
