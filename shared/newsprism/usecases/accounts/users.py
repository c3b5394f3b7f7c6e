"""Use cases that add, change and remove users."""

import secrets
from collections.abc import Sequence
from typing import get_args

from newsprism.core.access import OPERATOR_NAME, Actor, Permission, derive_id, require_permission
from newsprism.core.events import compute_digest
from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage import users as storage
from newsprism.storage.database import Connection, Database
from newsprism.storage.projects import read_project
from newsprism.storage.queries.reader import Reader
from newsprism.storage.sessions import delete_user_sessions
from newsprism.storage.users import Role, User
from newsprism.text.single_line import to_single_line
from newsprism.usecases.accounts.passwords import hash_password
from newsprism.usecases.changes import Change, begin_change

MAX_USERS = 1000
MAX_NAME_LENGTH = 100

_PERMISSIONS: dict[Role, frozenset[Permission]] = {
    "admin": frozenset(get_args(Permission)),
    "analyst": frozenset({"view", "read", "edit", "curate"}),
    "viewer": frozenset({"view"}),
}


class UserNotFoundError(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"no user is called {name[:MAX_NAME_LENGTH]!r}")
        self.name = name


def create_actor(user: User) -> Actor:
    """Return the actor of `user`, in the default project."""
    if user.role == "admin":
        return Actor(name=user.name, user_id=user.id)
    permissions = _PERMISSIONS[user.role] - (set() if user.can_curate else {"curate"})
    projects = tuple(user.projects)
    return Actor(name=user.name, user_id=user.id, permissions=permissions, projects=projects)


def list_users(reader: Reader) -> list[User]:
    require_permission("administer")
    return storage.read_users(reader.connection)


def add_user(
    database: Database,
    name: str,
    role: Role = "analyst",
    projects: Sequence[str] = (),
    password: str | None = None,
    can_curate: bool = True,
) -> User:
    """Create a user. Without `projects`, an analyst or a viewer joins the actor's project.

    Without a `password`, the user signs in only by OpenID Connect.
    """
    require_permission("administer")
    name, password_hash = _validate_name(name), password and hash_password(password)
    with begin_change(database, "administer") as change:
        id, users = derive_id(name), storage.read_users(change.connection)
        if any(user.id == id for user in users):
            raise Conflict(f"user {name} already exists")
        if len(users) >= MAX_USERS:
            raise InvalidInput(f"at most {MAX_USERS:,} users are allowed: remove one first")
        storage.insert_user(
            change.connection,
            id=id,
            name=name,
            role=_validate_role(role),
            can_curate=can_curate,
            password_hash=password_hash or None,
            feed_secret=secrets.token_hex(),
        )
        default_projects = [] if role == "admin" else [change.project]
        _set_projects(change.connection, id, projects or default_projects)
        user = get_user(change.connection, id)
        change.record(f"added the user {name}: {describe_access(user)}")
        return user


def update_user(
    database: Database,
    name: str,
    role: Role | None = None,
    projects: Sequence[str] | None = None,
    password: str | None = None,
    can_curate: bool | None = None,
) -> User:
    """Set the values that are not None. They apply from the user's next request.

    An empty `password` removes the password. Setting or removing it calls `replace_password`, and
    lets another OpenID Connect identity claim the account.
    """
    require_permission("administer")
    password_hash = password and hash_password(password)
    with begin_change(database, "administer") as change:
        previous = get_user(change.connection, name)
        if role not in (None, previous.role):
            _check_is_another_user(change, previous, "change their own role")
        values = {"role": role and _validate_role(role), "can_curate": can_curate}
        values = {column: value for column, value in values.items() if value is not None}
        storage.update_user_row(change.connection, previous.id, **values)
        if projects is not None:
            _set_projects(change.connection, previous.id, projects)
        if password is not None:
            replace_password(change.connection, previous.id, password_hash or None)
            storage.update_user_row(change.connection, previous.id, identity=None)
            change.record(f"{'reset' if password else 'removed'} the password of {previous.name}")
        user = get_user(change.connection, previous.id)
        if describe_access(user) != describe_access(previous):
            change.record(f"changed the user {user.name}: {describe_access(user)}")
        return user


def remove_user(database: Database, name: str) -> User:
    """Delete a user and end their sessions. The history keeps their name."""
    with begin_change(database, "administer") as change:
        user = get_user(change.connection, name)
        _check_is_another_user(change, user, "remove their own account")
        delete_user_sessions(change.connection, user.id)
        storage.delete_user(change.connection, user.id)
        change.record(f"removed the user {user.name}")
        return user


def get_user(connection: Connection, name: str) -> User:
    id = derive_id(to_single_line(name))
    for user in storage.read_users(connection, id):
        return user
    raise UserNotFoundError(name)


def replace_password(connection: Connection, id: str, password_hash: str | None) -> None:
    """Store `password_hash`, revoke the user's sessions and feed URLs, and end any throttling."""
    values = {"password_hash": password_hash, "feed_secret": secrets.token_hex()}
    storage.update_user_row(connection, id, **values)
    storage.delete_failures(connection, compute_digest(id))
    delete_user_sessions(connection, id)


def describe_access(user: User) -> str:
    if user.role == "admin":
        return "admin"
    restriction = ", without curation" if user.role == "analyst" and not user.can_curate else ""
    return f"{user.role} in {', '.join(user.projects) or 'no project'}{restriction}"


def _check_is_another_user(change: Change, user: User, action: str) -> None:
    """Raise for an admin's own account, so that the console always keeps one admin."""
    if change.author == user.name:
        raise Conflict(f"an admin cannot {action}: ask another admin")


def _set_projects(connection: Connection, id: str, names: Sequence[str]) -> None:
    projects = {read_project(connection, derive_id(name)).id for name in names}
    storage.replace_memberships(connection, id, projects)


def _validate_role(role: Role) -> Role:
    if role not in _PERMISSIONS:
        raise InvalidInput(f"role must be one of {', '.join(_PERMISSIONS)}")
    return role


def _validate_name(name: str) -> str:
    name = to_single_line(name)
    id = derive_id(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInput(f"a user's name must have 1 to {MAX_NAME_LENGTH} characters")
    # The history shows a key as "NAME (key)".
    if not (id[0].isalnum() and id.isprintable()) or set(id) & set("/()"):
        raise InvalidInput(
            "a user's name must start with a letter or digit, and have no slash or parenthesis"
        )
    if id == OPERATOR_NAME:
        raise InvalidInput(f"the name {OPERATOR_NAME} is reserved for the command line and --token")
    return name
