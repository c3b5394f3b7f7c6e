"""The web application: the pages and the API, behind the security middleware."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles

from newsprism.console import api, error_handlers, pages
from newsprism.console.backend import ConsoleBackend
from newsprism.console.pages.responses import render_page
from newsprism.console.parameters import reject_unknown_parameters
from newsprism.console.permissions import check_requirement, requires
from newsprism.console.rendering import STATIC_DIRECTORY
from newsprism.console.security_middleware import SecurityMiddleware


def create_app(backend: ConsoleBackend) -> SecurityMiddleware:
    # FastAPI's own documentation pages are disabled, because they load scripts from another host.
    app = FastAPI(
        title="newsprism",
        version=version("newsprism"),
        openapi_url=None,
        dependencies=[Depends(check_requirement), Depends(reject_unknown_parameters)],
    )
    app.state.backend = backend
    for group in api.GROUPS:
        app.include_router(group.router)
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))
    for error_type in error_handlers.HANDLED_ERRORS:
        app.add_exception_handler(error_type, error_handlers.handle_error)

    async def check_liveness(request: Request) -> Response:
        return PlainTextResponse("ok")

    app.add_route("/live", check_liveness, include_in_schema=False)

    @app.get("/api", include_in_schema=False)
    @requires("account")
    def show_api_reference(request: Request) -> Response:
        with backend.read() as reader:
            return render_page(request, reader, "api.html", document=_build_openapi_document(app))

    @app.get("/api/openapi.json", include_in_schema=False)
    @requires("account")
    def get_openapi_document() -> Response:
        return JSONResponse(_build_openapi_document(app))

    routers = [*(group.router for group in api.GROUPS), *pages.ROUTERS, app.router]
    app.state.routes = [
        route for router in routers for route in router.routes if isinstance(route, APIRoute)
    ]
    return SecurityMiddleware(app, backend)


def _build_openapi_document(app: FastAPI) -> dict[str, Any]:
    document = app.openapi()
    for group in api.GROUPS:
        document["components"]["schemas"] |= group.schemas
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}, {}]}
