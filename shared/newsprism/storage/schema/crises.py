"""The tables of crisis alerts. They hold counts, and no text of any article."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from newsprism.storage.schema.base import (
    Int64,
    metadata,
    primary_key,
    project_column,
    required_column,
)

# A watch has a row while its crisis alert is enabled.
crisis_alerts = Table(
    "crisis_alerts",
    metadata,
    primary_key("watch", Text),
    project_column(),
    Column("destination", Text),  # null for the watch's own destination
    required_column("missing_matches", Int64),  # The watch is checked once this is 0 or less.
)

# Each row is an episode, with the counts of the window that started it.
crises = Table(
    "crises",
    metadata,
    primary_key("number", Int64),
    required_column("watch", Text),
    project_column(),
    required_column("kind", Text),
    required_column("time", Int64),  # the end of that window
    required_column("up_to_number", Int64),
    required_column("last_surge_at", Int64),
    required_column("articles", Integer),
    required_column("negative", Integer),
    required_column("expected_articles", Double),
    required_column("expected_negative", Double),
    Index("crises_by_watch", "watch", "number"),
)
