"""Endpoints for digests and briefings."""

from typing import Literal

from fastapi import Response
from pydantic import Field

from newsprism.console.api.endpoints import Body, Endpoints, build_attachment_header
from newsprism.console.digests import RequestedDigest
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.rendering.alerts.layout import render_digest
from newsprism.usecases import briefings as usecases
from newsprism.usecases.briefings import Briefing, BriefingOptions
from newsprism.usecases.digests import Digest

api = Endpoints("Digests and briefings")


class BriefingChanges(Body):
    watches: tuple[str, ...] | None = None
    queries: tuple[str, ...] | None = None
    topics: tuple[str, ...] | None = None
    sections: tuple[str, ...] | None = None
    languages: tuple[str, ...] | None = None
    sources: tuple[str, ...] | None = None
    countries: tuple[str, ...] | None = None
    story_ids: tuple[str, ...] | None = None
    entities: tuple[str, ...] | None = None
    tones: tuple[str, ...] | None = None
    copies: bool | None = None
    times: tuple[str, ...] | None = None
    days: tuple[str, ...] | None = None
    timezone: str | None = None
    stories: int | None = Field(None, description="Maximum stories per subject")
    destination: str | None = Field(None, description="A destination's name; empty for the default")


class NewBriefing(BriefingChanges):
    name: str


@api("GET", "/digest")
@requires("view")
def digest(
    backend: Backend,
    request: RequestedDigest,
    format: Literal["markdown", "html", "json"] = "markdown",
) -> Digest:
    """Return a period's top stories as a file. Each watch, q, topic and section is a subject."""
    with backend.read() as reader:
        compiled = request.compile(backend, reader)
    if format == "json":
        return compiled
    day = (compiled.until - compiled.until.resolution).astimezone(backend.zone).date()
    return Response(  # type: ignore[return-value]
        render_digest(compiled, format, backend.zone),
        headers=build_attachment_header(f"digest-{day}.{'html' if format == 'html' else 'md'}"),
        media_type=f"text/{format}",
    )


@api("GET", "/briefings")
@requires("view")
def list_briefings(backend: Backend) -> list[Briefing]:
    """List the briefings."""
    with backend.read() as reader:
        return usecases.list_briefings(reader)


@api("POST", "/briefings")
@requires("edit")
def add_briefing(backend: Backend, body: NewBriefing) -> Briefing:
    """Schedule a briefing: by default daily at 07:00 in the console's zone, with 10 stories."""
    options = BriefingOptions(**body.model_dump(exclude={"name"}))
    options.timezone = options.timezone or backend.settings.timezone
    return usecases.add_briefing(backend.database, body.name, options)


@api("PATCH", "/briefings/{id}")
@requires("edit")
def update_briefing(backend: Backend, id: str, body: BriefingChanges) -> Briefing:
    """Change the given fields of a briefing."""
    options = BriefingOptions(**body.model_dump())
    return usecases.update_briefing(backend.readable_state.database, id, options)


@api("DELETE", "/briefings/{id}")
@requires("edit")
def remove_briefing(backend: Backend, id: str) -> Briefing:
    """Remove a briefing."""
    return usecases.remove_briefing(backend.readable_state.database, id)
