"""The tables of topics and stories, and of their members."""

from typing import Any

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text, text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column


def _build_cluster_columns() -> list[Column[Any]]:
    return [
        primary_key("id", Text),
        required_column("name", Text),
        required_column("status", Text),  # "live", "closed", "merged" or, for a topic, "known"
        Column("merged_into", Text),  # The target may itself be merged.
        required_column("founder", Text),  # the key of the first article
        required_column("founded", Int64),  # the stage's counter at creation
        required_column("sequence", Int64),  # the stage's counter at the last change
        required_column("size", Integer),
        required_column("named_at_size", Integer),
        required_column("first", Int64),  # the times of its earliest and latest articles
        required_column("last", Int64),
        Column(
            "summary", LargeBinary
        ),  # the centroid; null if it is to be computed from the members
    ]


def _build_cluster_indexes(table: str) -> list[Index]:
    is_merged = text("merged_into IS NOT NULL")
    return [
        *(Index(f"{table}_by_{name}", name) for name in ("sequence", "founded", "founder")),
        Index(
            f"{table}_by_target", "merged_into", sqlite_where=is_merged, postgresql_where=is_merged
        ),
    ]


def _build_member_table(name: str) -> Table:
    return Table(
        name,
        metadata,
        primary_key("key", Text),
        required_column("cluster", Text),
        required_column("score", Double),
        required_column("member", LargeBinary),  # a `Member` without its vector, in MessagePack
        Index(f"{name}_by_cluster", "cluster", "key"),
    )


# A known topic has a row too, for its name and its curation flags.
topics = Table(
    "topics",
    metadata,
    *_build_cluster_columns(),
    # excluded from automatic naming, splits, closing and merges
    required_column("curated", Boolean),
    required_column("muted", Boolean),
    required_column("retired", Boolean),  # The model no longer assigns this known topic.
    Column("promoted_to", Text),  # the known topic that its articles now have
    Index("topics_by_status", "status", "sequence"),
    *_build_cluster_indexes("topics"),
)

stories = Table(
    "stories",
    metadata,
    *_build_cluster_columns(),
    required_column("source_count", Integer),  # independent sources
    Column("emerged", Int64),
    Column("reach", Double),
    required_column("sources", Text),  # This column and the next two are JSON arrays.
    required_column("languages", Text),
    required_column("reach_features", Text),
    # excluded from automatic splits, from moves out of it, and from merges into another story
    required_column("curated", Boolean, server_default=text("false")),
    required_column("renamed", Boolean, server_default=text("false")),  # The name is a person's.
    Index("stories_by_status", "status", "last"),
    *_build_cluster_indexes("stories"),
)

topic_members = _build_member_table("topic_members")
story_members = _build_member_table("story_members")

# Articles that share a fingerprint may be copies of each other.
fingerprints = Table(
    "fingerprints",
    metadata,
    primary_key("fingerprint", Int64),
    primary_key("number", Int64),
    Index("fingerprints_by_number", "number"),
    sqlite_with_rowid=False,
)
