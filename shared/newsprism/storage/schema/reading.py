"""The indexes that serve only the query layer."""

from sqlalchemy import Index, literal_column, or_

from newsprism.storage.schema.articles import articles
from newsprism.storage.schema.clusters import stories, topics

MIN_SIZE = 3  # Lists show a discovered topic once it has this many articles, or is curated.

# A partial index serves only a condition that has the same literals, and no parameters.
IS_LISTED = or_(
    topics.c.size >= literal_column(str(MIN_SIZE)),
    topics.c.curated,
    topics.c.status == literal_column("'known'"),
)

# Covering indexes, for listing and counting a facet value's articles by time.
for facet in ("source", "language", "section", "country"):
    Index(f"articles_by_{facet}", articles.c[facet], articles.c.time)

# Covering indexes, for the largest stories and topics of a period.
_unmerged = stories.c.merged_into.is_(None)
Index(
    "stories_by_size",
    stories.c.size,
    stories.c.last,
    stories.c.first,
    stories.c.emerged,
    sqlite_where=_unmerged,
    postgresql_where=_unmerged,
)
Index("topics_by_size", topics.c.size)
Index(
    "topics_with_weight",
    topics.c.id,
    topics.c.status,
    topics.c.first,
    topics.c.muted,
    topics.c.size,
    topics.c.curated,
    sqlite_where=IS_LISTED,
    postgresql_where=IS_LISTED,
)
Index("topics_by_muted", topics.c.muted)
