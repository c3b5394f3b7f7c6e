"""The one mapping from errors to HTTP statuses."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from newsprism.errors import (
    Conflict,
    Forbidden,
    NewsprismError,
    NotFound,
    Throttled,
    Unauthenticated,
    Unavailable,
)

# A subclass comes before its base.
_STATUSES = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    Throttled: 429,
    Unavailable: 503,
    NewsprismError: 422,
    RequestValidationError: 422,
}


def get_error_headers(error: Exception | None) -> dict[str, str]:
    return {"Retry-After": str(error.retry_after)} if isinstance(error, Throttled) else {}


def get_http_status(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for base, status in _STATUSES.items() if isinstance(error, base)), 500)
