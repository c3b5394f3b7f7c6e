"""Code shared by all pages: template values, paging, notices and redirects."""

from functools import cache, partial
from typing import Annotated, Any

from fastapi import Depends, Form, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from newsprism.console.backend import ConsoleBackend
from newsprism.console.choices import format_facet_value
from newsprism.console.parameters import NOTICE_PARAMETERS
from newsprism.console.periods import PERIOD_PRESETS
from newsprism.console.rendering import build_url, format_count, render_template
from newsprism.console.status import read_status
from newsprism.console.targets import pin_project, remove_forbidden_targets
from newsprism.core.access import get_actor
from newsprism.storage.curation.history import Decision, find_decision
from newsprism.storage.queries.periods import get_default_period_end
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import get_story
from newsprism.storage.queries.topic_resolution import resolve_topic
from newsprism.storage.queries.topics import get_known_topic_names, is_topic_listed
from newsprism.storage.queries.volumes import get_time_range
from newsprism.usecases.projects import list_projects

PAGE_SIZE = 40

FILTER_PARAMETERS = (
    "q",
    "topic",
    "section",
    "story",
    "language",
    "source",
    "country",
    "entity",
    "tone",
    "copies",
)
PERIOD_PARAMETERS = "days", "since", "until", "to"
_PAGING_PARAMETERS = "page", "up_to"

# A URL selects a notice by its key, so that it cannot inject arbitrary text.
NOTICES = {
    "merge-unmute": "Merged and unmuted. Both can be undone in the history.",
    "watch": "You are watching this now.",
    "rewatch": "The watch has been changed.",
    "unwatch": "The watch has been removed.",
    "briefing": "The briefing is scheduled.",
    "briefing-changed": "The briefing has been changed.",
    "issue-sent": "The issue has been queued for delivery.",
    "unbriefing": "The briefing has been removed.",
    "report": "The report is scheduled.",
    "subscribe": "Added {feeds} to the list.",
    "full-text-on": "The pages of this feed's new entries will be read.",
    "full-text-off": "Only this feed's headlines and teasers will be read.",
    "subscribed": "Already on the list, so nothing was added.",
    "saved": "Saved.",
    "outlets-deduplicated": "Saved. Of several rows for one publisher, the best ranked was kept.",
    "removed": "Removed.",
    "revoked": "The key has been revoked.",
    "password": "Your password has been changed.",
    "unsubscribe": "The feed has been removed. Its articles stay.",
}

Text = Annotated[str, Form(max_length=2000)]
Texts = Annotated[tuple[str, ...], Form(max_length=200)]


async def _compute_skip(page: Annotated[int, Query(ge=1, le=10**9)] = 1) -> int:
    return (page - 1) * PAGE_SIZE


Skip = Annotated[int, Depends(_compute_skip)]


class Links:
    """Builds URLs from the query parameters of the current request."""

    def __init__(self, request: Request) -> None:
        query = request.query_params
        self._path = request.url.path
        self.parameters = {
            name: values
            for name in query
            if name not in (*NOTICE_PARAMETERS, *_PAGING_PARAMETERS, "project")
            and (values := [value for value in query.getlist(name) if value.strip()])
        }

    @property
    def filters(self) -> dict[str, list[str]]:
        return {
            name: self.parameters[name] for name in FILTER_PARAMETERS if name in self.parameters
        }

    def replace_parameters(self, **changes: object) -> str:
        """Return the URL of this list's first page, with `changes` applied."""
        return build_url(self._path, **{**self.parameters, **changes})

    def replace_period(self, **period: object) -> str:
        """Return the URL of this page for another `period`."""
        return self.replace_parameters(**{**dict.fromkeys((*PERIOD_PARAMETERS, "hours")), **period})

    def remove_value(self, name: str, value: str) -> str:
        return self.replace_parameters(
            **{name: [other for other in self.parameters[name] if other != value]}
        )

    def build_link(self, path: str, *parameter_sets: dict[str, object], **changes: object) -> str:
        """Return the URL of `path` with the current filters."""
        merged: dict[str, object] = dict(self.filters)
        for parameters in (*parameter_sets, changes):
            merged |= parameters
        return build_url(path, **merged)


def render_page(
    request: Request, reader: Reader | None, template: str, status: int = 200, **values: Any
) -> HTMLResponse:
    """Render `template` with `values` and the common values, some of which need `reader`."""
    backend: ConsoleBackend = request.app.state.backend
    links, actor, authentication = Links(request), get_actor(), request.state.authentication
    projects = list_projects(reader) if reader else []
    common: dict[str, Any] = {"backend": backend, "zone": backend.zone, "links": links}
    common |= {"presets": PERIOD_PRESETS, "page_size": PAGE_SIZE, "facet_name": format_facet_value}
    common |= {"notice": None, "decision": None, "status": None, "actor": actor}
    common |= {"project_choices": projects, "requires_sign_in": authentication.is_required}
    common["project_name"] = next((p.name for p in projects if p.id == actor.project), "")
    if reader:
        common |= {
            "notice": _get_notice(request),
            "decision": _find_decision(request, reader),
            "status": read_status(backend, reader),
            "end": get_default_period_end(reader),
            "known": get_known_topic_names(reader),
            "get_assignable_topics": partial(get_known_topic_names, reader, retired=False),
            "is_listed": cache(partial(is_topic_listed, reader)),
            "stored_span": partial(get_time_range, reader),
            "filter_name": partial(_format_filter_value, reader),
        }
    html = render_template(template, **common | values)
    html = remove_forbidden_targets(html, request.app.state.routes, actor)
    return HTMLResponse(pin_project(html, actor.project) if len(projects) > 1 else html, status)


def redirect(path: str, **query: object) -> RedirectResponse:
    return RedirectResponse(build_url(path, **query), 303)


def _get_notice(request: Request) -> str:
    notice = NOTICES.get(request.query_params.get("done", ""), "")
    return notice.format(feeds=format_count(_parse_integer(request, "count"), "feed"))


def _find_decision(request: Request, reader: Reader) -> Decision | None:
    number = _parse_integer(request, "decision")
    is_readable = number and get_actor().can("read")
    return find_decision(reader.connection, number=number) if is_readable else None


def _parse_integer(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _format_filter_value(reader: Reader, name: str, value: str) -> str:
    match name:
        case "topic":
            return str(resolve_topic(reader.connection, value.strip()).name)
        case "entity":
            return next((entity.name for entity in reader.entities.find_entities(value)), value)
        case "story":
            return get_story(reader, value.strip()).name
    return format_facet_value(value, name)
