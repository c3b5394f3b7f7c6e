"""Browser sessions, and the keys that authorise one watch's Atom feed.

Sessions are stored, so logout revokes every copy of a cookie. Session ids are HMACs under the
token, so changing the token revokes them all.
"""

import hmac
import secrets
import time
from dataclasses import replace

from fastapi import Request, Response

from newsprism.console.backend import ConsoleBackend
from newsprism.console.rendering import build_url
from newsprism.core.access import DEFAULT_PROJECT, OPERATOR, Actor, get_actor
from newsprism.storage.queries.reader import Reader
from newsprism.storage.sessions import add_session, delete_session, find_session
from newsprism.storage.users import read_credentials, read_users
from newsprism.usecases.accounts.users import create_actor

COOKIE_NAME = "newsprism"
SESSION_SECONDS = 30 * 86_400


def start_session(request: Request, response: Response, user_id: str | None) -> None:
    """Store a session for `user_id` or, if that is None, for the token, and set its cookie."""
    backend: ConsoleBackend = request.app.state.backend
    cookie, now = secrets.token_urlsafe(32), int(time.time())
    id = _sign_value(backend.settings.token, "session", cookie)
    with backend.database.write() as connection:
        add_session(connection, id, user_id, now, expires_at=now + SESSION_SECONDS)
    set_cookie(request, response, COOKIE_NAME, cookie, SESSION_SECONDS)


def set_cookie(request: Request, response: Response, name: str, value: str, max_age: int) -> None:
    # Behind a proxy that terminates TLS, the Origin header or --console-url shows HTTPS.
    console_url = request.app.state.backend.settings.console_url or ""
    is_console_host = console_url.startswith(f"https://{request.headers.get('host')}")
    origin = request.headers.get("origin", "")
    is_https = is_console_host or request.url.scheme == "https" or origin.startswith("https:")
    response.set_cookie(name, value, max_age, secure=is_https, httponly=True, samesite="lax")


def authenticate_session(reader: Reader, token: str | None, cookie: str) -> Actor | None:
    session = find_session(reader.connection, _sign_value(token, "session", cookie))
    if session is None or session.expires_at <= time.time():
        return None
    return OPERATOR if session.user_id is None else _find_actor(reader, session.user_id)


def end_session(backend: ConsoleBackend, cookie: str) -> None:
    id = _sign_value(backend.settings.token, "session", cookie)
    with backend.readable_state.database.write() as connection:
        delete_session(connection, id)


def build_feed_url(reader: Reader, token: str | None, watch_id: str) -> str:
    """Return a feed's URL with the actor's key, because feed readers send no header or cookie.

    An API key gets none, since a key derived from the token would outlive its revocation.
    """
    actor, secret = get_actor(), token
    if actor.name is not None:
        rows = read_credentials(reader.connection, actor.user_id) if actor.user_id else ()
        secret = rows[0].feed_secret if rows else None
    key = secret and _sign_feed(secret, actor.project, watch_id)
    project = None if actor.project == DEFAULT_PROJECT else actor.project
    return build_url(f"/watches/{watch_id}/feed.atom", project=project, key=key)


def authenticate_feed_key(
    reader: Reader, token: str | None, project: str, watch_id: str, key: str
) -> Actor | None:
    """Return the actor who derived `key`, restricted to viewing."""
    actor = OPERATOR if token and secrets_match(key, _sign_feed(token, project, watch_id)) else None
    for row in read_credentials(reader.connection):
        if secrets_match(key, _sign_feed(row.feed_secret, project, watch_id)):
            actor = _find_actor(reader, row.id)
    if actor is None or not actor.is_member(project):
        return None
    return replace(actor, project=project, projects=(project,), permissions=frozenset({"view"}))


def secrets_match(actual: str, expected: str) -> bool:
    return hmac.compare_digest(actual.encode(), expected.encode())


def _find_actor(reader: Reader, user_id: str) -> Actor | None:
    return next(map(create_actor, read_users(reader.connection, user_id)), None)


def _sign_feed(secret: str, project: str, watch_id: str) -> str:
    subject = watch_id if project == DEFAULT_PROJECT else f"{watch_id} {project}"
    return _sign_value(secret, "feed", subject)[:32]


def _sign_value(secret: str | None, purpose: str, value: str) -> str:
    return hmac.new((secret or "").encode(), f"{purpose} {value}".encode(), "sha256").hexdigest()
