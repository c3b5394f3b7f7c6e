"""Replacing a state's contents and its model directory atomically.

The database changes in one transaction. The new model directory is staged beforehand under the name
of the new index epoch, so any process that finds that epoch committed can finish the swap.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from msgspec.structs import replace
from sqlalchemy import Connection, delete, select

from newsprism.errors import Conflict
from newsprism.storage import fulltext
from newsprism.storage.alerts.watches import ALL_EMERGING
from newsprism.storage.header import find_header, generate_id, write_header
from newsprism.storage.old_formats import MODEL_DIRECTORY
from newsprism.storage.opening import State
from newsprism.storage.schema import articles, metadata, properties
from newsprism.storage.statements import batched

_STAGING_PREFIX = "staged-model-"
# Services fill these tables merely by starting. A row in any other table counts as user data.
_BOOKKEEPING_TABLES = {
    "changes",
    "counters",
    "destinations",
    "properties",
    "sessions",
    "sign_in_attempts",
    "topics",
    "uploads",
}


@contextmanager
def replace_state(state: State) -> Iterator[tuple[Connection, Path | None]]:
    """Yield the write connection, and the path at which a model directory may be staged.

    An empty staged directory causes the current model to be archived.
    """
    directory, epoch = state.settings.state, generate_id()
    with state.database.write() as connection:
        for abandoned in directory.glob(f"{_STAGING_PREFIX}*") if directory else ():
            shutil.rmtree(abandoned)
        yield connection, directory and directory / f"{_STAGING_PREFIX}{epoch}"
        if header := find_header(connection):
            write_header(connection, replace(header, index_epoch=epoch, epoch=epoch))
    finish_replacement(state)


def finish_replacement(state: State) -> None:
    """Swap in a staged model whose replacement has committed."""
    directory = state.settings.state
    if directory is None or not any(directory.glob(f"{_STAGING_PREFIX}*")):
        return
    with state.database.read() as connection:
        header = find_header(connection)
    staged, model = (
        directory / f"{_STAGING_PREFIX}{header and header.index_epoch}",
        directory / MODEL_DIRECTORY,
    )
    with FileLock(directory / "swap.lock"):
        if not staged.exists():
            return
        if any(staged.iterdir()):
            shutil.rmtree(model, ignore_errors=True)
            staged.rename(model)
            return
        if model.exists():
            model.rename(f"{model}-{datetime.now(UTC):%Y%m%d%H%M%S}")
        staged.rmdir()


def clear_tables(connection: Connection, overwrite: bool) -> None:
    """Delete every record. Without `overwrite`, raise `Conflict` if there is user data."""
    if not overwrite and (names := _list_tables_with_user_data(connection)):
        raise Conflict(
            f"the state already holds data ({', '.join(names)}); give --replace to overwrite it"
        )
    for numbers in batched(connection.scalars(select(articles.c.number)).all()):
        fulltext.remove(connection, numbers)
    fulltext.purge(connection)
    for table in metadata.sorted_tables:
        connection.execute(delete(table))


def _list_tables_with_user_data(connection: Connection) -> list[str]:
    names = []
    for table in metadata.sorted_tables:
        query = select(table).limit(1)
        if table.name == "watches":  # The notifier creates this one watch by itself.
            query = query.where(table.c.id != ALL_EMERGING.id)
        if table.name not in _BOOKKEEPING_TABLES and connection.execute(query).first():
            names.append(table.name)
    return names


def drop_leases(connection: Connection) -> None:
    """Fence off a running tracker, whose cached state is now stale."""
    connection.execute(delete(properties).where(properties.c.name.startswith("lease:")))
