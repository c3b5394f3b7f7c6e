"""The `changes` table: who changed what a project owns, or the accounts and feeds."""

import time
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage import counters
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import Page
from newsprism.storage.schema.projects import changes


class RecordedChange(Struct):
    number: int
    project: str | None  # None for an administrative change.
    author: str | None  # None for the operator.
    time: datetime
    description: str


def insert_change(
    connection: Connection, project: str | None, author: str | None, description: str
) -> None:
    (number,) = counters.allocate(connection, "changes")
    row = {"project": project, "author": author, "description": description}
    connection.execute(changes.insert(), row | {"number": number, "time": time.time()})


def read_changes(
    reader: Reader, include_administrative: bool, skip: int, limit: int
) -> Page[RecordedChange]:
    """Return a page of the changes in `reader.project`, the latest first."""
    condition = changes.c.project == reader.project
    if include_administrative:
        condition |= changes.c.project.is_(None)
    query = select(changes).where(condition)
    rows, total = reader.fetch_page(query, [changes.c.number.desc()], skip, limit)
    items = [
        RecordedChange(
            row.number, row.project, row.author, timestamp_to_datetime(row.time), row.description
        )
        for row in rows
    ]
    return Page(items, total, skip, 0)
