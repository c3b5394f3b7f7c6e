"""Identification of a request's actor, and of the project that it selects."""

import re
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from starlette.requests import Request

from newsprism.console import sessions
from newsprism.console.backend import ConsoleBackend
from newsprism.core.access import DEFAULT_PROJECT, OPERATOR, Actor, derive_id
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.settings.console import is_loopback
from newsprism.storage.projects import ProjectNotFoundError, has_project
from newsprism.storage.queries.reader import Reader
from newsprism.storage.users import has_users
from newsprism.usecases.accounts.api_keys import KEY_PREFIX, authenticate_api_key

PROJECT_COOKIE_NAME = "newsprism-project"
ATOM_PATH = re.compile(r"/watches/(?P<watch>\w+)/feed\.atom")


class Authentication(NamedTuple):
    actor: Actor | None  # None if the request has no valid credentials.
    is_required: bool  # False while the console is open to a single analyst.
    error: NewsprismError | None = None  # Raised in place of the route's handler.


def authenticate_request(backend: ConsoleBackend, request: Request) -> Authentication:
    """Read the account and its projects on every request, so that a change applies at once."""
    settings = backend.settings
    with backend.read() as reader:
        is_required = is_always_protected(settings) or has_users(reader.connection)
        actor = _identify_actor(reader, settings.token, request, is_required)
        if actor is None:
            return Authentication(None, is_required)
        requested = derive_id(request.query_params.get("project", ""))
        if requested and not _can_select(reader, actor, requested):
            actor = _select_project(reader, actor, request, settings)
            return Authentication(actor, is_required, ProjectNotFoundError(requested))
        if requested:
            return Authentication(replace(actor, project=requested), is_required)
        return Authentication(_select_project(reader, actor, request, settings), is_required)


def is_always_protected(settings: Settings) -> bool:
    """Return whether requests need credentials even if there are no users."""
    return bool(settings.token) or not is_loopback(settings.host)


def _identify_actor(
    reader: Reader, token: str | None, request: Request, is_required: bool
) -> Actor | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    bearer = credentials.strip() if scheme.lower() == "bearer" else None
    if token and bearer and sessions.secrets_match(bearer, token):
        return OPERATOR
    if bearer is not None and (is_required or bearer.startswith(KEY_PREFIX)):
        return authenticate_api_key(reader, bearer)
    if not is_required:
        return OPERATOR
    feed_match, key = ATOM_PATH.fullmatch(request.scope["path"]), request.query_params.get("key")
    if feed_match and key and request.method in ("GET", "HEAD"):
        project = derive_id(request.query_params.get("project", DEFAULT_PROJECT))
        return sessions.authenticate_feed_key(reader, token, project, feed_match["watch"], key)
    cookie = request.cookies.get(sessions.COOKIE_NAME)
    return sessions.authenticate_session(reader, token, cookie) if cookie else None


def _select_project(reader: Reader, actor: Actor, request: Request, settings: Settings) -> Actor:
    """Select the browser's last project, or else `--project`, or else the actor's first."""
    last_project = unquote(request.cookies.get(PROJECT_COOKIE_NAME, ""))
    candidates = filter(None, (last_project, derive_id(settings.project), *(actor.projects or ())))
    allowed = (project for project in candidates if _can_select(reader, actor, project))
    return replace(actor, project=next(allowed, DEFAULT_PROJECT))


def _can_select(reader: Reader, actor: Actor, project: str) -> bool:
    return actor.is_member(project) and has_project(reader.connection, project)
