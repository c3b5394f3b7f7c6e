"""The tables, which are the same on SQLite and PostgreSQL.

Every module of this package is imported here, so that `metadata` is always complete. A change to
a table needs an Alembic revision in `state/migrations/versions`.
"""

import importlib
import pkgutil

from newsprism.storage.schema.articles import article_texts, article_topics, articles, vectors
from newsprism.storage.schema.base import metadata
from newsprism.storage.schema.clusters import (
    fingerprints,
    stories,
    story_members,
    topic_members,
    topics,
)
from newsprism.storage.schema.control import counters, decisions, events, properties

for module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(module.name)

__all__ = [
    "article_texts",
    "article_topics",
    "articles",
    "counters",
    "decisions",
    "events",
    "fingerprints",
    "metadata",
    "properties",
    "stories",
    "story_members",
    "topic_members",
    "topics",
    "vectors",
]
