"""Renders errors: as JSON for the API and for scripted forms, and otherwise as a page."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from newsprism.console.http_status import get_http_status
from newsprism.console.pages.responses import render_page
from newsprism.console.rendering import format_sentence
from newsprism.errors import NewsprismError, NoState
from newsprism.text.cleaning import replace_surrogates
from newsprism.text.query.errors import QuerySyntaxError

HANDLED_ERRORS = NewsprismError, HTTPException, RequestValidationError, Exception

# Messages by Pydantic's error type. The placeholders come from the error's context.
_REQUIREMENTS = {
    "missing": "is required",
    "extra_forbidden": "is not a field of this request",
    "string_too_long": "may have at most {max_length} characters",
    "too_long": "may have at most {max_length} entries",
    "greater_than_equal": "must be {ge} or more",
    "less_than_equal": "must be {le} or less",
    "literal_error": "must be {expected}",
    "int": "must be a whole number",
    "float": "must be a number",
    "bool": "must be true or false",
    "string": "must be text",
    "list": "must be a list",
}


def handle_error(request: Request, error: Exception) -> Response:
    status, detail = get_http_status(error), _describe_error(error)
    if request.url.path.startswith("/api/"):
        position = {"position": error.position} if isinstance(error, QuerySyntaxError) else {}
        return JSONResponse({"detail": replace_surrogates(detail), **position}, status)
    if isinstance(error, NoState):
        detail = "no articles are stored yet"
    if request.headers.get("accept") == "application/json":  # The script shows it in the form.
        return JSONResponse({"detail": replace_surrogates(format_sentence(detail))}, status)
    return render_page(request, None, "failure.html", status, detail=detail, code=status)


def _describe_error(error: Exception) -> str:
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return "no page or endpoint has this path"
        case HTTPException():
            return error.detail
        case RequestValidationError():
            return "; ".join(dict.fromkeys(map(_describe_invalid_field, error.errors())))
        case NewsprismError():
            return str(error)
    return "internal error; see the console's log"


def _describe_invalid_field(error: dict[str, Any]) -> str:
    error_type = error["type"]
    if error_type == "json_invalid":
        return "the body is not valid JSON"
    name = [part for part in error["loc"] if isinstance(part, str)][-1]
    requirement = _REQUIREMENTS.get(error_type) or _REQUIREMENTS.get(
        error_type.split("_")[0], "is not valid"
    )
    return f"the value of “{name}” {requirement.format(**error.get('ctx', {}))}"
