"""The transaction of a change: its permission check, its project and its author."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from newsprism.core.access import Actor, require_permission
from newsprism.storage.changes import RecordedChange, insert_change, read_changes
from newsprism.storage.database import Connection, Database
from newsprism.storage.projects import read_project
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import Page


class Change:
    """A write transaction of `actor`."""

    def __init__(self, connection: Connection, actor: Actor, is_administrative: bool) -> None:
        self.connection, self.reader = connection, Reader(connection)
        self.project, self.author = actor.project, actor.name
        self._is_administrative = is_administrative

    def record(self, description: str) -> None:
        """Add `description`, which must hold no article text, to the history."""
        project = None if self._is_administrative else self.project
        insert_change(self.connection, project, self.author, description)


@contextmanager
def begin_change(database: Database, permission: Literal["edit", "administer"]) -> Iterator[Change]:
    """Check `permission`, and open a transaction that commits unless the block raises.

    An "edit" is recorded in the actor's project. Only admins see the record of other changes.
    """
    actor = require_permission(permission)
    with database.write() as connection:
        read_project(connection, actor.project)
        yield Change(connection, actor, permission == "administer")


def list_changes(reader: Reader, skip: int = 0, limit: int = 50) -> Page[RecordedChange]:
    """Return the changes in the project and, for an admin, the administrative ones."""
    return read_changes(reader, require_permission("read").can("administer"), skip, limit)
