"""Uploaded files and their progress, which let an upload resume after a restart."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from newsprism.storage.schema.uploads import upload_files, uploads
from newsprism.storage.statements import delete_in

FINISHED_STATUSES = "done", "failed"


class UploadRow(NamedTuple):
    id: str
    created_at: float
    status: str
    progress: str
    options: str | None


def insert_upload(connection: Connection, row: UploadRow, content: bytes) -> None:
    connection.execute(insert(uploads).values(row._asdict()))
    connection.execute(insert(upload_files).values(id=row.id, content=content))


def update_upload(
    connection: Connection, id: str, status: str, progress: str, options: str | None = None
) -> None:
    """Update the upload `id` unless it has finished. Finishing deletes its file."""
    values = {"status": status, "progress": progress} | ({"options": options} if options else {})
    is_unfinished = uploads.c.status.not_in(FINISHED_STATUSES)
    connection.execute(update(uploads).where(uploads.c.id == id, is_unfinished).values(values))
    if status in FINISHED_STATUSES:
        delete_in(connection, upload_files, "id", [id])


def list_uploads(connection: Connection) -> list[UploadRow]:
    """Return all uploads, the oldest first."""
    query = select(uploads).order_by(uploads.c.created_at)
    return [UploadRow(**row._asdict()) for row in connection.execute(query)]


def find_content(connection: Connection, id: str) -> bytes | None:
    content: bytes | None = connection.scalar(
        select(upload_files.c.content).where(upload_files.c.id == id)
    )
    return content


def delete_uploads(connection: Connection, ids: Collection[str]) -> None:
    for table in (uploads, upload_files):
        delete_in(connection, table, "id", ids)


def delete_upload_files(connection: Connection) -> None:
    """Delete the file of every unfinished upload."""
    connection.execute(delete(upload_files))
