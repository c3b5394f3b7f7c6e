"""Named counters, for sequence numbers and outbox positions."""

from sqlalchemy import Connection, bindparam, select

from newsprism.storage.schema import counters
from newsprism.storage.statements import upsert_rows

_READ = select(counters.c.value).where(counters.c.name == bindparam("name"))


def read(connection: Connection, name: str) -> int:
    return connection.scalar(_READ, {"name": name}) or 0


def write(connection: Connection, name: str, value: int) -> None:
    upsert_rows(connection, counters, [{"name": name, "value": value}])


def allocate(connection: Connection, name: str, count: int = 1) -> range:
    """Advance the counter `name` by `count`, and return the allocated numbers, which start at 1."""
    last = read(connection, name)
    write(connection, name, last + count)
    return range(last + 1, last + count + 1)
