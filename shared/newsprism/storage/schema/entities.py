"""The tables of entities. `linking.records` describes their columns."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, SmallInteger, Table, Text, text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column

_IS_MERGED, _IS_RENAMED = text("merged_into IS NOT NULL"), text("renamed")
_REFERS = text("referent IS NOT NULL")

entities = Table(
    "entities",
    metadata,
    primary_key("id", Text),
    required_column("name", Text),
    required_column("type", Text),
    required_column("founded", Int64),
    required_column("curated", Boolean),
    required_column("renamed", Boolean),
    Column("merged_into", Text),
    Index(
        "entities_by_target", "merged_into", sqlite_where=_IS_MERGED, postgresql_where=_IS_MERGED
    ),
    Index("renamed_entities", "id", sqlite_where=_IS_RENAMED, postgresql_where=_IS_RENAMED),
    sqlite_with_rowid=False,
)

spellings = Table(
    "spellings",
    metadata,
    primary_key("id", Text),
    required_column("entity", Text),
    required_column("text", Text),
    required_column("text_votes", Integer),
    required_column("article_count", Integer),
    required_column("person_count", Integer),
    required_column("languages", Text),  # a JSON object
    required_column("displayed", Boolean),
    Index("spellings_by_entity", "entity"),
    sqlite_with_rowid=False,
)

# An inverted index, which finds "Jensen Huang" by "Huang".
spelling_words = Table(
    "spelling_words",
    metadata,
    primary_key("word", Text),
    primary_key("spelling", Text),
    Index("spelling_words_by_spelling", "spelling"),
    sqlite_with_rowid=False,
)

mentions = Table(
    "mentions",
    metadata,
    primary_key("number", Int64),
    primary_key("position", SmallInteger),
    required_column("text", Text),
    required_column("spelling", Text),
    Column("referent", Text),  # null if it equals `spelling`
    Column("start", Integer),  # null outside the passage
    Column("tone", Text),
    Column("score", Double),
    Column("override", Text),
    Index("mentions_by_spelling", "spelling"),
    Index("mentions_by_referent", "referent", sqlite_where=_REFERS, postgresql_where=_REFERS),
    sqlite_with_rowid=False,
)

# Derived from `mentions`, for filters and counts. Merges and overrides are applied.
article_entities = Table(
    "article_entities",
    metadata,
    primary_key("number", Int64),
    primary_key("entity", Text),
    required_column("time", Int64),  # a copy of `articles.time`
    Column("tone", Text),  # null for a location
    Column("score", Double),
    Index("article_entities_by_entity", "entity", "time", "number", "tone"),
    sqlite_with_rowid=False,
)
