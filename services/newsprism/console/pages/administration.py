"""The pages for projects, users and API keys, and the history of changes."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from newsprism.console.api import administration as api
from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.storage.alerts.destinations import read_destinations
from newsprism.storage.users import Role
from newsprism.usecases import projects
from newsprism.usecases.accounts import api_keys, users
from newsprism.usecases.accounts.api_keys import CreatedApiKey
from newsprism.usecases.changes import list_changes

router = APIRouter()

Checkbox = Annotated[bool, Form()]
RoleField = Annotated[Role, Form()]
ProjectIds = Annotated[tuple[str, ...], Form(max_length=projects.MAX_PROJECTS)]


@router.get("/projects")
@requires("administer")
def show_projects(request: Request, backend: Backend) -> Response:
    with backend.read() as reader:
        defined = {*backend.settings.destination_urls(), *read_destinations(reader.connection)}
        listed = projects.list_projects(reader)
        return render_page(request, reader, "projects.html", listed=listed, defined=sorted(defined))


@router.post("/projects")
@requires("administer")
def add_project(backend: Backend, name: Text = "", destinations: Text = "") -> Response:
    projects.add_project(backend.database, name, _split_names(destinations))
    return redirect("/projects", done="saved")


@router.post("/projects/{id}")
@requires("administer")
def update_project(backend: Backend, id: str, destinations: Text = "") -> Response:
    projects.update_project(backend.database, id, _split_names(destinations))
    return redirect("/projects", done="saved")


@router.post("/projects/{id}/remove")
@requires("administer")
def remove_project(backend: Backend, id: str) -> Response:
    projects.remove_project(backend.readable_state.database, id)
    return redirect("/projects", done="removed")


@router.get("/users")
@requires("administer")
def show_users(request: Request, backend: Backend) -> Response:
    with backend.read() as reader:
        return render_page(request, reader, "users.html", users=users.list_users(reader))


@router.post("/users")
@requires("administer")
def add_user(
    request: Request,
    backend: Backend,
    role: RoleField,
    name: Text = "",
    password: Text = "",
    member_of: ProjectIds = (),
    can_curate: Checkbox = False,
) -> Response:
    body = api.NewUser(
        name=name, role=role, projects=member_of, password=password, can_curate=can_curate
    )
    api.add_user(request, backend, body)
    return redirect("/users", done="saved")


@router.post("/users/{id}")
@requires("administer")
def update_user(
    backend: Backend,
    id: str,
    role: RoleField,
    password: Text = "",
    member_of: ProjectIds = (),
    can_curate: Checkbox = False,
) -> Response:
    database = backend.readable_state.database
    users.update_user(database, id, role, member_of, password or None, can_curate)
    return redirect("/users", done="saved")


@router.post("/users/{id}/remove")
@requires("administer")
def remove_user(backend: Backend, id: str) -> Response:
    users.remove_user(backend.readable_state.database, id)
    return redirect("/users", done="removed")


@router.get("/keys")
@requires("administer")
def show_keys(request: Request, backend: Backend) -> Response:
    return _render_keys(request, backend, None)


@router.post("/keys")
@requires("administer")
def add_key(
    request: Request, backend: Backend, name: Text = "", read_only: Checkbox = False
) -> Response:
    """Respond with the page, because a redirect would put the secret in a URL."""
    return _render_keys(request, backend, api_keys.add_api_key(backend.database, name, read_only))


@router.post("/keys/{id}/revoke")
@requires("administer")
def revoke_key(backend: Backend, id: str) -> Response:
    api_keys.revoke_api_key(backend.readable_state.database, id)
    return redirect("/keys", done="revoked")


@router.get("/changes")
@requires("read")
def show_changes(request: Request, backend: Backend, skip: Skip) -> Response:
    with backend.read() as reader:
        listed = list_changes(reader, skip, PAGE_SIZE)
        return render_page(request, reader, "changes.html", listed=listed)


def _render_keys(request: Request, backend: Backend, created: CreatedApiKey | None) -> Response:
    with backend.read() as reader:
        keys = api_keys.list_api_keys(reader)
        return render_page(request, reader, "keys.html", keys=keys, created=created)


def _split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()
