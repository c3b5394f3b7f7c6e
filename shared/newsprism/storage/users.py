"""The tables `users`, `memberships` and `sign_in_attempts`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, delete, select, update

from newsprism.storage.schema.accounts import memberships, sign_in_attempts, users
from newsprism.storage.statements import AnyRow, insert_rows, upsert_rows

Role = Literal["admin", "analyst", "viewer"]


class User(Struct):
    """An account without its secrets."""

    id: str
    name: str
    role: Role
    projects: list[str]  # The ids of its projects. An admin acts in every project.
    can_curate: bool  # Applies to an analyst.
    has_password: bool


def has_users(connection: Connection) -> bool:
    return connection.scalar(select(users.c.id).limit(1)) is not None


def read_users(connection: Connection, id: str | None = None) -> list[User]:
    """Return all users in alphabetical order, or only the user `id`."""
    query, members = select(users), select(memberships)
    if id is not None:
        query, members = query.filter_by(id=id), members.filter_by(user_id=id)
    projects = defaultdict(list)
    for row in connection.execute(members):
        projects[row.user_id].append(row.project)
    return [
        User(
            row.id,
            row.name,
            row.role,
            sorted(projects[row.id]),
            row.can_curate,
            row.password_hash is not None,
        )
        for row in sorted(connection.execute(query), key=lambda row: row.id)
    ]


def read_credentials(connection: Connection, id: str | None = None) -> Sequence[AnyRow]:
    """Return `id`, `password_hash`, `identity` and `feed_secret` of all users, or of one."""
    query = select(*users.c["id", "password_hash", "identity", "feed_secret"])
    return connection.execute(query if id is None else query.filter_by(id=id)).all()


def insert_user(connection: Connection, **values: object) -> None:
    connection.execute(users.insert(), values)


def update_user_row(connection: Connection, id: str, **values: object) -> None:
    if values:
        connection.execute(update(users).filter_by(id=id).values(values))


def replace_memberships(connection: Connection, id: str, projects: Iterable[str]) -> None:
    connection.execute(delete(memberships).filter_by(user_id=id))
    insert_rows(connection, memberships, [{"user_id": id, "project": name} for name in projects])


def delete_user(connection: Connection, id: str) -> None:
    replace_memberships(connection, id, ())
    connection.execute(delete(users).filter_by(id=id))


def read_failures(connection: Connection, id: str) -> tuple[int, float]:
    """Return the number of consecutive failed sign-ins for `id`, and the time of the last."""
    row = connection.execute(select(sign_in_attempts).filter_by(id=id)).first()
    return (row.failures, row.attempted_at) if row else (0, 0)


def write_failures(connection: Connection, id: str, failures: int, now: float) -> None:
    row = {"id": id, "failures": failures, "attempted_at": now}
    upsert_rows(connection, sign_in_attempts, [row])


def delete_failures(connection: Connection, id: str) -> None:
    connection.execute(delete(sign_in_attempts).filter_by(id=id))


def delete_failures_before(connection: Connection, time: float) -> None:
    connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.attempted_at < time))
