"""Named values of any type that msgspec can encode."""

from typing import TypeVar

import msgspec
from sqlalchemy import Connection, bindparam, delete, select

from newsprism.storage.schema import properties
from newsprism.storage.statements import upsert_rows

T = TypeVar("T")

_READ = select(properties.c.value).where(properties.c.name == bindparam("name"))


def read(connection: Connection, name: str, type: type[T]) -> T | None:
    stored = connection.scalar(_READ, {"name": name})
    return None if stored is None else msgspec.msgpack.decode(stored, type=type)


def write(connection: Connection, name: str, value: object) -> None:
    upsert_rows(connection, properties, [{"name": name, "value": msgspec.msgpack.encode(value)}])


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(properties).where(properties.c.name == name))
