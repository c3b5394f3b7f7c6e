import time
from types import SimpleNamespace

import pytest

from newsprism.console import security_middleware, sessions
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from tests.console.consoles import create_client, extract_links

TOKEN = "0123456789abcdef" * 3
PUBLIC_URL = "http://news.example"


@pytest.fixture
def open_secured_client(open_backend):
    return lambda token=TOKEN: create_client(
        open_backend(token=token), base_url=PUBLIC_URL, follow_redirects=False
    )


@pytest.fixture
def secured_client(open_secured_client):
    return open_secured_client()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_non_loopback_host_requires_a_long_token(host):
    for token in (None, "", "short"):
        with pytest.raises(NewsprismError, match="token"):
            security_middleware.check_exposure(Settings(host=host, token=token))
    security_middleware.check_exposure(Settings(host=host, token=TOKEN))


def test_host_header_must_be_loopback_without_a_token(read_only_client):
    def get_status(host, path="/api/watches"):
        return read_only_client.get(path, headers={"Host": host}).status_code

    assert {get_status(host) for host in ("localhost:1", "127.0.0.1:9999", "[::1]:8000")} == {200}
    assert {get_status(host) for host in ("rebound.example", "127.0.0.1.example", "[", "")} == {421}
    assert get_status("10.0.0.7:8000", "/live") == 200


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 404),
        ({"Sec-Fetch-Site": "same-origin"}, 404),
        ({}, 404),
    ],
)
def test_cross_site_writes_are_rejected(read_only_client, headers, expected_status):
    assert (
        read_only_client.post("/topics/none/mute", headers=headers).status_code == expected_status
    )
    assert (
        read_only_client.delete("/api/watches/none", headers=headers).status_code == expected_status
    )


def test_every_response_has_a_content_security_policy(read_only_client):
    for path in ("/digest", "/api/topics", "/nothing", "/static/console.css"):
        policy = read_only_client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "script-src 'self';" in policy


@pytest.mark.parametrize(
    ("path", "type"),
    [
        ("/api/label", "text/plain"),
        ("/api/watches", "application/json"),
        ("/login", "application/x-www-form-urlencoded"),
    ],
)
def test_oversized_body_is_rejected(read_only_client, path, type):
    body = iter([b"&" * security_middleware.MAX_BODY_BYTES + b"{}"])
    assert (
        read_only_client.post(path, content=body, headers={"Content-Type": type}).status_code == 413
    )


def test_the_api_needs_the_token(secured_client):
    def get_status(value):
        return secured_client.get("/api/topics", headers={"Authorization": value}).status_code

    assert [get_status(value) for value in ("", "Bearer", f"Bearer {TOKEN}x", b"Bearer \xe9")] == [
        401
    ] * 4
    assert get_status(f"Bearer {TOKEN}") == secured_client.get("/live").status_code == 200


def test_login_redirects_back_and_logout_revokes_the_cookie(secured_client):
    assert secured_client.get("/search?q=a").headers["Location"] == "/login?next=%2Fsearch%3Fq%3Da"
    assert secured_client.post("/login", data={"token": "wröng"}).status_code == 401
    response = secured_client.post("/login", data={"token": TOKEN, "next": "/search?q=a"})
    assert response.headers["Location"] == "/search?q=a"
    assert (
        "HttpOnly" in response.headers["Set-Cookie"] and TOKEN not in response.headers["Set-Cookie"]
    )
    page, old_cookie = secured_client.get("/stories"), {"Cookie": response.headers["Set-Cookie"]}
    assert page.status_code == 200 and page.headers["Cache-Control"] == "no-store"
    secured_client.post("/logout")
    assert secured_client.get("/stories", headers=old_cookie).status_code == 303


def test_login_does_not_redirect_to_another_site(secured_client):
    for next_url in (
        "//evil.example",
        "/\\evil.example",
        "https://evil.example",
        "/\t/evil.example",
    ):
        assert (
            secured_client.post("/login", data={"token": TOKEN, "next": next_url}).headers[
                "Location"
            ]
            == "/"
        )


def test_session_survives_a_restart_but_not_expiry_or_a_new_token(open_secured_client, monkeypatch):
    cookie = (
        open_secured_client().post("/login", data={"token": TOKEN}).cookies[sessions.COOKIE_NAME]
    )

    def get_status(client, value=cookie):
        headers = {"Cookie": f"{sessions.COOKIE_NAME}={value}"}
        return client.get("/api/topics", headers=headers).status_code

    restarted = open_secured_client()
    assert get_status(restarted) == 200
    assert get_status(restarted, TOKEN) == get_status(open_secured_client(TOKEN + "new")) == 401
    later = time.time() + sessions.SESSION_SECONDS + 1
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: later))
    assert get_status(restarted) == 401


def test_atom_key_authorises_only_its_own_feed(secured_client):
    token = {"Authorization": f"Bearer {TOKEN}"}
    first, second = (
        secured_client.post("/api/watches", json={"query": query}, headers=token).json()["id"]
        for query in ("Chile", "NATO")
    )
    page = secured_client.get("/watches", params={"id": first}, headers=token)
    (feed,) = extract_links(page, r'href="([^"]*)">Atom feed')
    assert secured_client.get(feed).headers["Content-Type"] == "application/atom+xml"
    for other in (feed.replace(first, second), feed[:-1], f"/api/watches?{feed.partition('?')[2]}"):
        assert secured_client.get(other).status_code == 401
