"""The `api_keys` table."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select, update

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.schema.accounts import api_keys


class ApiKey(Struct):
    """An API key without its secret."""

    id: str
    project: str
    name: str
    read_only: bool
    created_at: datetime
    revoked_at: datetime | None


def read_api_keys(connection: Connection, **columns: object) -> list[ApiKey]:
    """Return the keys that have the values in `columns`, the oldest first."""
    query = select(api_keys).filter_by(**columns).order_by(api_keys.c.created_at)
    return [
        ApiKey(
            row.id,
            row.project,
            row.name,
            row.read_only,
            timestamp_to_datetime(row.created_at),
            row.revoked_at and timestamp_to_datetime(row.revoked_at),
        )
        for row in connection.execute(query)
    ]


def insert_api_key(connection: Connection, **values: object) -> None:
    connection.execute(api_keys.insert(), values)


def mark_revoked(connection: Connection, id: str, now: float) -> None:
    connection.execute(update(api_keys).filter_by(id=id).values(revoked_at=now))
