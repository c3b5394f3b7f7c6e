"""The `projects` table."""

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, select

from newsprism.core.access import DEFAULT_PROJECT
from newsprism.errors import NotFound
from newsprism.storage import properties
from newsprism.storage.schema import metadata
from newsprism.storage.schema.projects import projects
from newsprism.storage.schema.watches import briefings, messages, watches
from newsprism.storage.statements import AnyRow, upsert_rows

# Every destination that a project other than the default one has ever named.
_RESERVED_DESTINATIONS = "projects:reserved"


class ProjectNotFoundError(NotFound):
    def __init__(self, id: str) -> None:
        super().__init__(f"no project is called {id[:100]!r}")
        self.id = id


class Project(Struct):
    id: str
    name: str
    # The first is its default. None, only for the default project, allows all but `reserved`.
    destinations: list[str] | None = None
    reserved: list[str] = []

    def allows(self, destination: str) -> bool:
        """Return whether a watch or a briefing of this project may select `destination`."""
        if self.destinations is None:
            return destination not in self.reserved
        return destination in self.destinations

    def route(self, destination: str | None, first_configured: str) -> str | None:
        """Return where a message for `destination` goes, or None if it must not be sent.

        `first_configured` is the operator's first destination. A selection that the default
        project made before another project named the same destination remains valid.
        """
        if self.destinations is None:
            return destination or (first_configured if self.allows(first_configured) else None)
        name = destination or next(iter(self.destinations), None)
        return name if name in self.destinations else None


def read_projects(connection: Connection) -> dict[str, Project]:
    """Return the projects by id: the default one, and then the others in alphabetical order."""
    stored = {row.id: _decode_project(row) for row in connection.execute(select(projects))}
    return {DEFAULT_PROJECT: _build_default(connection)} | dict(sorted(stored.items()))


def read_project(connection: Connection, id: str) -> Project:
    """Return the project `id`, or raise `ProjectNotFoundError`."""
    query = select(projects).where(projects.c.id == id)
    if id.isprintable() and (row := connection.execute(query).first()):
        return _decode_project(row)
    if id != DEFAULT_PROJECT:
        raise ProjectNotFoundError(id)
    return _build_default(connection)


def has_project(connection: Connection, id: str) -> bool:
    query = select(projects.c.id).where(projects.c.id == id)
    return id == DEFAULT_PROJECT or (id.isprintable() and connection.scalar(query) is not None)


def write_project(connection: Connection, project: Project) -> None:
    destinations = project.destinations or []
    row = {"id": project.id, "name": project.name}
    upsert_rows(
        connection, projects, [row | {"destinations": msgspec.json.encode(destinations).decode()}]
    )
    if project.id != DEFAULT_PROJECT:
        reserved = {*_build_default(connection).reserved, *destinations}
        properties.write(connection, _RESERVED_DESTINATIONS, sorted(reserved))


def delete_project(connection: Connection, id: str) -> None:
    """Delete the project, and its rows in every table that has a `watch` or `project` column."""
    watch_ids = select(watches.c.id).where(watches.c.project == id)
    briefing_ids = select(briefings.c.id).where(briefings.c.project == id)
    connection.execute(delete(messages).where(messages.c.briefing.in_(briefing_ids)))
    for column, values in (("watch", watch_ids), ("project", [id])):
        for table in metadata.sorted_tables:
            if column in table.c:
                connection.execute(delete(table).where(table.c[column].in_(values)))
    connection.execute(delete(projects).where(projects.c.id == id))


def _build_default(connection: Connection) -> Project:
    reserved = properties.read(connection, _RESERVED_DESTINATIONS, list[str])
    return Project(DEFAULT_PROJECT, DEFAULT_PROJECT, None, reserved or [])


def _decode_project(row: AnyRow) -> Project:
    return Project(row.id, row.name, msgspec.json.decode(row.destinations, type=list[str]))
