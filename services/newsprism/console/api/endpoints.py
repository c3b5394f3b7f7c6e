"""FastAPI routes that return msgspec structs, and describe them in OpenAPI."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from newsprism.storage.queries.views import Page

T = TypeVar("T")
Handler = Callable[..., Any]
Limit = Annotated[int, Query(ge=1, le=1000)]

SCHEMA_REF_TEMPLATE = "#/components/schemas/{name}"


class ErrorResponse(msgspec.Struct):
    """An error, described in one line."""

    detail: str


class Body(BaseModel):
    """A JSON body, in which an unknown field is an error."""

    model_config = ConfigDict(extra="forbid", str_max_length=2000)


@dataclass
class Listing(Generic[T]):
    """One page of a list. `items` is the body, and `headers` has the total and the next page."""

    items: list[T]
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_page(
        cls, request: Request, page: Page[Any], items: list[T] | None = None
    ) -> "Listing[T]":
        headers = {"X-Total-Count": str(page.total)}
        if page.has_more:
            snapshot = {"up_to": page.up_to_number} if page.up_to_number else {}
            url = request.url.include_query_params(skip=page.skip + len(page.items), **snapshot)
            headers["Link"] = f'<{url.path}?{url.query}>; rel="next"'
        return cls(page.items if items is None else items, headers)


class Endpoints:
    """A router for one group of API routes, whose instance is a decorator: `@api("GET", path)`."""

    def __init__(self, title: str) -> None:
        self.router = APIRouter(prefix="/api", tags=[title])
        self.schemas: dict[str, Any] = {}

    def __call__(self, method: str, path: str, **openapi: Any) -> Callable[[Handler], Handler]:
        def add_route(handler: Handler) -> Handler:
            @wraps(handler)
            def encoding_handler(**arguments: Any) -> Response:
                return _encode_response(handler(**arguments))

            result = self._describe_response(get_type_hints(handler)["return"])
            self.router.add_api_route(
                path,
                encoding_handler,
                methods=[method],
                operation_id=handler.__name__,
                dependencies=[] if "requestBody" in openapi else [Depends(_require_json)],
                response_model=None,
                response_class=Response,
                responses={200: result, "default": self._describe_response(ErrorResponse)},
                openapi_extra=openapi,
            )
            return handler

        return add_route

    def _describe_response(self, response_type: Any) -> dict[str, Any]:
        if response_type is Response:
            return {}
        if get_origin(response_type) is Listing:
            response_type = list[get_args(response_type)[0]]  # type: ignore[misc]
        (schema,), components = msgspec.json.schema_components(
            [response_type], ref_template=SCHEMA_REF_TEMPLATE
        )
        self.schemas |= components
        return {"content": {"application/json": {"schema": schema}}}


async def _read_body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_read_body)]
ANY_FILE: dict[str, object] = {"content": {"application/octet-stream": {}}}


def build_attachment_header(name: str) -> dict[str, str]:
    """Return the header that makes a browser save the response as the file `name`."""
    return {"Content-Disposition": f"attachment; filename={name}"}


def _encode_response(result: object) -> Response:
    if isinstance(result, Response):
        return result
    body, headers = (result.items, result.headers) if isinstance(result, Listing) else (result, {})
    return Response(msgspec.json.encode(body), headers=headers, media_type="application/json")


async def _require_json(request: Request) -> None:
    """Reject a body of another type, which FastAPI would replace with the defaults."""
    content_type = request.headers.get("content-type", "").lower()
    if not content_type.startswith("application/json") and await request.body():
        raise HTTPException(415, "the body needs Content-Type: application/json")
