"""The console's browser sessions."""

from sqlalchemy import Connection, delete, select

from newsprism.storage.schema.sessions import sessions
from newsprism.storage.statements import AnyRow


def add_session(
    connection: Connection, id: str, user_id: str | None, now: int, expires_at: int
) -> None:
    """Store a session, and delete those that have expired by `now`."""
    connection.execute(delete(sessions).where(sessions.c.expires_at <= now))
    connection.execute(sessions.insert().values(id=id, user_id=user_id, expires_at=expires_at))


def find_session(connection: Connection, id: str) -> AnyRow | None:
    return connection.execute(select(sessions).where(sessions.c.id == id)).first()


def delete_user_sessions(connection: Connection, user_id: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.user_id == user_id))


def delete_session(connection: Connection, id: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.id == id))
