"""Creating the schema, and upgrading it with Alembic."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from newsprism.errors import NewsprismError
from newsprism.storage import fulltext
from newsprism.storage.database import Database
from newsprism.storage.old_formats import keep_database_copy
from newsprism.storage.schema import metadata

REVISION = "3"  # the state's format version, and the head of `versions`

# Reading Alembic's table directly avoids importing Alembic in every command.
_versions = Table(
    "alembic_version", MetaData(), Column("version_num", String(32), primary_key=True)
)


def get_stored_revision(connection: Connection) -> str | None:
    """Return the database's format, or None if it has no schema yet."""
    exists = inspect(connection).has_table(_versions.name)
    return connection.scalar(select(_versions.c.version_num)) if exists else None


def check_readable(revision: str) -> None:
    if int(revision) > int(REVISION):
        raise NewsprismError(
            f"the state has format {revision}, and this newsprism reads formats up to {REVISION}: "
            "upgrade newsprism"
        )


def upgrade_schema(database: Database) -> None:
    """Bring `database` to the current schema in one transaction. Copy a SQLite file first."""
    with database.write() as connection:
        revision = get_stored_revision(connection)
        if revision is None:
            create_schema(connection)
        elif revision != REVISION:
            check_readable(revision)
            with ExitStack() as stack:
                if database.is_sqlite:
                    stack.enter_context(keep_database_copy(Path(database.name), revision))
                run_alembic(connection)


def migrate_restored_rows(connection: Connection, backup_format: int) -> None:
    """Apply the data migrations that an upgrade from `backup_format` would have applied."""
    for revision in range(backup_format + 1, int(REVISION) + 1):
        import_module(f"{__name__}.versions.format_{revision}").migrate_data(connection)


def create_schema(connection: Connection) -> None:
    metadata.create_all(connection, checkfirst=False)
    fulltext.create(connection)
    _versions.create(connection)
    connection.execute(_versions.insert().values(version_num=REVISION))


def run_alembic(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
