"""Crisis alerts, and the detected crises."""

from pydantic import Field

from newsprism.console.api.endpoints import Body, Endpoints, Limit
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.usecases import crises
from newsprism.usecases.crises import DEFAULT_LIMIT, Crisis, CrisisAlert

api = Endpoints("Crises")


class CrisisAlertOptions(Body):
    destination: str | None = Field(None, description="By default, the watch's own destination")


@api("GET", "/crises")
@requires("view")
def list_crises(backend: Backend, limit: Limit = DEFAULT_LIMIT) -> list[Crisis]:
    """List the detected crises, the latest first."""
    with backend.read() as reader:
        return crises.list_crises(reader, limit)


@api("GET", "/crisis-alerts")
@requires("view")
def list_crisis_alerts(backend: Backend) -> list[CrisisAlert]:
    """List the watches, and whether each has a crisis alert."""
    with backend.read() as reader:
        return crises.list_crisis_alerts(reader)


@api("PUT", "/crisis-alerts/{id}")
@requires("edit")
def enable_crisis_alert(
    backend: Backend, id: str, options: CrisisAlertOptions | None = None
) -> CrisisAlert:
    """Enable the crisis alert of the watch `id`."""
    destination = options.destination if options else None
    return crises.enable_crisis_alert(backend.database, id, destination)


@api("DELETE", "/crisis-alerts/{id}")
@requires("edit")
def disable_crisis_alert(backend: Backend, id: str) -> CrisisAlert:
    """Disable the crisis alert of the watch `id`."""
    return crises.disable_crisis_alert(backend.database, id)
