"""Queries that select the clusters which a stage loads or closes."""

from sqlalchemy import Connection

from newsprism.clustering.records import StoryRecord
from newsprism.storage.clusters import STORIES
from newsprism.storage.schema import stories, topics

IS_LIVE_TOPIC = topics.c.status == "live"
IS_NON_EMPTY_STORY = stories.c.size > 0


def find_inactive_stories(
    connection: Connection, cutoff: int, excluded_times: range, limit: int
) -> list[StoryRecord]:
    """Return live stories that end before `cutoff` and outside `excluded_times`, oldest first."""
    rows = STORIES.find_clusters(
        connection,
        stories.c.status == "live",
        stories.c.last < cutoff,
        ~stories.c.last.between(excluded_times[0], excluded_times[-1]),
        order=[stories.c.last, stories.c.id],
        limit=limit,
    )
    return [record for record, _ in rows]
