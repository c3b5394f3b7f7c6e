"""Endpoints for projects, users, API keys and the history of changes."""

from fastapi import Request
from pydantic import Field

from newsprism.console.api.endpoints import Body, Endpoints, Limit, Listing
from newsprism.console.parameters import Backend, Number
from newsprism.console.permissions import requires
from newsprism.errors import InvalidInput
from newsprism.storage.api_keys import ApiKey
from newsprism.storage.changes import RecordedChange
from newsprism.storage.users import Role, User
from newsprism.usecases import changes, projects
from newsprism.usecases.accounts import api_keys, users
from newsprism.usecases.accounts.api_keys import CreatedApiKey
from newsprism.usecases.projects import Project

api = Endpoints("Projects, users and keys")


class ProjectChanges(Body):
    destinations: tuple[str, ...] = Field(description="Names of destinations, the default first")


class NewProject(Body):
    name: str
    destinations: tuple[str, ...] = Field((), description="Their names, the default first")


class UserChanges(Body):
    role: Role | None = None
    projects: tuple[str, ...] | None = Field(None, description="Of an analyst or a viewer")
    password: str | None = Field(None, description="Empty allows only OpenID Connect")
    can_curate: bool | None = Field(None, description="False withholds curation from an analyst")


class NewUser(UserChanges):
    name: str


class NewApiKey(Body):
    name: str
    read_only: bool = False


@api("GET", "/projects")
@requires("account")
def list_projects(backend: Backend) -> list[Project]:
    """List the projects that the parameter `project`, which every endpoint takes, can select."""
    with backend.read() as reader:
        return projects.list_projects(reader)


@api("POST", "/projects")
@requires("administer")
def add_project(backend: Backend, body: NewProject) -> Project:
    """Add a project."""
    return projects.add_project(backend.database, body.name, body.destinations)


@api("PATCH", "/projects/{id}")
@requires("administer")
def update_project(backend: Backend, id: str, body: ProjectChanges) -> Project:
    """Replace the destinations of a project."""
    return projects.update_project(backend.database, id, body.destinations)


@api("DELETE", "/projects/{id}")
@requires("administer")
def remove_project(backend: Backend, id: str) -> Project:
    """Remove a project with everything that it owns."""
    return projects.remove_project(backend.readable_state.database, id)


@api("GET", "/users")
@requires("administer")
def list_users(backend: Backend) -> list[User]:
    """List the users."""
    with backend.read() as reader:
        return users.list_users(reader)


@api("POST", "/users")
@requires("administer")
def add_user(request: Request, backend: Backend, body: NewUser) -> User:
    """Add a user, by default an analyst in the selected project."""
    can_sign_in = body.role == "admin" and (body.password or backend.settings.oidc_issuer)
    if not (request.state.authentication.is_required or can_sign_in):
        raise InvalidInput(
            "the first user must be an admin with a password, because the console then requires "
            "sign-in"
        )
    return users.add_user(backend.database, **body.model_dump(exclude_none=True))


@api("PATCH", "/users/{id}")
@requires("administer")
def update_user(backend: Backend, id: str, body: UserChanges) -> User:
    """Change the given fields of a user. A new password ends the user's sessions."""
    return users.update_user(backend.readable_state.database, id, **body.model_dump())


@api("DELETE", "/users/{id}")
@requires("administer")
def remove_user(backend: Backend, id: str) -> User:
    """Remove a user."""
    return users.remove_user(backend.readable_state.database, id)


@api("GET", "/keys")
@requires("administer")
def list_keys(backend: Backend) -> list[ApiKey]:
    """List the API keys of the project."""
    with backend.read() as reader:
        return api_keys.list_api_keys(reader)


@api("POST", "/keys")
@requires("administer")
def add_key(backend: Backend, body: NewApiKey) -> CreatedApiKey:
    """Create an API key for the project. Only this response has its secret."""
    return api_keys.add_api_key(backend.database, body.name, body.read_only)


@api("DELETE", "/keys/{id}")
@requires("administer")
def revoke_key(backend: Backend, id: str) -> ApiKey:
    """Revoke an API key of the project."""
    return api_keys.revoke_api_key(backend.readable_state.database, id)


@api("GET", "/changes")
@requires("read")
def list_changes(
    request: Request, backend: Backend, limit: Limit = 50, skip: Number = 0
) -> Listing[RecordedChange]:
    """List who changed the project, the latest first. Admins also get administrative changes."""
    with backend.read() as reader:
        return Listing.from_page(request, changes.list_changes(reader, skip, limit))
