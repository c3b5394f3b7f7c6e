"""The Streamable HTTP transport, on which each request acts as its read-only API key."""

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from newsprism.core.access import Actor, act_as
from newsprism.errors import Forbidden, Unauthenticated, Unavailable
from newsprism.mcp_server.server import create_server
from newsprism.mcp_server.tools import OpenReader
from newsprism.settings import Settings
from newsprism.storage.database import Database
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.accounts.api_keys import authenticate_api_key

MAX_REQUEST_BYTES = 100_000

_STATUS_CODES = {Unauthenticated: 401, Forbidden: 403, Unavailable: 503}


def create_http_app(database: Database, open_reader: OpenReader, settings: Settings) -> ASGIApp:
    """Return the application, which serves `/mcp`. No session outlives a request."""
    app = create_server(open_reader, settings).streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        host=settings.host,
    )

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        try:
            actor = await to_thread.run_sync(_authenticate_request, database, Headers(scope=scope))
        except (Unauthenticated, Forbidden, Unavailable) as error:
            status = next(code for type, code in _STATUS_CODES.items() if isinstance(error, type))
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            return await JSONResponse({"error": str(error)}, status, headers)(scope, receive, send)
        with act_as(actor):
            await app(scope, receive, send)

    return handle_request


def _authenticate_request(database: Database, headers: Headers) -> Actor:
    """Refuse a key that can edit, with which an assistant could also call the HTTP API."""
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    with database.read() as connection:
        actor = authenticate_api_key(Reader(connection), secret.strip())
    remedy = "create one with `newsprism keys add NAME --read-only`"
    if scheme.lower() != "bearer" or actor is None:
        raise Unauthenticated(f"the Authorization header must be Bearer and an API key: {remedy}")
    if actor.can("edit"):
        raise Forbidden(f"the API key must be read-only: {remedy}")
    return actor
