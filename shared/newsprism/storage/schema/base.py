"""The metadata and column types that all tables share. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import BigInteger, Column, Integer, MetaData, Text

from newsprism.core.access import DEFAULT_PROJECT

metadata = MetaData()

# SQLite stores a table in the order of its primary key only if the key's type is exactly INTEGER.
Int64 = BigInteger().with_variant(Integer, "sqlite")


def required_column(name: str, type: Any, **options: Any) -> Column[Any]:
    return Column(name, type, nullable=False, **options)


def project_column(**options: Any) -> Column[Any]:
    """Return the column for the owning project's id. Removing the project deletes its rows."""
    return required_column("project", Text, server_default=DEFAULT_PROJECT, **options)


def primary_key(name: str, type: Any) -> Column[Any]:
    """Return a key without autoincrement: numbers come from `counters`, so restores keep them."""
    return Column(name, type, primary_key=True, autoincrement=False)
