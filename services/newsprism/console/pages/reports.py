"""The Report page: a client report, with its commentary, heading and schedules."""

from datetime import timedelta
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from markupsafe import Markup

from newsprism.console.pages.responses import Links, Text, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.console.rendering import build_url
from newsprism.console.reports import RequestedReport
from newsprism.errors import InvalidInput, NotFound
from newsprism.rendering.alerts.delivery import describe_delivery, describe_schedule, is_failing
from newsprism.rendering.client_report.documents import STYLESHEET, render_fragment
from newsprism.usecases.briefings import list_briefings, remove_briefing
from newsprism.usecases.destinations import get_delivery_status
from newsprism.usecases.reports import branding, compilation, scheduling
from newsprism.usecases.schedules import DAY_NAMES
from newsprism.usecases.watches import list_watches

router = APIRouter()


@router.get("/report")
@requires("view")
def show_report(request: Request, backend: Backend, parameters: RequestedReport) -> Response:
    with backend.read() as reader:
        watches = [watch for watch in list_watches(reader) if not watch.emerging]
        values: dict[str, Any] = {"report": None, "error": None}
        try:
            if watches or parameters.subjects:
                translate = backend.dependencies.translate
                values["report"] = compilation.compile_report(reader, parameters, translate)
        except InvalidInput as error:
            values["error"] = str(error)
        if report := values["report"]:
            logo_url = build_url("/report/logo", project=reader.project)
            values["fragment"] = Markup(render_fragment(report, backend.zone, logo_url))
            values["last_time"] = report.until - timedelta.resolution
        return render_page(
            request,
            reader,
            "report.html",
            400 if values["error"] else 200,
            **values,
            subjects=parameters.subjects,
            watches=watches,
            branding=branding.get_branding(reader),
            schedules=[briefing for briefing in list_briefings(reader) if briefing.report],
            delivery=get_delivery_status(reader),
            describe_delivery=describe_delivery,
            describe_schedule=describe_schedule,
            describe_report=partial(scheduling.describe_report, reader),
            is_failing=is_failing,
            day_names=DAY_NAMES,
            max_commentary_length=branding.MAX_COMMENTARY_LENGTH,
        )


@router.get("/report/style.css")
@requires("view")
def get_stylesheet() -> Response:
    return Response(STYLESHEET.read_bytes(), media_type="text/css")


@router.get("/report/logo")
@requires("view")
def get_logo(backend: Backend) -> Response:
    with backend.read() as reader:
        if not (logo := branding.get_branding(reader).logo):
            raise NotFound("this project has no logo")
    return Response(logo, media_type="image/png")


@router.post("/report/commentary")
@requires("edit")
def save_commentary(
    request: Request,
    backend: Backend,
    parameters: RequestedReport,
    text: Annotated[str, Form()] = "",
) -> Response:
    compilation.save_commentary(backend.database, parameters, text.replace("\r\n", "\n"))
    return redirect("/report", **Links(request).parameters, done="saved")


@router.post("/report/branding")
@requires("edit")
def update_branding(
    request: Request,
    backend: Backend,
    parameters: RequestedReport,
    client: Text = "",
    logo: UploadFile | None = None,
    remove_logo: Annotated[bool, Form()] = False,
) -> Response:
    content = logo.file.read() if logo else b""
    branding.update_branding(backend.database, client, content or (b"" if remove_logo else None))
    return redirect("/report", **Links(request).parameters, done="saved")


@router.post("/report/schedules")
@requires("edit")
def schedule_report(
    request: Request,
    backend: Backend,
    parameters: RequestedReport,
    name: Text = "",
    day: Text = "",
    time: Text = "",
    timezone: Text = "",
    destination: Text = "",
) -> Response:
    scheduling.schedule_report(
        backend.database,
        "week" if day else "month",
        parameters.subjects,
        name=name.strip(),
        time=time,
        day=day,
        timezone=timezone.strip() or backend.settings.timezone,
        destination=destination,
    )
    return redirect("/report", **Links(request).parameters, done="report")


@router.post("/report/schedules/{id}/remove")
@requires("edit")
def remove_schedule(backend: Backend, id: str) -> Response:
    remove_briefing(backend.readable_state.database, id)
    return redirect("/report", done="removed")
