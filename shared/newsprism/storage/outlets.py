"""The `outlets` table."""

from collections.abc import Sequence

from msgspec import structs
from sqlalchemy import Connection, delete, select

from newsprism.core.outlets import Outlet
from newsprism.storage.schema.outlets import outlets
from newsprism.storage.statements import insert_rows


def read_outlets(connection: Connection, project: str) -> list[Outlet]:
    query = select(*outlets.c[Outlet.__struct_fields__]).where(outlets.c.project == project)
    return [Outlet(*row) for row in connection.execute(query.order_by(outlets.c.position))]


def replace_outlets(connection: Connection, project: str, new_outlets: Sequence[Outlet]) -> int:
    """Replace the outlets of `project`, and return their previous count."""
    deleted = connection.execute(delete(outlets).where(outlets.c.project == project))
    rows = [
        structs.asdict(outlet) | {"project": project, "position": position}
        for position, outlet in enumerate(new_outlets)
    ]
    insert_rows(connection, outlets, rows)
    return deleted.rowcount
