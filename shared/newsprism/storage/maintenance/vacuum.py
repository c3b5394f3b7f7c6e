"""Rewriting the database's files, which erases and releases their free space."""

import time

from sqlalchemy import Connection, exc

from newsprism.storage.database import Database

# In seconds. It is short, because writers queue behind a vacuum that waits for a reader.
READER_TIMEOUT = 5

_OWN_TABLES = """
    SELECT quote_ident(tablename) FROM pg_tables
    WHERE tableowner = current_user AND schemaname = current_schema
"""
_OLDER_SNAPSHOTS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
      AND backend_xmin IS NOT NULL AND xact_start < %(since)s
"""


def vacuum_database(database: Database) -> bool:
    """Vacuum, and return False if a reader's snapshot has retained deleted data in the files."""
    with database.autocommit() as connection:
        try:
            return (
                _vacuum_sqlite(connection) if database.is_sqlite else _vacuum_postgresql(connection)
            )
        finally:
            connection.invalidate()  # The connection's short timeout must not return to the pool.


def _vacuum_sqlite(connection: Connection) -> bool:
    connection.exec_driver_sql("VACUUM")
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {READER_TIMEOUT * 1000}")
    is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    return not is_busy


def _vacuum_postgresql(connection: Connection) -> bool:
    since = {"since": connection.exec_driver_sql("SELECT now()").scalar()}
    deadline = time.monotonic() + READER_TIMEOUT
    while connection.exec_driver_sql(_OLDER_SNAPSHOTS, since).scalar():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    connection.exec_driver_sql(f"SET lock_timeout = '{READER_TIMEOUT}s'")
    try:
        for table in connection.exec_driver_sql(_OWN_TABLES).scalars().all():
            connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table}")
    except exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != "55P03":  # lock_not_available
            raise
        return False
    return True
