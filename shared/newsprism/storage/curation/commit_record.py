"""The database's side of the two-phase commit in `models.prepared`."""

from contextlib import closing, suppress
from pathlib import Path

from newsprism.errors import NewsprismError
from newsprism.models.prepared import Coordinator
from newsprism.settings import Settings
from newsprism.storage.curation.history import find_decision
from newsprism.storage.database import Database
from newsprism.storage.header import read_header
from newsprism.storage.opening import DATABASE_FILE, State


def build_coordinator(state: State, decision_id: str) -> Coordinator:
    database = state.database
    path = str(Path(database.name).resolve()) if database.is_sqlite else None
    return Coordinator(decision_id, state.read_header().id, path)


def check_commit(settings: Settings, coordinator: Coordinator) -> bool | None:
    """Return whether the decision was committed, or None if its database cannot be read.

    Try the state in `settings`, and then the SQLite file that `coordinator` names.
    """
    paths = [settings.state and settings.state / DATABASE_FILE, coordinator.sqlite_path]
    files = filter(Path.is_file, map(Path, filter(None, paths)))
    locations: list[Path | str | None] = [settings.database_url, *files]
    for location in filter(None, locations):
        # The write lock waits for a commit that a killed client has left in progress.
        with (
            suppress(NewsprismError),
            closing(Database(location)) as database,
            database.write() as connection,
        ):
            if read_header(connection).id == coordinator.state_id:
                return find_decision(connection, id=coordinator.decision_id) is not None
    return None
