"""The public events for the story engine's changes."""

from typing import Any

from newsprism.clustering.changes import Change, Closed, Created, Merged, Reassigned
from newsprism.clustering.records import StoryRecord
from newsprism.core.events import StoryEvent, compute_digest, timestamp_to_datetime
from newsprism.core.events.stories import Reattribution, StoryChange
from newsprism.tracker.engine import Reattributed, Recounted, Reopened, StoryRenamed

_ONCE_PER_STORY = ("created", "merged", "emerging")
_SIMPLE_EVENT_TYPES: dict[type, StoryChange] = {
    Created: "created",
    Closed: "closed",
    Reopened: "reopened",
    StoryRenamed: "renamed",
    Recounted: "recounted",
}


def convert_change(change: Change[StoryRecord]) -> StoryEvent | None:
    """Return the event for `change`, or None if it has none or needs stored evidence."""
    if event_type := _SIMPLE_EVENT_TYPES.get(type(change)):
        return create_story_event(event_type, change)
    match change:
        case Merged(absorbed=absorbed):
            return create_story_event("merged", change, story=absorbed.id, into=change.record.id)
        case Reassigned(origin=origin, members=members):
            moved = {member.key: member.revision for member in members}
            event_type = "split" if change.size == len(members) else "moved"
            return create_story_event(event_type, change, parent=origin.id, moved=moved)
        case Reattributed(original=original, copy=copy):
            details = Reattribution(original.id, copy.id, copy.key, copy.revision, original.key)
            return create_story_event("reattributed", change, reattribution=details)
    return None


def create_story_event(
    type: StoryChange, change: Change[StoryRecord], story: str | None = None, **fields: Any
) -> StoryEvent:
    """Return an event with a deterministic id, so that a replay produces the same one."""
    story = story or change.record.id
    # One article can cause several events of one type, which then differ in the story's size.
    occurrence = change.sequence, change.size, fields.get("moved")
    return StoryEvent(
        id=compute_digest(type, story, None if type in _ONCE_PER_STORY else occurrence),
        type=type,
        story=story,
        name=change.record.name,
        size=change.size,
        sources=len(change.record.sources),
        time=timestamp_to_datetime(change.time),
        **fields,
    )
