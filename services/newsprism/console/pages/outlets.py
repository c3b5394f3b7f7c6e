"""The project's table of outlets, and the reach of coverage."""

from typing import Literal

from fastapi import APIRouter, Request, Response, UploadFile

from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, redirect, render_page
from newsprism.console.pages.uploads import ENCODING_LABELS
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.storage.queries.views import Page
from newsprism.usecases import outlets

router = APIRouter()


@router.get("/outlets")
@requires("read")
def render_outlets(request: Request, backend: Backend, skip: Skip) -> Response:
    with backend.read() as reader:
        items = outlets.list_outlets(reader)
        results = Page(items[skip : skip + PAGE_SIZE], len(items), skip, 0)
        return render_page(
            request, reader, "outlets.html", results=results, encoding_labels=ENCODING_LABELS
        )


@router.post("/outlets")
@requires("edit")
def import_outlets(backend: Backend, file: UploadFile, encoding: Text = "") -> Response:
    change = outlets.import_outlets(backend.database, file.file.read(), encoding or None)
    return redirect("/outlets", done="outlets-deduplicated" if change.duplicates else "saved")


@router.post("/outlets/clear")
@requires("edit")
def clear_outlets(backend: Backend) -> Response:
    outlets.clear_outlets(backend.database)
    return redirect("/outlets", done="removed")


@router.get("/reach")
@requires("read")
def render_reach(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    by: Literal["outlet", "country", "tier"] = "outlet",
) -> Response:
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone)
        reach = outlets.measure_reach(reader, period.selection)
        rows = getattr(reach, f"by_{by}")
        results = reader.create_page(rows[skip : skip + PAGE_SIZE], len(rows), skip, period.filter)
        return render_page(
            request, reader, "reach.html", period=period, by=by, reach=reach, results=results
        )
