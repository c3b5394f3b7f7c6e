"""Article counts by story."""

from sqlalchemy import func, select

from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import disable_index
from newsprism.storage.queries.views import Count
from newsprism.storage.schema import articles


def count_by_story(reader: Reader, filter: Filter, limit: int) -> list[Count]:
    """Return the ids of the `limit` stories with the most matches. Earlier ones win a tie."""
    story = disable_index(reader.connection, articles.c.story)
    query = select(story, func.count()).where(reader.build_condition(filter)).group_by(story)
    query = query.order_by(func.count().desc(), func.min(articles.c.number)).limit(limit)
    return [Count(*row) for row in reader.connection.execute(query)]
