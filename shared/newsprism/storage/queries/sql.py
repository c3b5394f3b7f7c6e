"""SQL constructs that differ between SQLite and PostgreSQL."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from sqlalchemy import BigInteger, ColumnElement, Connection, Text, any_, cast, func, select
from sqlalchemy.sql.expression import UnaryExpression
from sqlalchemy.sql.operators import custom_op
from sqlalchemy.types import ARRAY, JSON

T = TypeVar("T")

Condition = ColumnElement[bool]

_UNARY_PLUS = custom_op("+")  # type: ignore[var-annotated]
_INVALID_CHARACTERS = re.compile("[\x00\ud800-\udfff]")


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def datetime_to_timestamp(value: datetime) -> int:
    """Return Unix time, rounded up for comparison with stored times, which are whole seconds."""
    return math.ceil(value.timestamp())


def sanitize_text(text: str) -> str:
    """Replace NUL and surrogates, which databases reject and no stored text contains."""
    return _INVALID_CHARACTERS.sub("\ufffd", text)


def disable_index(connection: Connection, column: ColumnElement[T]) -> ColumnElement[T]:
    """Prevent SQLite, which has no table statistics, from using an index on `column`."""
    if is_sqlite(connection):
        return UnaryExpression(column, operator=_UNARY_PLUS, type_=column.type)
    return column


def build_in_condition(
    connection: Connection, column: ColumnElement[Any], values: Iterable[Any]
) -> Condition:
    """Return `column IN values`, with one bound parameter for any number of values."""
    values = list(values)
    if len(values) <= 1:
        return column == values[0] if values else column.in_([])
    if is_sqlite(connection):
        table = func.json_each(msgspec.json.encode(values).decode()).table_valued("value")
        return column.in_(select(table.c.value))
    item_type: Any = Text if isinstance(values[0], str) else BigInteger
    return column == any_(cast(values, ARRAY(item_type)))


def build_mapping_columns(
    connection: Connection, mapping: Mapping[int, int]
) -> tuple[ColumnElement[int], ColumnElement[int]]:
    """Return the key and value columns of a table-valued expression for `mapping`."""
    text = msgspec.json.encode(mapping).decode()
    rows = (
        func.json_each(text)
        if is_sqlite(connection)
        else func.json_each_text(cast(text, Text).cast(JSON))
    )
    table = rows.table_valued("key", "value")
    return cast(table.c.key, BigInteger), cast(table.c.value, BigInteger)


def build_caseless_match(
    connection: Connection, column: ColumnElement[str], text: str, full_match: bool
) -> Condition:
    """Match `column` by a pattern, since lower() folds only ASCII in SQLite and the C locale."""
    use_glob, pattern = is_sqlite(connection), ""
    for letter in sanitize_text(text):
        cases = "".join(case for case in {letter, letter.lower(), letter.upper()} if len(case) == 1)
        if len(cases) > 1 or (use_glob and letter in "*?["):
            pattern += f"[{cases}]"
        else:
            pattern += letter if use_glob else re.escape(letter)
    if use_glob:
        return column.bool_op("GLOB")(pattern if full_match else f"*{pattern}*")
    return column.bool_op("~")(f"^{pattern}$" if full_match else pattern)
