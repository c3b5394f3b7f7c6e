import json
import time
import unicodedata
from types import SimpleNamespace

import pytest

from newsprism.console.server import ConsoleServer
from newsprism.errors import NewsprismError
from newsprism.storage.schema import metadata
from newsprism.usecases.accounts import passwords
from newsprism.usecases.accounts import sign_in as sign_in_module
from newsprism.usecases.accounts.users import add_user, remove_user, update_user
from newsprism.usecases.projects import add_project
from tests.console.accounts import PASSWORD, sign_in, use_cheap_hashing
from tests.console.consoles import create_client, extract_links, extract_text, get_discovered_topics
from tests.samples import invoke

DEFAULT_HASHER = passwords.HASHER


@pytest.fixture(autouse=True)
def cheap_hashing():
    with use_cheap_hashing():
        yield


def create_accounts(backend):
    add_project(backend.database, "Acme")
    add_user(backend.database, "Ada", "admin", password=PASSWORD)
    add_user(backend.database, "Ana", "analyst", ["acme"], PASSWORD)
    return backend


@pytest.fixture
def backend(open_backend):
    return create_accounts(open_backend())


def create_session(backend, name):
    client = create_client(backend, follow_redirects=False)
    assert sign_in(client, name).status_code == 303
    return client


def dump_database(backend):
    with backend.database.read() as connection:
        return str([connection.execute(table.select()).all() for table in metadata.sorted_tables])


def test_password_is_hashed_with_argon2id_in_a_normal_form(monkeypatch):
    monkeypatch.setattr(passwords, "HASHER", DEFAULT_HASHER)
    password = "비밀번호 très sûr"
    password_hash = passwords.hash_password(password)
    assert password_hash.startswith("$argon2id$v=19$m=65536,t=3")
    assert passwords.verify_password(password_hash, unicodedata.normalize("NFD", password))


def test_first_user_must_be_an_admin_and_closes_the_console(open_backend):
    client = create_client(open_backend(), follow_redirects=False)
    user = {"name": "Ada", "password": PASSWORD, "role": "analyst"}
    assert "must be an admin" in client.post("/users", data=user).text
    assert client.post("/users", data=user | {"role": "admin"}).status_code == 303
    assert client.get("/users").headers["Location"] == "/login?next=%2Fusers"
    assert sign_in(client, " ADA ").status_code == 303 and client.get("/users").status_code == 200
    assert client.delete("/api/users/ada").status_code == 409
    assert client.patch("/api/users/ada", json={"role": "viewer"}).status_code == 409


def test_public_console_needs_a_user_and_stays_closed_without_one(open_dependencies, open_backend):
    with pytest.raises(NewsprismError, match="needs a token or a user"):
        ConsoleServer(open_dependencies(host="0.0.0.0"), (), False)
    backend = open_backend(host="0.0.0.0")
    add_user(backend.database, "Ada", "admin", password=PASSWORD)
    client = create_session(backend, "Ada")
    remove_user(backend.database, "Ada")
    assert client.get("/api/watches").status_code == 401


def test_failed_sign_ins_are_throttled_alike_for_known_and_unknown_names(backend, monkeypatch):
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    monkeypatch.setattr(sign_in_module, "time", clock)
    client = create_client(backend)
    for name in ("Ana", "Nobody"):
        responses = [sign_in(client, name, "wrong") for _ in range(6)]
        assert [response.status_code for response in responses] == [401] * 5 + [429]
        assert "The name or the password is wrong." in responses[0].text
    assert sign_in(client, "ANA").headers["Retry-After"] == "30"
    assert sign_in(client, "Ada").status_code == 303
    clock.now += 30
    assert sign_in(client, "Ana", "wrong").status_code == 401
    assert sign_in(client, "Ana").headers["Retry-After"] == "60"
    clock.now += 60
    assert [sign_in(client, "Ana").status_code for _ in range(2)] == [303, 303]
    assert "nobody" not in dump_database(backend).lower()


def test_changes_to_an_account_apply_to_its_sessions_and_feeds(open_backend, make_storage_options):
    options = make_storage_options()
    backend = create_accounts(open_backend(database_url=options.get("database_url")))
    client, other_browser = create_session(backend, "Ana"), create_session(backend, "Ana")
    feed_reader = create_client(backend)
    assert client.post("/api/watches", json={"query": "Chile"}).json()["project"] == "acme"

    def get_feed_url():
        return extract_links(client.get("/watches"), r'href="([^"]*)">Atom feed')[0]

    old_feed_url = get_feed_url()
    change = {"current_password": "wrong", "password": "a new password"}
    assert client.post("/account/password", data=change).status_code == 401
    client.post("/account/password", data=change | {"current_password": PASSWORD})
    assert other_browser.get("/api/watches").status_code == 401
    assert feed_reader.get(old_feed_url).status_code == 401
    assert feed_reader.get(feed_url := get_feed_url()).status_code == 200

    update_user(backend.database, "Ana", role="viewer")
    assert client.post("/api/watches", json={"query": "NATO"}).status_code == 403
    update_user(backend.database, "Ana", projects=[])
    assert "not a member" in client.get("/watches").text
    assert feed_reader.get(feed_url).status_code == 401
    remove_user(backend.database, "Ana")
    add_user(backend.database, "Ana", "admin", password=PASSWORD)
    assert client.get("/api/watches").status_code == 401
    assert PASSWORD not in dump_database(backend)


def test_api_key_is_scoped_hashed_and_revocable(open_backend, make_storage_options):
    backend = create_accounts(open_backend(database_url=make_storage_options().get("database_url")))
    admin = create_session(backend, "Ada")
    created = admin.post("/api/keys?project=Acme", json={"name": "CRM"}).json()
    client = create_client(backend, headers={"Authorization": f"Bearer {created['secret']}"})
    assert client.post("/api/watches", json={"query": "Chile"}).json()["project"] == "acme"
    assert [change["author"] for change in client.get("/api/changes").json()] == ["CRM (key)"]
    assert client.get("/api/watches?project=default").status_code == 404
    assert "key=" not in client.get("/watches").text
    assert created["secret"][-64:] not in dump_database(backend) + admin.get("/keys").text
    assert admin.delete("/api/keys/CRM").status_code == 404
    assert admin.post(f"/keys/{created['key']['id']}/revoke?project=acme").status_code == 303
    assert client.get("/api/watches").status_code == 401


def test_history_shows_authors_and_curation_can_be_withheld(sample, backend):
    client = create_session(backend, "Ana")
    topic = get_discovered_topics(client)[0]["id"]
    client.post(f"/api/topics/{topic}/rename", json={"name": "Bees"}).raise_for_status()
    client.post("/watches", data={"query": "Chile"})
    assert "by Ana" in extract_text(client.get("/history"))
    changes = extract_text(client.get("/changes"))
    assert "Ana added the watch Chile" in changes and "added the user" not in changes
    assert "/rename" in client.get("/topic", params={"id": topic}).text
    update_user(backend.database, "Ana", can_curate=False)
    assert client.post("/api/decisions/latest/undo").status_code == 403
    assert "/rename" not in client.get("/topic", params={"id": topic}).text


def test_viewer_reads_only_the_coverage_of_the_project(sample, backend):
    add_user(backend.database, "Vic", "viewer", ["acme"], PASSWORD)
    viewer, analyst = create_session(backend, "Vic"), create_session(backend, "Ana")
    assert viewer.get("/api/digest").status_code == 403
    analyst.post("/api/watches", json={"query": "Chile"})
    analyst.post("/api/briefings", json={"name": "Alliance", "queries": ["NATO"]})
    assert viewer.get("/").headers["Location"] == "/watches"
    chapters = viewer.get("/api/digest?format=json&days=0").json()["chapters"]
    assert [chapter["title"] for chapter in chapters] == ["Chile"]
    assert [viewer.get(f"/digest?q={query}").status_code for query in ("NATO", "bank")] == [
        200,
        403,
    ]
    page = viewer.get("/watches?days=0")
    assert "Chile" in page.text and extract_links(page, r'action="([^"]*)"') == ["/logout"]
    assert not [link for link in extract_links(page) if link.startswith(("/stories", "/articles"))]


def test_form_keeps_its_project_after_a_switch_in_another_tab(backend):
    client = create_session(backend, "Ada")
    (action,) = extract_links(client.get("/watches?project=acme"), r'action="([^"]*)" id="new-')
    client.get("/watches?project=default")
    assert client.post(action, data={"query": "Chile"}).status_code == 303
    assert [watch["project"] for watch in client.get("/api/watches").json()] == ["acme"]
    client.delete("/api/projects/acme")
    assert client.get("/api/watches").json() == []


def test_commands_manage_users_and_keys_which_a_backup_keeps(tmp_path, open_backend):
    state = f"--state={tmp_path / 'source'}"
    invoke("projects", "add", "삼성", state)
    invoke("users", "add", "김민준", "--project", "삼성", state, input=f"{PASSWORD}\r\n")
    invoke("users", "add", "sso@agency.example", "--no-password", "--role", "viewer", state)
    for arguments, password, message in [
        (["add", "Bo"], "short", "10 to 1,000 characters"),
        (["add", "Operator"], PASSWORD, "reserved"),
        (["add", "김민준"], PASSWORD, "already exists"),
        (["add", "Bo", "--project", "typo"], PASSWORD, "no project is called 'typo'"),
        (["password", "Bo"], PASSWORD, "no user is called 'Bo'"),
    ]:
        assert message in invoke("users", *arguments, state, input=password, status=1).stderr
    assert "without curation" in invoke("users", "change", "김민준", "--no-curate", state).stdout
    assert [user["projects"] for user in json.loads(invoke("users", "--json", state).stdout)] == [
        ["default"],
        ["삼성"],
    ]
    secret = invoke("keys", "add", "BI", "--read-only", "--project", "삼성", state).stdout.strip()
    invoke("backup", tmp_path / "backup.zip", state)
    assert "Revoked" in invoke("keys", "revoke", "bi", "--project", "삼성", state).stderr

    invoke("restore", tmp_path / "backup.zip", f"--state={tmp_path / 'state'}")
    client = create_session(open_backend(), "김민준")
    assert [project["name"] for project in client.get("/api/projects").json()] == ["삼성"]
    client.headers["Authorization"] = f"Bearer {secret}"
    assert client.post("/api/watches", json={"query": "Chile"}).status_code == 403
