"""The request parameters that the pages and the API share."""

from collections.abc import Iterator
from typing import Annotated, cast

from fastapi import Depends, Query, Request
from fastapi.dependencies.models import Dependant

from newsprism.console.backend import ConsoleBackend
from newsprism.console.permissions import get_requirement
from newsprism.errors import InvalidInput
from newsprism.usecases.selection import MAX_DAYS, Selection

MAX_INTEGER = 2**53  # JavaScript cannot represent larger integers exactly.
YEARS = range(999, 9001)  # Periods within these years can be shifted without overflow.
NOTICE_PARAMETERS = "done", "decision", "count"  # Every page accepts these, to report a change.


async def _get_backend(request: Request) -> ConsoleBackend:
    return cast(ConsoleBackend, request.app.state.backend)


Backend = Annotated[ConsoleBackend, Depends(_get_backend)]
Number = Annotated[int, Query(ge=0, le=MAX_INTEGER)]
Values = list[str] | None


async def _parse_selection(
    backend: Backend,
    q: Annotated[Values, Query(description="A query, such as Tesla NOT Musk")] = None,
    topic: Annotated[Values, Query(description="A topic's id or name")] = None,
    section: Annotated[Values, Query(description="A section, such as health")] = None,
    story: Annotated[Values, Query(description="A story's id")] = None,
    language: Annotated[Values, Query(description="A code or a name, such as fr")] = None,
    source: Annotated[Values, Query(description="A source, in any letter case")] = None,
    country: Annotated[Values, Query(description="The source's country, such as PL")] = None,
    entity: Annotated[Values, Query(description="An entity's id, or any spelling")] = None,
    tone: Annotated[Values, Query(description="negative, neutral or positive")] = None,
    since: Annotated[str, Query(description="From this ISO date or time")] = "",
    until: Annotated[str, Query(description="Before this ISO date or time")] = "",
    to: Annotated[str, Query(description="Up to the end of this ISO date")] = "",
    days: Annotated[
        int | None,
        Query(ge=0, le=MAX_DAYS, description="Within these days of the latest news; 0 is all"),
    ] = None,
    copies: Annotated[bool, Query(description="Whether to include copies")] = True,
    up_to: Annotated[
        int | None,
        Query(ge=0, le=MAX_INTEGER, description="Ignore later arrivals; set in paging links"),
    ] = None,
) -> Selection:
    selection = Selection.parse(
        query=q,
        topic=topic,
        section=section,
        story=story,
        language=language,
        source=source,
        country=country,
        entity=entity,
        tone=tone,
        since=since,
        until=until,
        to=to,
        days=days,
        zone=backend.zone,
        copies=copies,
        up_to_number=up_to,
    )
    for bound in (selection.filter.since, selection.filter.until):
        if bound and bound.year not in YEARS:
            raise InvalidInput(f"the year {bound.year} is out of range: use a date like 2027-01-02")
    return selection


SelectionParameters = Annotated[Selection, Depends(_parse_selection)]


async def reject_unknown_parameters(request: Request) -> None:
    """Raise for an undeclared or wrongly repeated parameter, which FastAPI would ignore."""
    if get_requirement(request.scope["route"].endpoint) == "public":
        return  # An identity provider adds parameters of its own to the callback.
    is_repeatable = dict(_iter_query_parameters(request.scope["route"].dependant))
    notice_parameters = () if request.url.path.startswith("/api/") else NOTICE_PARAMETERS
    for name in request.query_params:
        if name not in is_repeatable and name not in ("project", *notice_parameters):
            accepted = ", ".join(sorted(is_repeatable)) or "none"
            raise InvalidInput(f"this route has no parameter “{name[:50]}”: it accepts {accepted}")
        if len(request.query_params.getlist(name)) > 1 and not is_repeatable.get(name):
            raise InvalidInput(f"the parameter “{name}” can be given only once")


def _iter_query_parameters(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    """Yield the name of each query parameter of `dependant`, and whether it is repeatable."""
    for field in dependant.query_params:
        yield field.alias, field.field_info.annotation == Values
    for dependency in dependant.dependencies:
        yield from _iter_query_parameters(dependency)
