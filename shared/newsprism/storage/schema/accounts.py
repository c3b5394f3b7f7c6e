"""The tables of users, their projects, API keys and failed sign-ins."""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text

from newsprism.storage.schema.base import metadata, primary_key, project_column, required_column

users = Table(
    "users",
    metadata,
    primary_key("id", Text),
    required_column("name", Text),
    required_column("role", Text),
    required_column("can_curate", Boolean),
    Column("password_hash", Text),  # Argon2id; null allows only OpenID Connect.
    Column("identity", Text),  # a digest of the issuer and subject of the first OpenID sign-in
    required_column("feed_secret", Text),  # signs the URLs of the user's Atom feeds
)

memberships = Table(
    "memberships", metadata, primary_key("user_id", Text), project_column(primary_key=True)
)

api_keys = Table(
    "api_keys",
    metadata,
    primary_key("id", Text),
    project_column(),
    required_column("name", Text),
    required_column("digest", Text),  # the SHA-256 of the key
    required_column("read_only", Boolean),
    required_column("created_at", Double),
    Column("revoked_at", Double),
)

sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    primary_key("id", Text),  # a digest of the submitted name, which need not be a user's
    required_column("failures", Integer),
    required_column("attempted_at", Double),
    info={"private": True},
)
