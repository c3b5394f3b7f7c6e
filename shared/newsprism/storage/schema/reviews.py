"""The tables of a project's corrections and annotations. Deleting an article deletes its rows."""

from sqlalchemy import Boolean, Column, Double, Index, Table, Text

from newsprism.storage.schema.base import (
    Int64,
    metadata,
    primary_key,
    project_column,
    required_column,
)

watch_verdicts = Table(
    "watch_verdicts",
    metadata,
    primary_key("watch", Text),
    primary_key("number", Int64),
    required_column("is_relevant", Boolean),
    Column("author", Text),
    required_column("time", Double),
)

article_tags = Table(
    "article_tags",
    metadata,
    project_column(primary_key=True),
    primary_key("tag", Text),
    primary_key("number", Int64),
    Index("article_tags_by_number", "number"),
)

article_reviews = Table(
    "article_reviews",
    metadata,
    project_column(primary_key=True),
    primary_key("number", Int64),
    Column("author", Text),
    required_column("time", Double),
)

article_notes = Table(
    "article_notes",
    metadata,
    primary_key("id", Text),
    project_column(),
    required_column("number", Int64),
    required_column("text", Text),
    Column("author", Text),
    required_column("time", Double),
    Index("article_notes_by_number", "number"),
)

REVIEW_TABLES = watch_verdicts, article_tags, article_reviews, article_notes
