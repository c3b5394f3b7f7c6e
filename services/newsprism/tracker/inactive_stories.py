"""Selects the stories to close for inactivity."""

from collections.abc import Callable
from operator import attrgetter

from newsprism.clustering.records import StoryRecord
from newsprism.tracker.clock import Clock
from newsprism.tracker.engine import StoryEngine

CLOSING_INTERVAL = 128  # articles between two checks
MAX_CLOSED_STORIES = 512  # per check
# Feeds are unsorted, so a story stays open for this many articles after its last change.
MIN_IDLE_ARTICLES = 100


def select_stories_to_close(
    engine: StoryEngine, clock: Clock, find_inactive: Callable[[int, range, int], list[StoryRecord]]
) -> list[StoryRecord]:
    """Return the live stories that ended more than the horizon before stream time, oldest first.

    `find_inactive` queries the stored stories, given the cutoff, the excluded times and a limit.
    """
    horizon = int(engine.candidates.horizon)
    # Stories near a running backfill stay open, and must not count against the limit.
    active_times = range(clock.median - horizon, clock.median + horizon + 1)
    cutoff = clock.furthest - horizon
    stored = find_inactive(cutoff, active_times, MAX_CLOSED_STORIES + len(engine.modified))
    current = {story.id: engine.candidates.records.get(story.id, story) for story in stored}
    inactive = (
        story
        for story in (current | engine.modified).values()
        if story.status == "live" and story.last < cutoff and story.last not in active_times
    )
    return [
        story
        for story in sorted(inactive, key=attrgetter("last", "id"))[:MAX_CLOSED_STORIES]
        if story.sequence + MIN_IDLE_ARTICLES <= engine.sequence
        and clock.has_passed(story.last, horizon)
    ]
