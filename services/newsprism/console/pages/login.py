"""Sign-in by password, token or OpenID Connect, sign-out, and a user's own account."""

import re
from urllib.parse import quote, unquote

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from newsprism.console import sessions
from newsprism.console.http_status import get_error_headers, get_http_status
from newsprism.console.pages.responses import Text, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.errors import NewsprismError, Throttled, Unauthenticated, Unavailable
from newsprism.storage.users import has_users
from newsprism.usecases.accounts import sign_in

router = APIRouter()

PENDING_COOKIE_NAME = "newsprism-oidc"
PENDING_SECONDS = 600
CALLBACK_PATH = "/login/oidc/callback"

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/login")
@requires("public")
def show_login_form(request: Request, backend: Backend, next: str = "/") -> Response:
    if not request.state.authentication.is_required:
        return redirect("/")
    return _render_form(request, backend, next)


@router.post("/login")
@requires("public")
def log_in(
    request: Request,
    backend: Backend,
    name: Text = "",
    password: Text = "",
    token: Text = "",
    next: Text = "/",
) -> Response:
    expected = backend.settings.token
    try:
        if name:
            database = backend.readable_state.database
            user = sign_in.authenticate_password(database, name, password)
            return _finish_login(request, user.id, next)
        if not expected or not sessions.secrets_match(token.strip(), expected):
            raise Unauthenticated("that is not the token")
    except (Unauthenticated, Throttled) as error:
        return _render_form(request, backend, next, error, name)
    return _finish_login(request, None, next)


@router.get("/login/oidc")
@requires("public")
def begin_openid_login(request: Request, backend: Backend, next: str = "/") -> Response:
    from newsprism.console.openid import begin_sign_in

    callback_url = _get_callback_url(request, backend)
    try:
        url, pending = begin_sign_in(backend.settings, callback_url, next[:1000])
    except (Unauthenticated, Unavailable) as error:
        return _render_form(request, backend, next, error)
    response, value = RedirectResponse(url, 303), quote(msgspec.json.encode(pending), safe="")
    sessions.set_cookie(request, response, PENDING_COOKIE_NAME, value, PENDING_SECONDS)
    return response


@router.get(CALLBACK_PATH)
@requires("public")
def finish_openid_login(
    request: Request, backend: Backend, state: str = "", code: str = ""
) -> Response:
    from newsprism.console.openid import PendingSignIn, finish_sign_in

    callback_url = _get_callback_url(request, backend)
    cookie = unquote(request.cookies.get(PENDING_COOKIE_NAME, ""))
    try:
        pending = msgspec.json.decode(cookie, type=PendingSignIn)
    except msgspec.DecodeError:
        pending = None
    try:
        if not (pending and pending.nonce and sessions.secrets_match(state, pending.state)):
            raise Unauthenticated("this sign-in has expired, or began in another browser")
        if not code:
            raise Unauthenticated("the identity provider refused the sign-in")
        identity = finish_sign_in(backend.settings, callback_url, pending, code)
        user = sign_in.authenticate_identity(backend.readable_state.database, *identity)
        response = _finish_login(request, user.id, pending.next)
    except (Unauthenticated, Unavailable) as error:
        response = _render_form(request, backend, pending.next if pending else "/", error)
    response.delete_cookie(PENDING_COOKIE_NAME)
    return response


@router.post("/logout")
@requires("account")
def log_out(request: Request, backend: Backend) -> Response:
    sessions.end_session(backend, request.cookies.get(sessions.COOKIE_NAME, ""))
    response = redirect("/login")
    response.delete_cookie(sessions.COOKIE_NAME)
    return response


@router.get("/account")
@requires("account")
def show_account(request: Request, backend: Backend) -> Response:
    with backend.read() as reader:
        return render_page(request, reader, "account.html")


@router.post("/account/password")
@requires("account")
def change_password(
    request: Request, backend: Backend, current_password: Text = "", password: Text = ""
) -> Response:
    user = sign_in.change_own_password(backend.readable_state.database, current_password, password)
    return _finish_login(request, user.id, "/account?done=password")


def _finish_login(request: Request, user_id: str | None, next: str) -> Response:
    response = RedirectResponse(next if _LOCAL_PATH.fullmatch(next) else "/", 303)
    sessions.start_session(request, response, user_id)
    return response


def _get_callback_url(request: Request, backend: Backend) -> str:
    if not backend.settings.oidc_issuer:
        raise HTTPException(404, "sign-in by OpenID Connect requires --oidc-issuer")
    return (backend.settings.console_url or str(request.base_url)).rstrip("/") + CALLBACK_PATH


def _render_form(
    request: Request,
    backend: Backend,
    next: str,
    error: NewsprismError | None = None,
    name: str = "",
) -> Response:
    with backend.read() as reader:
        values = {"has_users": has_users(reader.connection), "name": name}
    status = get_http_status(error) if error else 200
    response = render_page(request, None, "login.html", status, next=next, error=error, **values)
    response.headers.update(get_error_headers(error))
    return response
