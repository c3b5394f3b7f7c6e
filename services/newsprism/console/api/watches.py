"""Endpoints for watches, their matches and delivery status."""

from fastapi import Request
from pydantic import Field

from newsprism.console.api.articles import ArticleEntry, list_entries
from newsprism.console.api.endpoints import Body, Endpoints, Limit, Listing
from newsprism.console.parameters import Backend, Number, SelectionParameters
from newsprism.console.permissions import requires
from newsprism.storage.alerts.watches import Watch
from newsprism.usecases import watches as usecases
from newsprism.usecases.destinations import DeliveryStatus, get_delivery_status

api = Endpoints("Watches")


class WatchOptions(Body):
    name: str | None = None
    strictness: float | None = Field(
        None, description="Minimum score of a semantic match; from 0.1 to 3"
    )
    destination: str | None = Field(None, description="A destination's name, or none")
    query: str | None = None
    role: str | None = Field(None, description="client, rival or none")
    aliases: list[str] | None = Field(None, description="Other names for the query's first name")


class NewWatch(WatchOptions):
    topic: str | None = None
    emerging: bool = Field(False, description="Alert only when a story on the subject emerges")


@api("GET", "/watches")
@requires("view")
def list_watches(backend: Backend) -> list[Watch]:
    """List the watches."""
    with backend.read() as reader:
        return usecases.list_watches(reader)


@api("POST", "/watches")
@requires("edit")
def add_watch(backend: Backend, body: NewWatch) -> Watch:
    """Watch either a query or a topic. An existing watch is never changed."""
    return usecases.add_watch(backend.database, **body.model_dump())


@api("PATCH", "/watches/{id}")
@requires("edit")
def update_watch(backend: Backend, id: str, body: WatchOptions) -> Watch:
    """Change a watch's options. An empty name or destination restores the default."""
    return usecases.update_watch(backend.readable_state.database, id, **body.model_dump())


@api("DELETE", "/watches/{id}")
@requires("edit")
def remove_watch(backend: Backend, id: str) -> Watch:
    """Remove a watch."""
    return usecases.remove_watch(backend.readable_state.database, id)


@api("GET", "/watches/{id}/articles")
@requires("view")
def watched(
    request: Request,
    backend: Backend,
    id: str,
    selection: SelectionParameters,
    limit: Limit = 20,
    skip: Number = 0,
) -> Listing[ArticleEntry]:
    """List the stored articles that a watch matches, the latest first."""
    with backend.read() as reader:
        filter = usecases.get_watch(reader, id).build_filter(selection.resolve(reader))
        return list_entries(request, reader, filter, "latest", skip, limit)


@api("GET", "/delivery")
@requires("view")
def delivery(backend: Backend) -> DeliveryStatus:
    """List the destinations with their delivery status."""
    with backend.read() as reader:
        return get_delivery_status(reader)
