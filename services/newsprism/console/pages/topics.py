"""The topic list page and the topic page."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from newsprism.console.axes import Axis
from newsprism.console.choices import get_facet_names
from newsprism.console.neighbours import find_nearest_neighbours
from newsprism.console.pages.coverage import RANKING_LENGTH, list_topic_volumes
from newsprism.console.pages.responses import PAGE_SIZE, Skip, render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.queries.topic_resolution import resolve_topic
from newsprism.storage.queries.topics import get_known_topic_names
from newsprism.storage.queries.volumes import compute_volume
from newsprism.usecases import listings
from newsprism.usecases.selection import Selection
from newsprism.usecases.watches import list_topic_watches

router = APIRouter()

TOP_STORY_COUNT = 5


@router.get("/topics")
@requires("read")
def render_topics(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    show: Literal["all", "known", "new", "muted"] = "all",
) -> Response:
    backend.register_known_topics()
    with backend.read() as reader:
        default_days = 0 if show == "muted" else None
        period = Period.from_selection(reader, selection, backend.zone, default_days)
        axis = Axis.from_filter(reader, period.filter, period.end, backend.zone)
        results = listings.list_topics(
            reader,
            period.selection,
            status=show if show in ("known", "new") else None,
            only_muted=show == "muted",
            skip=skip,
            limit=PAGE_SIZE,
        )
        shows_unused = show == "known" and not results.has_more
        return render_page(
            request,
            reader,
            "topics.html",
            period=period,
            axis=axis,
            show=show,
            results=results,
            volumes=list_topic_volumes(reader, results.items, period.filter, axis),
            unused=_get_unused_known_topics(reader, period.selection) if shows_unused else {},
            sections=get_facet_names(reader, "section"),
        )


@router.get("/topic")
@requires("read")
def render_topic(
    request: Request, backend: Backend, id: str, selection: SelectionParameters, skip: Skip
) -> Response:
    backend.register_known_topics()
    with backend.read() as reader:
        id = resolve_topic(reader.connection, id).id
        selection = listings.restrict_to_topic(selection, id)
        period = Period.from_selection(reader, selection, backend.zone)
        topic, results, rankings = listings.show_topic(
            reader, id, period.selection, skip=skip, limit=PAGE_SIZE, facet_limit=RANKING_LENGTH
        )
        stories = [] if skip else list_top_stories(reader, period.filter, limit=TOP_STORY_COUNT)
        axis = Axis.from_filter(reader, period.filter, period.end, backend.zone)
        return render_page(
            request,
            reader,
            "topic.html",
            period=period,
            topic=topic,
            results=results,
            axis=axis,
            counts=compute_volume(reader, period.filter, axis.edges),
            rankings=rankings,
            stories=[story for story in stories if story.articles > 1],
            is_defined=id in backend.dependencies.models.get_index().current_summary.beats,
            watch=next(iter(list_topic_watches(reader, id)), None),
            neighbours=find_nearest_neighbours(backend, reader, id, results.items),
        )


def _get_unused_known_topics(reader: Reader, selection: Selection) -> dict[str, str]:
    """Return the names, by id, of the known topics that have no selected articles."""
    used = listings.list_topics(reader, selection, status="known", include_muted=True).items
    used_ids = {topic.id for topic in used}
    names = get_known_topic_names(reader, retired=False)
    return {id: name for id, name in names.items() if id not in used_ids}
