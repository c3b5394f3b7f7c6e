"""The tables of projects, and of the changes that people have made."""

from sqlalchemy import Column, Double, Index, Table, Text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column

# The default project exists without a row, until it names its destinations.
projects = Table(
    "projects",
    metadata,
    primary_key("id", Text),
    required_column("name", Text),
    required_column("destinations", Text),  # a JSON list of names, the default first
)

changes = Table(
    "changes",
    metadata,
    primary_key("number", Int64),
    Column("project", Text),  # null for an administrative change
    Column("author", Text),  # null for the operator
    required_column("time", Double),
    required_column("description", Text),
    Index("changes_by_project", "project", "number"),
)
