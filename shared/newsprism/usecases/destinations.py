"""Use cases for destinations: name resolution and delivery status."""

import time
from collections import Counter
from datetime import datetime
from typing import Literal

from msgspec import Struct

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import InvalidInput
from newsprism.settings.alerts import NO_DESTINATION, AlertSettings
from newsprism.storage import properties
from newsprism.storage.alerts.destinations import (
    COOLDOWN_PROPERTY,
    read_default_destination,
    read_destinations,
    read_selected_destinations,
)
from newsprism.storage.alerts.matches import MATCHING_FAILURE
from newsprism.storage.alerts.outbox import count_waiting, read_alert_times
from newsprism.storage.projects import read_project
from newsprism.storage.queries.reader import Reader
from newsprism.storage.statements import AnyRow

HEARTBEAT_TIMEOUT = 900  # Seconds without a heartbeat until a destination is "stopped".

Health = Literal["ok", "failing", "untried", "stopped"]


class UnknownDestinationError(InvalidInput):
    """The message omits the requested name, which may be a pasted URL with credentials."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"destination must be one of: {', '.join(names)}. "
            "The operator defines others with --destination NAME=URL, and an admin names them "
            "in the project"
        )
        self.names = names


class DestinationStatus(Struct):
    name: str
    service: str
    is_default: bool
    status: Health
    summary: str
    delivered: int  # Message count.
    delivered_at: datetime | None
    failures: int  # Failed attempts since the last success.
    error: str | None
    retry_at: datetime | None
    waiting: int  # Undelivered matches and briefing issues.


class DeliveryStatus(Struct):
    destinations: list[DestinationStatus]
    waiting: dict[str, int]  # Undelivered item counts, by watch or briefing id.
    next_at: dict[str, datetime] = {}  # The end of each active cool-down, by watch id.
    is_restricted: bool = False  # The project may use only some of the operator's destinations.

    def find_destination(self, name: str | None) -> DestinationStatus | None:
        """Return the destination called `name`, or the default one if `name` is None."""
        for destination in self.destinations:
            if destination.name == name or (destination.is_default and not name):
                return destination
        return None


def resolve_destination(reader: Reader, name: str) -> str | None:
    """Return the stored form of `name`, or None if it is blank, which selects the default."""
    project = read_project(reader.connection, reader.project)
    known = project.destinations or read_destinations(reader.connection)
    name, names = name.strip().lower(), [*filter(project.allows, known), NO_DESTINATION]
    if name and name not in names:
        raise UnknownDestinationError(names)
    return name or None


def select_destination(reader: Reader, name: str, settings: AlertSettings) -> str:
    """Return the stored form of `name`, or raise unless the project may send to it."""
    project, name = read_project(reader.connection, reader.project), name.strip().lower()
    if name in settings.destination_urls() and not project.allows(name):
        raise InvalidInput(f"the project {project.name} has not named the destination {name}")
    return name


def get_delivery_status(reader: Reader, now: float | None = None) -> DeliveryStatus:
    """Return the status of the destinations, watches and briefings of `reader.project`."""
    connection, now = reader.connection, now or time.time()
    project, first = read_project(connection, reader.project), read_default_destination(connection)
    by_owner, by_destination = {}, Counter[str | None]()
    for id, destination, count in count_waiting(connection, project.id):
        by_owner[id] = count
        by_destination[project.route(destination, first)] += count
    rows = read_destinations(connection)
    selected = read_selected_destinations(connection, project.id) if project.reserved else ()
    matching_error = properties.read(connection, MATCHING_FAILURE, str)
    statuses = [
        _build_status(
            row, name == project.route(None, first), by_destination[name], matching_error, now
        )
        for name, row in rows.items()
        if project.allows(name) or name in selected
    ]
    cooldown = properties.read(connection, COOLDOWN_PROPERTY, float) or 0
    alert_times = read_alert_times(connection, project.id, now - cooldown)
    next_at = {
        id: timestamp_to_datetime(alerted_at + cooldown) for id, alerted_at in alert_times.items()
    }
    return DeliveryStatus(statuses, by_owner, next_at, len(statuses) < len(rows))


def format_destination(name: str, service: str) -> str:
    return "the webhook" if name == service else f"{name} ({service})"


def _build_status(
    row: AnyRow, is_default: bool, waiting: int, matching_error: str | None, now: float
) -> DestinationStatus:
    label = format_destination(row.name, row.service)
    status: Health
    if row.error:
        status, summary = "failing", f"Delivery to {label} is failing: {row.error}."
    elif matching_error:
        status, summary = "failing", f"The watches cannot be run: {matching_error}."
    elif now - row.checked_at > HEARTBEAT_TIMEOUT:
        status, summary = "stopped", f"No notifier for {label} is running."
    elif row.delivered_at:
        status, summary = "ok", f"Sent to {label}."
    else:
        status, summary = "untried", f"Goes to {label}, which has not been sent anything yet."
    return DestinationStatus(
        name=row.name,
        service=row.service,
        is_default=is_default,
        status=status,
        summary=summary,
        delivered=row.delivered,
        delivered_at=row.delivered_at and timestamp_to_datetime(row.delivered_at),
        failures=row.failures,
        error=row.error or matching_error,
        retry_at=timestamp_to_datetime(row.failed_at + row.retry_seconds) if row.failures else None,
        waiting=waiting,
    )
