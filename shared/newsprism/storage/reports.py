"""The tables `report_brandings` and `report_commentaries`."""

from msgspec import Struct, structs
from sqlalchemy import Connection, delete, select

from newsprism.storage.schema.reports import report_brandings, report_commentaries
from newsprism.storage.statements import upsert_rows


class Branding(Struct):
    """The heading of a project's reports."""

    client: str | None = None
    logo: bytes | None = None  # a PNG image


def read_branding(connection: Connection, project: str) -> Branding:
    row = connection.execute(select(report_brandings).filter_by(project=project)).first()
    return Branding(row.client, row.logo) if row else Branding()


def write_branding(connection: Connection, project: str, branding: Branding) -> None:
    upsert_rows(connection, report_brandings, [{"project": project, **structs.asdict(branding)}])


def read_commentary(connection: Connection, project: str, key: str) -> str:
    query = select(report_commentaries.c.text).filter_by(project=project, key=key)
    return connection.scalar(query) or ""


def write_commentary(connection: Connection, project: str, key: str, text: str) -> None:
    """Replace the commentary with `key`. An empty `text` deletes it."""
    connection.execute(delete(report_commentaries).filter_by(project=project, key=key))
    if text:
        row = {"project": project, "key": key, "text": text}
        connection.execute(report_commentaries.insert(), row)
