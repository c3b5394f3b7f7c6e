"""Transactions on SQLite and PostgreSQL.

On both, readers see a snapshot without blocking, and writers are serialised. So a number that a
writer allocates from a counter also gives the commit order.
"""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, create_engine, event, exc, make_url
from sqlalchemy import Connection as Connection

from newsprism.core.redaction import has_ambiguous_password
from newsprism.errors import NewsprismError, Unavailable

WRITE_TIMEOUT = 300  # seconds to wait for the write lock, which a vacuum can hold for long
STALL_SECONDS = 15  # On PostgreSQL, a lock holder that is idle this long is disconnected.

_SQLITE_PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -49152;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA journal_size_limit = 33554432;
"""
# These persist in the file, and the first two can only be set while it is empty.
_SQLITE_FILE_PRAGMAS = """
    PRAGMA page_size = 8192;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
"""
_LIMIT_EXCEEDED = "54"  # PostgreSQL's SQLSTATE class for an oversized value or statement
_WRITE_LOCK = 0x6E657773  # the key of PostgreSQL's advisory lock
_TERMINATE_STALLED_WRITER = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND objid = {_WRITE_LOCK} AND granted
      AND datname = current_database() AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - make_interval(secs => %(seconds)s)
"""


class Database:
    """A thread-safe connection pool. Transient errors raise `Unavailable`."""

    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file, or the URL of a PostgreSQL database."""
        self.is_sqlite = isinstance(location, Path)
        if isinstance(location, Path):
            url, self.name = URL.create("sqlite", database=str(location)), str(location)
            arguments = {"timeout": WRITE_TIMEOUT, "isolation_level": None}
        else:
            url, arguments = _parse_postgresql_url(location), {"connect_timeout": 10}
            self.name = f"the database {url.database} on {url.host or 'this machine'}"
        self.engine = create_engine(
            url,
            connect_args=arguments,
            hide_parameters=True,
            pool_pre_ping=not self.is_sqlite,
            max_overflow=50,
            pool_use_lifo=True,  # SQLite drops a connection's page cache when another one writes.
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Open a transaction that sees one snapshot of the database."""
        with self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Open the exclusive write transaction, which commits unless the block raises."""
        with self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                _lock_postgresql(connection)
            yield connection
            connection.commit()

    @contextmanager
    def autocommit(self) -> Iterator[Connection]:
        """Open a connection for statements that cannot run in a transaction, such as VACUUM."""
        with self._connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    def release_free_pages(self) -> None:
        """Shrink a SQLite file after deletions. On PostgreSQL, autovacuum reuses the space."""
        if self.is_sqlite:
            with self.autocommit() as connection:
                # Only a script runs this pragma to completion; a statement frees one page.
                connection.connection.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise Unavailable(f"all connections to {self.name} are busy") from error
        except (exc.DataError, exc.IntegrityError):
            raise
        except exc.DBAPIError as error:
            if (getattr(error.orig, "sqlstate", None) or "").startswith(_LIMIT_EXCEEDED):
                raise  # A retry cannot succeed, so the failure policy must find the record.
            message = f"cannot use {self.name}: {str(error.orig).splitlines()[0]}"
            if error.connection_invalidated or isinstance(error, exc.OperationalError):
                raise Unavailable(message) from error
            raise NewsprismError(message) from error


def _parse_postgresql_url(text: str) -> URL:
    format_error = NewsprismError(
        "database-url must look like postgresql://USER:PASSWORD@HOST/NAME"
    )
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise format_error from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise format_error
    # SQLAlchemy ends a password at its first "@", and errors would quote the rest as the host.
    is_unparsed = url.password is None and has_ambiguous_password(text)
    if is_unparsed or re.search(r"://[^:]*:.*@.*@", text, re.DOTALL):
        raise NewsprismError('database-url has an ambiguous "@": in a password, write it as %40')
    return url.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    if connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
        connection.executescript(_SQLITE_FILE_PRAGMAS)
    connection.executescript(_SQLITE_PRAGMAS)


def _lock_postgresql(connection: Connection) -> None:
    """Acquire the write lock, disconnecting a holder that has stalled."""
    deadline = time.monotonic() + WRITE_TIMEOUT
    while True:
        try:
            connection.exec_driver_sql(
                "SELECT set_config('lock_timeout', '3s', true),"
                f" pg_advisory_xact_lock({_WRITE_LOCK}), set_config('lock_timeout', '0', true)"
            )
            return
        except exc.OperationalError as error:
            if error.connection_invalidated or time.monotonic() > deadline:
                raise
        connection.rollback()
        connection.exec_driver_sql(_TERMINATE_STALLED_WRITER, {"seconds": STALL_SECONDS})
