"""Bulk statements that work on both databases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Insert, Row, Select, Table, bindparam, delete
from sqlalchemy.dialects import sqlite

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]

CHUNK_SIZE = 5000  # SQLite allows at most 32,766 parameters in one statement.


def batched(values: Iterable[T], size: int = CHUNK_SIZE) -> Iterator[list[T]]:
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, size)), [])


def insert_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        _execute_many(connection, _build_insert(table), rows)


def upsert_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert complete `rows`, replacing those that have the same primary key."""
    if rows:
        _execute_many(connection, _build_upsert(connection.dialect.name, table), rows)


def select_in(
    connection: Connection, query: AnySelect, column: ColumnElement[Any], values: Iterable[Any]
) -> list[AnyRow]:
    """Return the rows of `query` whose `column` is in `values`, which may have any length."""
    query = query.where(column.in_(bindparam("in_values", expanding=True)))
    results = (connection.execute(query, {"in_values": batch}).all() for batch in batched(values))
    return [row for rows in results for row in rows]


def delete_in(connection: Connection, table: Table, column: str, values: Iterable[Any]) -> None:
    for batch in batched(values):
        connection.execute(delete(table).where(table.c[column].in_(batch)))


def _execute_many(
    connection: Connection, statement: Insert, rows: Sequence[Mapping[str, Any]]
) -> None:
    """Convert complete SQLite rows by column, which avoids SQLAlchemy's overhead per row."""
    dialect, table = connection.dialect, statement.table
    if dialect.name != "sqlite" or rows[0].keys() != set(table.c.keys()):
        connection.execute(statement, rows)
        return
    columns = []
    for name, column in table.c.items():
        values = map(itemgetter(name), rows)
        convert = column.type.dialect_impl(dialect).bind_processor(dialect)
        columns.append(map(convert, values) if convert else values)
    connection.exec_driver_sql(_compile_for_sqlite(statement), list(zip(*columns, strict=True)))


@cache
def _compile_for_sqlite(statement: Insert) -> str:
    """Return SQL with one positional parameter for each of the table's columns."""
    return str(statement.compile(dialect=sqlite.dialect()))


@cache
def _build_insert(table: Table) -> Insert:
    return table.insert()


@cache
def _build_upsert(dialect: str, table: Table) -> Insert:
    statement = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    values = {
        column.name: statement.excluded[column.name] for column in table.c if not column.primary_key
    }
    upsert: Insert = (
        statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
        if values
        else statement.on_conflict_do_nothing()
    )
    return upsert
