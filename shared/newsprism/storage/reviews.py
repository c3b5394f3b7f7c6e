"""A project's annotations of articles: verdicts of relevance, tags, notes and reviewed marks."""

import time
from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import uuid4

from msgspec import Struct
from sqlalchemy import Connection, Table, delete, func, select

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import build_in_condition, sanitize_text
from newsprism.storage.queries.views import Count
from newsprism.storage.schema.reviews import (
    article_notes,
    article_reviews,
    article_tags,
    watch_verdicts,
)
from newsprism.storage.schema.watches import watches
from newsprism.storage.statements import AnyRow, insert_rows, upsert_rows


class Note(Struct):
    id: str
    text: str
    author: str | None
    time: datetime


class Verdict(Struct):
    watch: str  # its id
    is_relevant: bool
    author: str | None
    time: datetime


class Annotations(Struct):
    """What one project has recorded about one article."""

    reviewed_at: datetime | None = None
    reviewed_by: str | None = None
    tags: list[str] = []
    notes: list[Note] = []
    verdicts: list[Verdict] = []


def read_annotations(reader: Reader, numbers: Collection[int]) -> dict[int, Annotations]:
    """Return the annotations in `reader.project` of each article in `numbers`."""

    def read_rows(table: Table, order: str) -> Sequence[AnyRow]:
        query = select(table).where(build_in_condition(reader.connection, table.c.number, numbers))
        owner = watches if table is watch_verdicts else table
        if owner is watches:
            query = query.join(watches, watches.c.id == table.c.watch)
        query = query.where(owner.c.project == reader.project).order_by(table.c[order])
        return reader.connection.execute(query).all()

    annotations = {number: Annotations() for number in numbers}
    for row in read_rows(article_reviews, "time"):
        annotations[row.number] = Annotations(timestamp_to_datetime(row.time), row.author)
    for row in read_rows(article_tags, "tag"):
        annotations[row.number].tags.append(row.tag)
    for row in read_rows(article_notes, "time"):
        note = Note(row.id, row.text, row.author, timestamp_to_datetime(row.time))
        annotations[row.number].notes.append(note)
    for row in read_rows(watch_verdicts, "time"):
        verdict = Verdict(row.watch, row.is_relevant, row.author, timestamp_to_datetime(row.time))
        annotations[row.number].verdicts.append(verdict)
    return annotations


def count_tags(reader: Reader) -> list[Count]:
    """Return the tags of `reader.project` in descending order of article count."""
    tag, count = article_tags.c.tag, func.count()
    query = select(tag, count).where(article_tags.c.project == reader.project).group_by(tag)
    return [Count(*row) for row in reader.connection.execute(query.order_by(count.desc(), tag))]


def read_match_times(reader: Reader, filter: Filter) -> dict[int, int]:
    """Return the time of each article that matches `filter`, by number."""
    return dict(map(tuple, reader.connection.execute(select(reader.select_timeline(filter)))))


def write_verdicts(
    connection: Connection,
    watch_id: str,
    numbers: Collection[int],
    is_relevant: bool | None,
    author: str | None,
) -> None:
    """Store a verdict on each article in `numbers`. An `is_relevant` of None deletes it."""
    if is_relevant is None:
        return _delete_rows(connection, watch_verdicts, numbers, watch=watch_id)
    values = {"watch": watch_id, "is_relevant": is_relevant, "author": author, "time": time.time()}
    upsert_rows(connection, watch_verdicts, [values | {"number": number} for number in numbers])


def write_reviewed(
    connection: Connection,
    project: str,
    numbers: Collection[int],
    is_reviewed: bool,
    author: str | None,
) -> None:
    if not is_reviewed:
        return _delete_rows(connection, article_reviews, numbers, project=project)
    values = {"project": project, "author": author, "time": time.time()}
    upsert_rows(connection, article_reviews, [values | {"number": number} for number in numbers])


def write_tag(
    connection: Connection, project: str, numbers: Collection[int], tag: str, is_present: bool
) -> None:
    if not is_present:
        return _delete_rows(connection, article_tags, numbers, project=project, tag=tag)
    rows = [{"project": project, "tag": tag, "number": number} for number in numbers]
    upsert_rows(connection, article_tags, rows)


def insert_notes(
    connection: Connection, project: str, numbers: Collection[int], text: str, author: str | None
) -> None:
    values = {"project": project, "text": text, "author": author, "time": time.time()}
    rows = [values | {"id": uuid4().hex[:16], "number": number} for number in numbers]
    insert_rows(connection, article_notes, rows)


def delete_note(connection: Connection, project: str, id: str) -> Note | None:
    """Delete and return the note `id`, or return None if `project` has no such note."""
    statement = delete(article_notes).filter_by(project=project, id=sanitize_text(id))
    row = connection.execute(statement.returning(article_notes)).first()
    return Note(row.id, row.text, row.author, timestamp_to_datetime(row.time)) if row else None


def _delete_rows(
    connection: Connection, table: Table, numbers: Collection[int], **columns: str
) -> None:
    has_number = build_in_condition(connection, table.c.number, numbers)
    connection.execute(delete(table).filter_by(**columns).where(has_number))
