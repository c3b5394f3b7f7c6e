"""The API route for trends and share of voice."""

from functools import partial
from typing import Literal

from newsprism.console.api.downloads import create_download_response
from newsprism.console.api.endpoints import Endpoints
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.permissions import requires
from newsprism.rendering.trends import write_trends
from newsprism.storage.queries.trends import Step, Trends
from newsprism.usecases.search import compare_queries

api = Endpoints("Trends")


@api("GET", "/trends")
@requires("read")
def trends(
    backend: Backend,
    selection: SelectionParameters,
    by: Step = "day",
    format: Literal["json", "csv", "xlsx"] = "json",
) -> Trends:
    """Return articles, independent sources and share of voice over time, for each `q`."""
    queries, scope = selection.filter.queries, selection.replace_filter(queries=())
    with backend.read() as reader:
        result = compare_queries(reader, queries, scope, backend.zone, by)
    if format == "json":
        return result
    return create_download_response("trends", format, partial(write_trends, result, format))  # type: ignore[return-value]
