"""The story list page and the story page."""

from fastapi import APIRouter, Request, Response

from newsprism.console.axes import Axis
from newsprism.console.choices import get_facet_names
from newsprism.console.neighbours import find_nearest_neighbours
from newsprism.console.pages.coverage import RANKING_LENGTH
from newsprism.console.pages.responses import PAGE_SIZE, Skip, render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.counts import count_by_facets
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.volumes import compute_volume, get_time_range
from newsprism.usecases import listings

router = APIRouter()


@router.get("/stories")
@requires("read")
def render_stories(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    emerging: bool = False,
) -> Response:
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone)
        results = listings.list_stories(
            reader, period.selection, emerging=emerging, skip=skip, limit=PAGE_SIZE
        )
        return render_page(
            request,
            reader,
            "stories.html",
            period=period,
            results=results,
            emerging=emerging,
            sections=get_facet_names(reader, "section"),
        )


@router.get("/stories/{id}")
@requires("read")
def render_story(
    request: Request, backend: Backend, id: str, selection: SelectionParameters, skip: Skip
) -> Response:
    selection, language = selection.replace_filter(stories=(id,)), backend.settings.name_language
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone, default_days=0)
        story, keyphrases, results = listings.show_story(
            reader, id, period.selection, language, skip=skip, limit=PAGE_SIZE
        )
        topic_id = story.topic.id if story.topic else ""
        topic_articles = [view for view in results.items if view.article.topics[0].id == topic_id]
        first, last = get_time_range(reader, period.filter) or (story.first, story.last)
        axis = Axis.from_range(first, last, backend.zone)
        return render_page(
            request,
            reader,
            "story.html",
            period=period,
            story=story,
            whole_count=count_articles(reader, Filter(stories=(story.id,))),
            results=results,
            keyphrases=keyphrases if story.articles > 2 else [],
            axis=axis,
            counts=compute_volume(reader, period.filter, axis.edges),
            rankings=count_by_facets(reader, period.filter, listings.FACETS, limit=RANKING_LENGTH),
            neighbours=find_nearest_neighbours(backend, reader, topic_id, topic_articles),
        )
