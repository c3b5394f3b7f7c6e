"""Use cases for projects, each of which owns its watches and briefings and names destinations."""

from collections.abc import Sequence

from msgspec import Struct, structs

from newsprism.core.access import DEFAULT_PROJECT, derive_id, get_actor
from newsprism.errors import Conflict, InvalidInput
from newsprism.settings.alerts import DESTINATION_NAME, NO_DESTINATION
from newsprism.storage import projects as storage
from newsprism.storage.alerts.briefings import read_briefing_rows
from newsprism.storage.alerts.destinations import read_default_destination, read_destinations
from newsprism.storage.alerts.outbox import cancel_alerts, reset_progress
from newsprism.storage.alerts.watches import read_watch_rows
from newsprism.storage.database import Connection, Database
from newsprism.storage.queries.reader import Reader
from newsprism.text.single_line import to_single_line
from newsprism.usecases.changes import begin_change

MAX_PROJECTS = 500
MAX_NAME_LENGTH = 60
MAX_DESTINATIONS = 50  # Per project.


class Project(Struct):
    id: str
    name: str
    destinations: list[str]  # The destinations that it may use.
    default_destination: str | None  # Used by watches and briefings that select none.


def list_projects(reader: Reader) -> list[Project]:
    """Return the projects that the actor may select, the default one first."""
    actor, projects = get_actor(), storage.read_projects(reader.connection).values()
    return [_build_view(reader.connection, item) for item in projects if actor.is_member(item.id)]


def add_project(database: Database, name: str, destinations: Sequence[str] = ()) -> Project:
    """Create a project. Its `destinations` may be named before the operator defines them."""
    name = _validate_name(name)
    project = storage.Project(derive_id(name), name, _validate_destinations(destinations))
    with begin_change(database, "administer") as change:
        projects = storage.read_projects(change.connection)
        if project.id in projects:
            raise Conflict(f"project {projects[project.id].name} already exists")
        if len(projects) >= MAX_PROJECTS:
            raise InvalidInput(f"at most {MAX_PROJECTS} projects are allowed: remove one first")
        storage.write_project(change.connection, project)
        change.record(f"added the project {name}, {_describe_destinations(project)}")
        return _build_view(change.connection, project)


def update_project(database: Database, name: str, destinations: Sequence[str]) -> Project:
    """Replace the destinations of a project. Undelivered messages follow the new list."""
    with begin_change(database, "administer") as change:
        previous = storage.read_project(change.connection, derive_id(name))
        project = structs.replace(previous, destinations=_validate_destinations(destinations))
        if project != previous:
            storage.write_project(change.connection, project)
            _restart_rerouted_messages(change.connection, previous, project)
            change.record(f"changed the project {project.name}, {_describe_destinations(project)}")
        return _build_view(change.connection, project)


def remove_project(database: Database, name: str) -> Project:
    """Delete a project with everything that it owns. Articles are shared, and stay."""
    with begin_change(database, "administer") as change:
        project = storage.read_project(change.connection, derive_id(name))
        if project.id == DEFAULT_PROJECT:
            raise InvalidInput(f"the project {DEFAULT_PROJECT} cannot be removed")
        storage.delete_project(change.connection, project.id)
        change.record(f"removed the project {project.name}")
        return _build_view(change.connection, project)


def _validate_name(name: str) -> str:
    name = to_single_line(name)
    id = derive_id(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInput(f"a project's name must have 1 to {MAX_NAME_LENGTH} characters")
    if not (id[0].isalnum() and id.isprintable()) or "/" in id:
        raise InvalidInput("a project's name must start with a letter or digit, and have no slash")
    return name


def _validate_destinations(destinations: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for name in destinations))
    names = [name for name in names if name not in ("", NO_DESTINATION)]
    # The message omits the value, which may be a pasted URL with credentials.
    if not all(map(DESTINATION_NAME.fullmatch, names)):
        raise InvalidInput(
            "a project names each destination by the NAME of a --destination NAME=URL: "
            "at most 40 letters, digits and dashes"
        )
    if len(names) > MAX_DESTINATIONS:
        raise InvalidInput(f"a project allows at most {MAX_DESTINATIONS} destinations")
    return names


def _restart_rerouted_messages(
    connection: Connection, previous: storage.Project, project: storage.Project
) -> None:
    """Discard the delivery progress that was made at a destination which no longer applies."""
    first = read_default_destination(connection)
    for row in read_watch_rows(connection, project.id):
        if (route := project.route(row.destination, first)) != previous.route(
            row.destination, first
        ):
            cancel_alerts(connection, [row.id], keep_matches=route is not None)
    for row in read_briefing_rows(connection, project.id):
        if project.route(row.destination, first) != previous.route(row.destination, first):
            reset_progress(connection, row.id)


def _describe_destinations(project: storage.Project) -> str:
    return f"which sends to {', '.join(project.destinations or ['no destination'])}"


def _build_view(connection: Connection, project: storage.Project) -> Project:
    if (names := project.destinations) is not None:
        return Project(project.id, project.name, names, project.route(None, ""))
    names = list(filter(project.allows, read_destinations(connection)))
    default = project.route(None, read_default_destination(connection))
    return Project(project.id, project.name, names, default or None)
