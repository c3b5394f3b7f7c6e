"""API routes for stories, topics and counts."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query, Request
from msgspec import Struct

from newsprism.console import choices
from newsprism.console.api.endpoints import Endpoints, Limit, Listing
from newsprism.console.axes import Axis
from newsprism.console.parameters import Backend, Number, SelectionParameters
from newsprism.console.permissions import requires
from newsprism.storage.queries.counts import count_by_facet
from newsprism.storage.queries.lookup import Facet
from newsprism.storage.queries.topics import TopicStatus
from newsprism.storage.queries.views import Count, Story, Topic
from newsprism.storage.queries.volumes import compute_volume, get_time_range
from newsprism.storage.schema.reading import MIN_SIZE
from newsprism.usecases import listings

api = Endpoints("Stories, topics and counts")

Muted = Annotated[bool, Query(description="Whether to include muted topics")]


class VolumeSeries(Struct):
    """Article counts over time. Each count covers one of `edges` up to the next."""

    start: float
    step_seconds: float
    counts: list[int]
    edges: list[float]


@api("GET", "/stories")
@requires("read")
def stories(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    emerging: Annotated[bool, Query(description="Only those that emerged in the period")] = False,
    muted: Muted = False,
    limit: Limit = 20,
    skip: Number = 0,
) -> Listing[Story]:
    """List stories by independent sources, with the counts of their selected articles."""
    with backend.read() as reader:
        page = listings.list_stories(
            reader, selection, emerging=emerging, include_muted=muted, skip=skip, limit=limit
        )
    return Listing.from_page(request, page)


@api("GET", "/stories/{id}")
@requires("read")
def story(backend: Backend, id: str, selection: SelectionParameters) -> Story:
    """Return a story by its current or former id."""
    with backend.read() as reader:
        return listings.get_story(reader, id, selection)


@api("GET", "/topics")
@requires("read")
def topics(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    status: TopicStatus | None = None,
    muted: Muted = False,
    min_size: Annotated[
        int, Query(ge=1, le=10**6, description="Omit smaller discovered topics")
    ] = MIN_SIZE,
    limit: Limit = 100,
    skip: Number = 0,
) -> Listing[Topic]:
    """List topics with the counts of their selected articles, largest first."""
    with backend.read() as reader:
        page = listings.list_topics(
            reader,
            selection,
            status=status,
            include_muted=muted,
            min_size=min_size,
            skip=skip,
            limit=limit,
        )
    return Listing.from_page(request, page)


@api("GET", "/topics/{id:path}")
@requires("read")
def topic(backend: Backend, id: str, selection: SelectionParameters) -> Topic:
    """Return a topic by its id or name."""
    backend.register_known_topics()
    with backend.read() as reader:
        return listings.get_topic(reader, id, selection)


@api("GET", "/volume")
@requires("read")
def volume(backend: Backend, selection: SelectionParameters) -> VolumeSeries:
    """Count the selected articles over time. Times are in seconds since the epoch."""
    with backend.read() as reader:
        filter = selection.resolve(reader)
        first, last = get_time_range(reader, filter) or (datetime.now(UTC),) * 2
        axis = Axis.from_range(first, last, backend.zone)
        counts = compute_volume(reader, filter, axis.edges)
    return VolumeSeries(axis.edges[0], axis.step, counts, axis.edges)


@api("GET", "/counts")
@requires("read")
def counts(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    by: Facet = "source",
    limit: Limit = 100,
    skip: Number = 0,
) -> Listing[Count]:
    """Count the selected articles by the field `by`. `X-Unknown-Count` has those without it."""
    with backend.read() as reader:
        page = count_by_facet(reader, selection.resolve(reader), by, skip=skip, limit=limit)
    listing = Listing[Count].from_page(request, page)
    listing.headers["X-Unknown-Count"] = str(page.unknown)
    return listing


@api("GET", "/suggestions")
@requires("read")
def suggestions(
    backend: Backend,
    field: choices.Field,
    text: Annotated[str, Query(max_length=200)] = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    exclude: Annotated[str, Query(max_length=1000, description="A topic's id")] = "",
) -> list[choices.Choice]:
    """List the stored values of `field` that contain `text`, including topics of any size."""
    with backend.read() as reader:
        return choices.suggest_choices(reader, field, text, limit, exclude)
