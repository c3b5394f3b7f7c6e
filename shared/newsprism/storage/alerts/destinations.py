"""The `destinations` table: names and delivery counters. URLs are never stored."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select, update

from newsprism.storage.alerts.watches import ALL_EMERGING
from newsprism.storage.schema.watches import briefings, destinations, watches
from newsprism.storage.statements import AnyRow, upsert_rows

EXPIRY_SECONDS = 86_400  # A destination without a heartbeat for this long is deleted.
COOLDOWN_PROPERTY = "alerts:cooldown"  # The notifier's cool-down, in seconds.

_NEW_ROW = dict.fromkeys(destinations.c.keys()) | {
    "is_default": False,
    "checked_at": 0,
    "delivered": 0,
    "failures": 0,
    "retry_seconds": 0,
}


def read_destinations(connection: Connection) -> dict[str, AnyRow]:
    """Return the rows by name, in alphabetical order."""
    rows: Sequence[AnyRow] = connection.execute(select(destinations).order_by("name")).all()
    return {row.name: row for row in rows}


def read_default_destination(connection: Connection) -> str:
    """Return the name of the operator's first destination, or an empty string."""
    return connection.scalar(select(destinations.c.name).where(destinations.c.is_default)) or ""


def read_selected_destinations(connection: Connection, project: str) -> set[str | None]:
    """Return the destinations that the watches and briefings of `project` have selected."""
    by_watches = select(watches.c.destination).filter_by(project=project)
    by_briefings = select(briefings.c.destination).filter_by(project=project)
    query = by_watches.where(watches.c.id != ALL_EMERGING.id).union(by_briefings)
    return set(connection.scalars(query))


def register_destinations(
    connection: Connection, services: Mapping[str, str], heartbeat_at: float | None = None
) -> None:
    """Store `services`, which maps destination names to service names, the default first.

    A notifier passes `heartbeat_at`, which also sets the default and deletes expired rows.
    """
    stored = {name: row._asdict() for name, row in read_destinations(connection).items()}
    rows = []
    for index, (name, service) in enumerate(services.items()):
        row = stored.get(name, _NEW_ROW) | {"name": name, "service": service}
        if heartbeat_at is not None or not stored:
            row |= {"is_default": index == 0, "checked_at": heartbeat_at or 0}
        rows.append(row)
    if heartbeat_at is not None:
        is_expired = destinations.c.checked_at < heartbeat_at - EXPIRY_SECONDS
        connection.execute(update(destinations).values(is_default=False))
        connection.execute(delete(destinations).where(is_expired))
    upsert_rows(connection, destinations, rows)


def update_destination(connection: Connection, name: str, **values: object) -> None:
    connection.execute(update(destinations).where(destinations.c.name == name).values(values))
