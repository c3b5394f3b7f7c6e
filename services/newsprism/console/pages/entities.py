"""The entity list page, the entity page, and the forms that curate entities and tone."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from newsprism.console.axes import Axis
from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, Texts, redirect, render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.queries.volumes import compute_volume
from newsprism.usecases import entities
from newsprism.usecases.curation import entities as decisions
from newsprism.usecases.filter_queries import format_field_query

router = APIRouter()

TOP_STORY_COUNT = 5


@router.get("/entities")
@requires("read")
def render_entities(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    type: Literal["all", "person", "organization", "location"] = "all",
) -> Response:
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone)
        types = () if type == "all" else [type]
        results = entities.list_entities(
            reader, period.selection, types=types, skip=skip, limit=PAGE_SIZE
        )
        return render_page(
            request, reader, "entities.html", period=period, type=type, results=results
        )


@router.get("/entities/{id}")
@requires("read")
def render_entity(
    request: Request, backend: Backend, id: str, selection: SelectionParameters, skip: Skip
) -> Response:
    with backend.read() as reader:
        selection = selection.replace_filter(entities=(reader.entities.resolve_entity(id).id,))
        period = Period.from_selection(reader, selection, backend.zone)
        details = entities.show_entity(reader, id, period.selection, skip=skip, limit=PAGE_SIZE)
        stories = [] if skip else list_top_stories(reader, period.filter, limit=TOP_STORY_COUNT)
        axis = Axis.from_filter(reader, period.filter, period.end, backend.zone)
        return render_page(
            request,
            reader,
            "entity.html",
            period=period,
            details=details,
            axis=axis,
            counts=compute_volume(reader, period.filter, axis.edges),
            tones=entities.count_tones_over_time(
                reader, period.selection, axis.edges, details.entity.id
            ),
            stories=[story for story in stories if story.articles > 1],
            query=format_field_query("entity", details.spellings[0].text),
        )


@router.post("/entities/{id}/rename")
@requires("curate")
def rename_entity(backend: Backend, id: str, name: Text = "") -> Response:
    decision = decisions.rename_entity(backend.curator, id, name)
    return redirect(f"/entities/{decision.subject}", decision=decision.number)


@router.post("/entities/{id}/merge")
@requires("curate")
def merge_entities(backend: Backend, id: str, other: Text = "") -> Response:
    decision = decisions.merge_entities(backend.curator, other, id)
    return redirect(f"/entities/{decision.subject}", decision=decision.number)


@router.post("/entities/{id}/split")
@requires("curate")
def split_entity(backend: Backend, id: str, spelling: Texts = ()) -> Response:
    decision = decisions.split_entity(backend.curator, id, spelling)
    return redirect(f"/entities/{decision.subject}", decision=decision.number)


@router.post("/articles/{key}/tone")
@requires("curate")
def override_tone(backend: Backend, key: str, entity: Text = "", tone: Text = "") -> Response:
    decision = decisions.override_tone(backend.curator, key, entity, tone)
    return redirect(f"/articles/{decision.subject}", decision=decision.number)
