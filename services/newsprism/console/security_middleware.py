"""Authentication, cross-site request checks, body size limits and security headers."""

from urllib.parse import quote, urlencode, urlsplit

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import Message, Receive, Scope, Send

from newsprism.console.authentication import (
    ATOM_PATH,
    PROJECT_COOKIE_NAME,
    Authentication,
    authenticate_request,
    is_always_protected,
)
from newsprism.console.backend import ConsoleBackend
from newsprism.console.http_status import get_http_status
from newsprism.console.sessions import SESSION_SECONDS, set_cookie
from newsprism.core.access import Actor, act_as
from newsprism.errors import NewsprismError
from newsprism.settings.console import ConsoleSettings, is_loopback

MAX_BODY_BYTES, MAX_UPLOAD_BYTES = 4 * 2**20, 100 * 2**20
UPLOAD_PATHS = ("/uploads", "/api/uploads", "/api/uploads/preview")
MIN_TOKEN_LENGTH = 16  # Long enough that no rate limit is needed against guessing.
LOGIN_PATHS = ("/login", "/login/oidc", "/login/oidc/callback")
ANONYMOUS = Actor(name="anonymous", permissions=frozenset(), projects=())

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}


def check_exposure(settings: ConsoleSettings, has_users: bool = False) -> None:
    token, remedy = settings.token, "set NEWSPRISM_TOKEN to the output of `openssl rand -hex 24`"
    if not (token or has_users or is_loopback(settings.host)):
        raise NewsprismError(
            f"--host {settings.host!r} needs a token or a user: {remedy}, "
            "or run `newsprism users add`"
        )
    if token and not (len(token) >= MIN_TOKEN_LENGTH and all("!" <= char <= "~" for char in token)):
        raise NewsprismError(
            f"--token needs at least {MIN_TOKEN_LENGTH} ASCII characters and no spaces: {remedy}"
        )


class SecurityMiddleware:
    """ASGI middleware that rejects unauthorised requests, limits bodies and sets headers."""

    def __init__(self, app: FastAPI, backend: ConsoleBackend) -> None:
        self.app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        authentication, rejection = Authentication(None, is_required=False), None
        if path != "/live" and not path.startswith("/static/"):
            authentication, rejection = await self._check_request(request)
        request.state.authentication = authentication
        # `no-store` prevents the Back button from showing a page after logout.
        cache_control = "no-store" if authentication.is_required else "private, no-cache"
        headers = SECURITY_HEADERS | {"Cache-Control": cache_control}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
                for cookie in _list_project_cookies(request, authentication):
                    MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        limit = MAX_UPLOAD_BYTES if path in UPLOAD_PATHS else MAX_BODY_BYTES
        with act_as(authentication.actor or ANONYMOUS):
            await (rejection or self.app)(scope, _limit_body(receive, limit), send_with_headers)

    async def _check_request(self, request: Request) -> tuple[Authentication, Response | None]:
        """Return the authentication of `request`, and the response that rejects it, if any."""
        is_local = is_loopback(_get_hostname(request.headers))
        try:
            authentication = await run_in_threadpool(authenticate_request, self._backend, request)
        except NewsprismError as error:  # Its message is not for unauthenticated remote clients.
            if is_local and not is_always_protected(self._backend.settings):
                return Authentication(None, False, error), None
            response = _create_error_response(get_http_status(error), "the database is unavailable")
            return Authentication(None, True), response
        # This defeats DNS rebinding. With sign-in, a rebound name would lack the cookie.
        if not (authentication.is_required or is_local):
            detail = "without --token or users, the Host header must be localhost"
            return authentication, _create_error_response(421, detail)
        return authentication, _find_rejection(request, authentication)


def _list_project_cookies(request: Request, authentication: Authentication) -> list[str]:
    """Return the cookie that remembers the project which a page's URL has selected."""
    actor, response = authentication.actor, Response()
    if actor and "project" in request.query_params and not _is_for_programs(request):
        value = quote(actor.project)
        set_cookie(request, response, PROJECT_COOKIE_NAME, value, SESSION_SECONDS)
    return response.headers.getlist("set-cookie")


def _find_rejection(request: Request, authentication: Authentication) -> Response | None:
    path, is_read_only = request.scope["path"], request.method in ("GET", "HEAD")
    if not is_read_only and _is_cross_site(request.headers):
        return _create_error_response(403, "cross-site requests must be GET or HEAD")
    if authentication.actor or path in LOGIN_PATHS:
        return None
    if _is_for_programs(request) or not authentication.is_required:
        detail = "the header Authorization: Bearer TOKEN is required, with the token or an API key"
        return _create_error_response(401, detail)
    next_url = f"{path}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
    return RedirectResponse(f"/login?{urlencode({'next': next_url if is_read_only else '/'})}", 303)


def _is_for_programs(request: Request) -> bool:
    path = request.scope["path"]
    return bool(path.startswith("/api/") or ATOM_PATH.fullmatch(path))


def _get_hostname(headers: Headers) -> str:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _is_cross_site(headers: Headers) -> bool:
    """Check `Sec-Fetch-Site` or else `Origin`, which browsers set and scripts cannot forge."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _create_error_response(status: int, detail: str) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, challenge)


def _limit_body(receive: Receive, limit: int) -> Receive:
    received_bytes = 0

    async def receive_within_limit() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > limit:
            raise HTTPException(413, f"the request body exceeds {limit >> 20} MiB")
        return message

    return receive_within_limit
