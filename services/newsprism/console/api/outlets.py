"""The project's table of outlets, and the reach of coverage."""

from typing import Annotated

from fastapi import Query

from newsprism.console.api.endpoints import ANY_FILE, Endpoints, RawBody
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.permissions import requires
from newsprism.core.outlets import Outlet
from newsprism.storage.queries.outlets import Reach
from newsprism.usecases import outlets
from newsprism.usecases.outlets import OutletChange

api = Endpoints("Outlets")


@api("GET", "/outlets")
@requires("read")
def list_outlets(backend: Backend) -> list[Outlet]:
    """List the project's outlets by tier and audience."""
    with backend.read() as reader:
        return outlets.list_outlets(reader)


@api("PUT", "/outlets", requestBody=ANY_FILE)
@requires("edit")
def import_outlets(
    backend: Backend,
    content: RawBody,
    encoding: Annotated[str | None, Query(description="Such as cp1252")] = None,
) -> OutletChange:
    """Replace the project's outlets by the CSV or Excel file in the body."""
    return outlets.import_outlets(backend.database, content, encoding)


@api("DELETE", "/outlets")
@requires("edit")
def clear_outlets(backend: Backend) -> OutletChange:
    """Remove the project's outlets."""
    return outlets.clear_outlets(backend.database)


@api("GET", "/reach")
@requires("read")
def measure_reach(backend: Backend, selection: SelectionParameters) -> Reach:
    """Count the selected articles and sum their outlets' audiences, by outlet, country and tier."""
    with backend.read() as reader:
        return outlets.measure_reach(reader, selection)
