"""The permission that each route declares."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from fastapi import Request

from newsprism.core.access import Actor, Permission, require_permission

Handler = TypeVar("Handler", bound=Callable[..., Any])
# An "account" route needs only authentication, and a "public" route not even that.
Requirement = Permission | Literal["account", "public"]


def requires(requirement: Requirement) -> Callable[[Handler], Handler]:
    """Declare the requirement of a handler. Apply it below the route's decorator."""

    def declare(handler: Handler) -> Handler:
        vars(handler)["requirement"] = requirement
        return handler

    return declare


def get_requirement(handler: Callable[..., Any]) -> Requirement | None:
    return getattr(handler, "requirement", None)


def is_permitted(actor: Actor, handler: Callable[..., Any]) -> bool:
    permission = _get_permission(handler)
    return permission is None or actor.can(permission)


async def check_requirement(request: Request) -> None:
    """Reject a request before its handler runs."""
    if error := request.state.authentication.error:
        raise error
    if permission := _get_permission(request.scope["route"].endpoint):
        require_permission(permission)


def _get_permission(handler: Callable[..., Any]) -> Permission | None:
    """Return the permission that `handler` needs. One without a declaration is for admins."""
    requirement = get_requirement(handler) or "administer"
    return None if requirement == "account" or requirement == "public" else requirement
