"""A walk over every route, as each role and as an outsider of other projects."""

import io
import re
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Literal, get_args, get_origin
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient
from pydantic import BaseModel

from newsprism.console.application import create_app
from newsprism.console.backend import ConsoleBackend
from newsprism.console.permissions import get_requirement
from newsprism.core.access import Actor, act_as
from newsprism.storage.schema import metadata
from newsprism.usecases.accounts.api_keys import add_api_key
from newsprism.usecases.accounts.users import add_user
from newsprism.usecases.projects import add_project
from tests.console.accounts import PASSWORD, sign_in, use_cheap_hashing
from tests.console.conftest import copy_state
from tests.console.project_objects import FACTORIES

OWN_MARKER, FOREIGN_MARKER = "zqown", "zqforeign"
FOREIGN_PROJECTS = "default", "globex"
PERMISSIONS = {
    "admin": {"view", "read", "edit", "curate", "administer"},
    "analyst": {"view", "read", "edit", "curate"},
    "editor": {"view", "read", "edit"},  # An analyst without curation.
    "viewer": {"view"},
    "key": {"view", "read", "edit"},
    "read-only key": {"view", "read"},
}
# The only routes that accept a method other than GET without a permission to change something.
UNPRIVILEGED_WRITES = {"/login", "/logout", "/account/password", "/api/label"}
ID_PARAMETERS = {"id", "watch", "watches", "tag", "tags", "briefing", "report"}


@pytest.fixture(scope="module")
def console(wire_dependencies, sample_template, tmp_path_factory):
    """Yield a console in which every account belongs to the project `acme`."""
    state = copy_state(sample_template, tmp_path_factory.mktemp("access") / "state")
    with ExitStack() as stack:
        stack.enter_context(use_cheap_hashing())
        dependencies = stack.enter_context(wire_dependencies(state=state))
        backend = stack.enter_context(ConsoleBackend(dependencies))
        app, database = create_app(backend), backend.database
        clients = {
            name: TestClient(app, "http://127.0.0.1", follow_redirects=False)
            for name in (*PERMISSIONS, "anonymous")
        }
        (entry,) = clients["anonymous"].get("/api/search?q=Chile&limit=1").json()
        article, ids = entry["article"], {}
        for project in ("acme", *FOREIGN_PROJECTS):
            marker = OWN_MARKER if project == "acme" else FOREIGN_MARKER
            if project != "default":
                add_project(database, project, [f"{marker}-destination"])
            with act_as(Actor(project=project)):
                ids[project] = [
                    str(id)
                    for create in FACTORIES
                    for id in create(database, marker, article["key"])
                ]
        for name in ("admin", "analyst", "editor", "viewer"):
            role = "analyst" if name == "editor" else name
            add_user(database, name, role, ["acme"], PASSWORD, can_curate=name != "editor")
            assert sign_in(clients[name], name).status_code == 303
        with act_as(Actor(project="acme")):
            for name in ("key", "read-only key"):
                secret = add_api_key(database, name, name != "key").secret
                clients[name].headers["Authorization"] = f"Bearer {secret}"
        yield SimpleNamespace(
            database=database,
            routes=app.app.state.routes,
            clients=clients,
            own_ids=ids["acme"],
            foreign_ids={id for project in FOREIGN_PROJECTS for id in ids[project]},
            shared_ids={"key": article["key"], "story": article["story"]["id"]},
        )


def list_routes(console, role="admin", is_read=None):
    """Return the routes that `role` may call, optionally only the reading or changing ones."""
    return [
        route
        for route in console.routes
        if get_requirement(route.endpoint) in PERMISSIONS[role] | {"account"}
        and is_read in (None, "GET" in route.methods)
        and route.path not in ("/logout", "/uploads/sample")
    ]


def iter_query_fields(dependant):
    yield from dependant.query_params
    for dependency in dependant.dependencies:
        yield from iter_query_fields(dependency)


def build_body(route, id):
    """Return a body with `id` in each field that is required or refers to an object."""
    fields, encoding = (
        {field.alias: field.field_info for field in route.dependant.body_params},
        "data",
    )
    for field in list(fields.values()):
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            fields, encoding = field.annotation.model_fields, "json"
    values = {
        name: [id] if re.search("tuple|list", str(field.annotation)) else id
        for name, field in fields.items()
        if field.is_required() or name in ID_PARAMETERS
    }
    return {encoding: values} if fields else {}


def send_request(client, route, id="missing", shared_ids=None, /, **query):
    """Call `route` with `id` in its body, and in each path parameter not in `shared_ids`."""
    shared_ids = shared_ids or {}
    path = re.sub(
        r"{(\w+)[^}]*}", lambda name: quote(shared_ids.get(name[1], id), safe=""), route.path
    )
    return client.request(min(route.methods), path, params=query, **build_body(route, id))


def iter_reads(console, route, ids):
    """Yield the id and query of each read: every format, and every id in every position."""
    fields = {field.alias: field.field_info for field in iter_query_fields(route.dependant)}
    base = {"days": 0} if "days" in fields else {}
    formats = [{}]
    if "format" in fields and get_origin(fields["format"].annotation) is Literal:
        formats = [{"format": name} for name in get_args(fields["format"].annotation)]
    for format in formats:
        yield console.shared_ids["story"], base | format
    if "text" in fields and "field" in fields:  # Suggestions.
        for name in get_args(fields["field"].annotation):
            yield "missing", {"field": name, "text": "zq"}
    for id in ids:
        if route.dependant.path_params:
            yield id, base
        for name in ID_PARAMETERS & fields.keys():
            yield id, base | {name: id}


def read_content(response):
    if response.content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            return str([archive.read(name) for name in archive.namelist()])
    return f"{response.headers.multi_items()} {response.text}"


def read_foreign_rows(console):
    with console.database.read() as connection:
        return [
            connection.execute(table.select().where(table.c.project != "acme")).all()
            for table in metadata.sorted_tables
            if "project" in table.c
        ]


def test_every_route_declares_its_permission(console):
    requirements = [(route, get_requirement(route.endpoint)) for route in console.routes]
    assert len(requirements) > 90
    assert [route.path for route, requirement in requirements if requirement is None] == []
    assert {route.path for route, requirement in requirements if requirement == "public"} == {
        "/login",
        "/login/oidc",
        "/login/oidc/callback",
    }
    assert {
        route.path
        for route, requirement in requirements
        if route.methods != {"GET"} and requirement not in ("edit", "curate", "administer")
    } == UNPRIVILEGED_WRITES


@pytest.mark.parametrize("role", [*list(PERMISSIONS)[1:], "anonymous"])
def test_routes_beyond_a_role_are_refused(console, role):
    allowed = PERMISSIONS[role] | {"account"} if role in PERMISSIONS else set()
    for route in console.routes:
        if get_requirement(route.endpoint) not in {*allowed, "public"}:
            response = send_request(console.clients[role], route)
            if allowed:
                assert response.status_code == 403, route.path
            else:
                is_redirected = response.headers.get("Location", "").startswith("/login?")
                assert response.status_code == 401 or is_redirected, route.path


def test_admin_is_refused_nothing(console):
    for route in list_routes(console):
        if get_requirement(route.endpoint) == "administer":
            status = send_request(console.clients["admin"], route).status_code
            assert status not in (401, 403) and status < 500, route.path


def test_foreign_project_cannot_be_selected(console):
    for route in list_routes(console, "analyst"):
        response = send_request(console.clients["analyst"], route, project="globex")
        assert response.status_code == 404 and "no project is called" in response.text.lower()
    for role in ("viewer", "key"):
        assert console.clients[role].get("/api/watches?project=default").status_code == 404
    cookie = {"newsprism-project": "globex", **console.clients["viewer"].cookies}
    headers = {"Cookie": "; ".join(map("=".join, cookie.items()))}
    assert OWN_MARKER in console.clients["viewer"].get("/api/watches", headers=headers).text


@pytest.mark.parametrize("role", ["analyst", "viewer"])
def test_nothing_of_a_foreign_project_is_readable(console, role):
    client, own_paths = console.clients[role], set()
    for route in list_routes(console, role, is_read=True):
        for id, query in iter_reads(console, route, [console.own_ids[0], *console.foreign_ids]):
            response = send_request(client, route, id, console.shared_ids, **query)
            content, case = read_content(response), (route.path, id, query)
            assert response.status_code < 500 and response.status_code not in (401, 403), case
            assert "globex" not in content, case
            if FOREIGN_MARKER not in id:
                assert FOREIGN_MARKER not in content, case
            else:  # The response may echo the name, so it is compared with that for an unused one.
                id = id.replace(FOREIGN_MARKER, "zqunused")
                query = {k: str(v).replace(FOREIGN_MARKER, "zqunused") for k, v in query.items()}
                expected = send_request(client, route, id, console.shared_ids, **query)
                assert response.status_code == expected.status_code, case
            own_paths |= {route.path} if OWN_MARKER in content else set()
    assert own_paths >= {"/watches", "/watches/{id}/feed.atom", "/api/digest", "/api/briefings"}


def test_nothing_of_a_foreign_project_is_changeable(console):
    expected_rows = read_foreign_rows(console)
    for route in list_routes(console, "editor", is_read=False):
        for id in console.foreign_ids if route.path != "/api/label" else ():
            response = send_request(console.clients["editor"], route, id, console.shared_ids)
            assert response.status_code < 500 and response.status_code != 403, route.path
            assert read_foreign_rows(console) == expected_rows, route.path
