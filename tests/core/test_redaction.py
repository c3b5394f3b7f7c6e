"""A password never appears in an error or a log, whichever delimiters it contains."""

import logging
import traceback

import anyio
import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.core.redaction import redact_url
from newsprism.errors import NewsprismError
from newsprism.intake import read_articles
from newsprism.intake.fetch import Fetcher
from newsprism.intake.subscriptions import Subscription, check_url
from newsprism.notifier.destinations import create_destinations
from newsprism.settings import Settings
from newsprism.storage.database import Database
from newsprism.storage.qdrant_server import create_client

SECRET = "zq7"
passwords = st.lists(st.sampled_from([SECRET, "80", *"/?@#:=&[ "]), max_size=5).map(
    lambda parts: "".join([*parts, SECRET])
)


def format_error(function, *arguments):
    """Return the messages that a traceback of the call would show, or "" if it succeeds."""
    try:
        function(*arguments)
    except NewsprismError as error:
        return "".join(traceback.format_exception(error, limit=0))
    return ""


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:p@ss@news.example/feed", "https://news.example/feed"),
        ("https://me:pa/ss@news.example/feed?key=1", "https://…@news.example/feed?…"),
        ("https://me:pa?ss@news.example/feed", "https://…"),
        ("https://news.example:8443/feed?mail=a@b.example&key=1", "https://…"),
        ("https://news.example/feed?mail=a@b.example&key=1", "https://news.example/feed?…"),
        ("https://token@news.example/@desk#key", "https://news.example/@desk#…"),
        ("me:pass@news.example/feed", "news.example/feed"),
        ("news #1?.csv", "news #1?.csv"),
    ],
)
def test_redaction_keeps_only_what_cannot_be_a_credential(url, expected):
    assert redact_url(url) == expected


@given(passwords)
def test_a_feed_password_is_not_shown(password):
    url = f"https://me:{password}@news.example/feed?key={SECRET}"
    messages = [
        Subscription(url).display_url,
        format_error(check_url, url.replace("https", "ftp")),
        format_error(check_url, url.replace("@news", f"{'x' * 50_000}@news")),
        format_error(read_articles, [url.replace("https", "htps")]),
        format_error(read_articles, [url.removeprefix("https://")]),
    ]
    assert all(message and SECRET not in message for message in messages)


@pytest.mark.parametrize("password", ["zq7", "zq7@zq7", "80/zq7", "80?zq7", "80#zq7", "zq7/zq7"])
def test_a_failed_fetch_neither_reports_nor_logs_the_password(password, caplog):
    async def resolve(host):
        return ["127.0.0.1"]

    caplog.set_level(logging.INFO)
    fetcher = Fetcher(30, httpx.MockTransport(lambda request: httpx.Response(401)), resolve)
    response = anyio.run(fetcher.fetch, f"https://me:{password}@news.example/", {}, True)
    (rejected,) = response.parse_articles(Settings())
    assert SECRET not in f"{rejected}{caplog.text}"


@given(passwords)
def test_a_database_password_is_parsed_whole_or_refused(password):
    url = f"postgresql://me:{password}@127.0.0.1/news"
    if message := format_error(Database, url):
        assert "@" in password and SECRET not in message
    else:
        database = Database(url)
        assert database.engine.url.password == password and SECRET not in database.name


def test_a_database_url_may_contain_escaped_at_signs():
    url = Database("postgresql://me@server:a%40b@127.0.0.1/news%40desk").engine.url
    assert (url.username, url.password, url.database) == ("me@server", "a@b", "news@desk")
    assert "%40" in format_error(Database, "postgresql://m/e:password@127.0.0.1/news")


@pytest.mark.parametrize("password", ["zq7/zq7", "80/zq7", "zq7?zq7", "zq7#zq7", "zq7@zq7/zq7"])
def test_an_ambiguous_qdrant_password_is_refused(password):
    message = format_error(create_client, f"http://me:{password}@127.0.0.1:6333", None)
    assert "percent-encode" in message and SECRET not in message


@pytest.mark.parametrize("password", ["zq7/zq7", "80?zq7", "zq7#zq7", "zq7@zq7", "[zq7"])
def test_a_destination_password_is_not_shown(password, caplog):
    caplog.set_level(logging.DEBUG)
    for scheme in ("mailtos", "json", "unknown"):
        settings = Settings(destination=(f"desk={scheme}://me:{password}@127.0.0.1",))
        message = format_error(create_destinations, settings)
        assert SECRET not in f"{message}{settings}{caplog.text}"
