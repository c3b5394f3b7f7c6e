"""The actor of the current request or command: who acts, in which project, with what permissions.

The actor is a context variable, so use cases and readers obtain it without a parameter. Each front
end sets it once. Without one, the operator acts: an admin in the default project.
"""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, get_args

from newsprism.errors import Forbidden

DEFAULT_PROJECT = "default"
OPERATOR_NAME = "operator"  # Displayed as the author of a change that has none.

Permission = Literal["view", "read", "edit", "curate", "administer"]
ALL_PERMISSIONS: frozenset[Permission] = frozenset(get_args(Permission))

_DESCRIPTIONS: dict[Permission, str] = {
    "view": "view the coverage of a project",
    "read": "read news outside the coverage of a project",
    "edit": "change what a project owns",
    "curate": "curate topics and stories",
    "administer": "administer projects, users, keys and feeds",
}


def derive_id(name: str) -> str:
    """Return the id of a project or user `name`, ignoring case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True, kw_only=True)
class Actor:
    name: str | None = None  # The author of changes; None for the operator.
    user_id: str | None = None  # None for the operator and for an API key.
    project: str = DEFAULT_PROJECT  # The id of the selected project.
    permissions: frozenset[Permission] = ALL_PERMISSIONS
    projects: tuple[str, ...] | None = None  # The ids that may be selected; None allows all.

    def __post_init__(self) -> None:
        object.__setattr__(self, "project", derive_id(self.project))

    def can(self, permission: Permission) -> bool:
        return permission in self.permissions and self.is_member(self.project)

    def is_member(self, project: str) -> bool:
        return self.projects is None or project in self.projects


OPERATOR = Actor()

_actor = ContextVar("actor", default=OPERATOR)


def get_actor() -> Actor:
    return _actor.get()


@contextmanager
def act_as(actor: Actor) -> Iterator[None]:
    token = _actor.set(actor)
    try:
        yield
    finally:
        _actor.reset(token)


def require_permission(permission: Permission) -> Actor:
    """Return the actor, or raise `Forbidden` if it lacks `permission` in its project."""
    actor = get_actor()
    if not actor.is_member(actor.project):
        raise Forbidden("this account is not a member of the project: ask an admin")
    if not actor.can(permission):
        raise Forbidden(f"this account or key has no permission to {_DESCRIPTIONS[permission]}")
    return actor
