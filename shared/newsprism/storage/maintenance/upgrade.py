"""The crash-safe conversion of a format 1 state into the database."""

import fcntl
import logging
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import Connection

from newsprism.errors import NewsprismError
from newsprism.intake.positions import read_positions
from newsprism.storage import properties
from newsprism.storage.feeds import import_positions
from newsprism.storage.header import find_header
from newsprism.storage.maintenance import format_1
from newsprism.storage.maintenance.replacement import clear_tables, drop_leases
from newsprism.storage.old_formats import move_old_files
from newsprism.storage.opening import State

log = logging.getLogger(__name__)

FEEDS_FILE = "feeds.json"
CONVERTED_PROPERTY = "format-1-converted"  # set until the old files have been moved


def upgrade_directory(state: State, directory: Path, annotate: format_1.Annotate) -> None:
    """Convert the files in `directory`, and move them only after the transaction has committed."""
    with state.database.write() as connection:
        if find_header(connection) is None and format_1.is_in_directory(directory):
            log.info("converting the state from format 1", extra={"state": str(directory)})
            with ExitStack() as locks:
                for store in format_1.STORES:
                    _lock_out_old_version(locks, directory / store)
                format_1.convert_points(
                    connection, format_1.read_directory_points(directory), annotate
                )
            _import_feeds(connection, directory)
            properties.write(connection, CONVERTED_PROPERTY, True)
    with state.database.write() as connection:
        if properties.read(connection, CONVERTED_PROPERTY, bool):
            keep_format_1_files(directory)
            properties.remove(connection, CONVERTED_PROPERTY)


def keep_format_1_files(state_directory: Path) -> None:
    """Move the files of format 1 to `format-1/`, where they are not converted again."""
    move_old_files(state_directory, "1", [FEEDS_FILE, *format_1.STORES])


def migrate_server(state: State, overwrite: bool, annotate: format_1.Annotate) -> None:
    """Convert the Qdrant server's collections, and leave them unchanged."""
    with state.database.write() as connection:
        clear_tables(connection, overwrite)
        format_1.convert_points(connection, format_1.read_server_points(state.settings), annotate)
        drop_leases(connection)
        if state.settings.state:
            _import_feeds(connection, state.settings.state)


def _import_feeds(connection: Connection, directory: Path) -> None:
    if (directory / FEEDS_FILE).exists():
        import_positions(connection, read_positions(directory / FEEDS_FILE))


def _lock_out_old_version(locks: ExitStack, store: Path) -> None:
    lock = locks.enter_context((store / "owner.lock").open("a"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise NewsprismError(f"an older newsprism is using {store.parent}: stop it first") from None
