"""The front page."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from newsprism.console.axes import Axis
from newsprism.console.choices import get_facet_names
from newsprism.console.pages.coverage import list_topic_volumes
from newsprism.console.pages.responses import redirect, render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.core.access import get_actor
from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.volumes import get_time_range, list_article_times
from newsprism.usecases.front_page import build_front_page

router = APIRouter()

MAX_DOTS = 100  # per story
DOT_SAMPLE_SIZE = 5000  # earliest articles from which the dots are sampled evenly


@router.get("/")
@requires("view")
def render_front_page(
    request: Request, backend: Backend, selection: SelectionParameters
) -> Response:
    if not get_actor().can("read"):
        return redirect("/watches")
    with backend.read() as reader:
        if not get_time_range(reader):
            return render_page(request, reader, "welcome.html")
        period = Period.from_selection(reader, selection, backend.zone)
        filter, end = period.filter, period.end
        axis = Axis.from_filter(reader, filter, end, backend.zone)
        front = build_front_page(
            reader, period.selection, filter.since or timestamp_to_datetime(axis.edges[0])
        )
        stories = front.emerging_stories + front.other_stories
        dots = {story.id: _sample_article_times(reader, filter, story.id) for story in stories}
        first_time = min(
            [end, *(timestamp_to_datetime(times[0]) for times in dots.values() if times)]
        )
        return render_page(
            request,
            reader,
            "front.html",
            **front._asdict(),
            period=period,
            axis=axis,
            sections=get_facet_names(reader, "section"),
            dots=dots,
            dot_axis=Axis.from_range(first_time, end, backend.zone),
            volumes=list_topic_volumes(reader, front.top_topics, filter, axis),
        )


def _sample_article_times(reader: Reader, filter: Filter, story_id: str) -> list[int]:
    times = list_article_times(reader, replace(filter, stories=(story_id,)), DOT_SAMPLE_SIZE)
    return times[:: len(times) // MAX_DOTS + 1]
