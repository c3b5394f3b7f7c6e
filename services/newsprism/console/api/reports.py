"""Endpoints for client reports."""

from fastapi import Response
from pydantic import Field

from newsprism.console.api.endpoints import (
    ANY_FILE,
    Body,
    Endpoints,
    RawBody,
    build_attachment_header,
)
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.console.reports import RequestedReport
from newsprism.rendering.client_report import documents
from newsprism.storage.reports import Branding
from newsprism.usecases.briefings import Briefing
from newsprism.usecases.reports import compilation, scheduling
from newsprism.usecases.reports.branding import MAX_COMMENTARY_LENGTH, update_branding
from newsprism.usecases.reports.results import Report

api = Endpoints("Client reports")


class ReportClient(Body):
    name: str = Field(description="Empty for the project's name")


class ReportCommentary(Body):
    text: str = Field(max_length=MAX_COMMENTARY_LENGTH)


class ReportSchedule(Body):
    every: str = Field(description="week or month")
    name: str | None = None
    time: str | None = None
    day: str | None = Field(None, description="The day of a weekly report")
    timezone: str | None = None
    destination: str | None = None


@api("GET", "/report")
@requires("view")
def report(backend: Backend, request: RequestedReport, format: documents.Format = "html") -> Report:
    """Return a client report as a file. Each watch, q, topic and section is a subject."""
    with backend.read() as reader:
        compiled = compilation.compile_report(reader, request, backend.dependencies.translate)
    if format == "json":
        return compiled
    return Response(  # type: ignore[return-value]
        documents.render_file(compiled, format, backend.zone),
        headers=build_attachment_header(documents.get_file_name(compiled, format, backend.zone)),
        media_type=documents.MEDIA_TYPES[format],
    )


@api("PUT", "/report/client")
@requires("edit")
def set_report_client(backend: Backend, body: ReportClient) -> Branding:
    """Set the name in the heading of the project's reports."""
    return update_branding(backend.database, client=body.name)


@api("PUT", "/report/logo", requestBody=ANY_FILE)
@requires("edit")
def set_report_logo(backend: Backend, content: RawBody) -> Branding:
    """Set the logo to the PNG, JPEG, GIF or WebP image in the body. An empty body removes it."""
    return update_branding(backend.database, logo=content)


@api("PUT", "/report/commentary")
@requires("edit")
def set_report_commentary(
    backend: Backend, request: RequestedReport, body: ReportCommentary
) -> str:
    """Store the commentary for the period and the client that the parameters select."""
    return compilation.save_commentary(backend.database, request, body.text)


@api("POST", "/report/schedules")
@requires("edit")
def schedule_report(backend: Backend, request: RequestedReport, body: ReportSchedule) -> Briefing:
    """Schedule a report on the subjects in the parameters. It is listed among the briefings."""
    options = body.model_dump() | {"timezone": body.timezone or backend.settings.timezone}
    return scheduling.schedule_report(backend.database, subjects=request.subjects, **options)
