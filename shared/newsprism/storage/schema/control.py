"""The tables of counters, properties, outbox events and decisions."""

from sqlalchemy import Column, Double, Index, LargeBinary, Table, Text, text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column

counters = Table("counters", metadata, primary_key("name", Text), required_column("value", Int64))

# A property is one small value in MessagePack, such as the header, a lease or the stream's clock.
properties = Table(
    "properties", metadata, primary_key("name", Text), required_column("value", LargeBinary)
)

_IS_BURST = text("type = 'burst'")  # Grafana lists the latest of these rare events.

# The outbox. A counter per channel holds the last published sequence number.
events = Table(
    "events",
    metadata,
    primary_key("channel", Text),  # "topics", "stories" or "entities"
    primary_key("sequence", Int64),
    required_column("type", Text),
    Column("subject", Text),  # a topic's, story's or entity's id, or an article's key
    required_column("time", Int64),
    required_column("payload", Text),  # the event in JSON
    Index("events_by_subject", "subject"),
    Index("bursts", "sequence", postgresql_where=_IS_BURST, sqlite_where=_IS_BURST),
)

decisions = Table(
    "decisions",
    metadata,
    primary_key("number", Int64),
    required_column("id", Text, unique=True),  # derived from the command's id
    required_column("action", Text),
    required_column("subject", Text),  # a topic's id or, for a correction, an article's key
    required_column("time", Double),
    required_column("description", Text),
    Column("before", Text),  # an `UndoRecord` in JSON; null if it cannot be undone
    Column("undone_by", Int64),
    Column("author", Text),  # null for the operator
)
