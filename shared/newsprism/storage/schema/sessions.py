"""The table of console sessions, which backups exclude."""

from sqlalchemy import Column, Table, Text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column

sessions = Table(
    "sessions",
    metadata,
    primary_key("id", Text),  # an HMAC of the cookie, keyed by the console's token
    required_column("expires_at", Int64),
    Column("user_id", Text),  # null for a session of the token
    info={"private": True},
)
