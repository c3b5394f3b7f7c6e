"""The list of feeds in the database, followed over TLS from a server on loopback."""

import ssl
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import pytest
import trustme

from newsprism.core.events import compute_digest
from newsprism.errors import NewsprismError
from newsprism.intake import Rejected, follow_feeds
from newsprism.intake.discovery import SITEMAP_PATHS, discover_feeds
from newsprism.intake.positions import read_positions
from newsprism.intake.subscriptions import Subscription, parse_feed_list, to_opml
from newsprism.settings import Settings
from newsprism.storage import feeds
from newsprism.storage.opening import State
from tests.intake.samples import build_feed, build_item

SETTINGS = Settings(poll_seconds=0.1, host_interval=0)
PAGE = b"""<!DOCTYPE html><html><head><link rel="stylesheet" href="a.css">
<link rel="alternate" type="application/rss+xml" title="News &amp; views" href="feed?a=1&amp;b=2">
<link rel="alternate" type="application/rss+xml" href="javascript:alert(1)">
<link rel="alternate" hreflang="fr" href="/fr"></head></html>"""
REDIRECTS = {"/moved": "/news/feed", "/": "/news/"}
CONTENT = {
    "/news/": PAGE,
    "/bare": b"<!DOCTYPE html><p>Nothing</p>",
    "/news/feed": build_feed(build_item("Dam fails", "dam"), title="Valley: top stories", site=""),
    "/stale": build_feed(build_item("Old news", pubDate="01 Jan 2019 09:00:00 GMT")),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.requests.append(path)
        self.send_response(301 if path in REDIRECTS else 200 if path in CONTENT else 404)
        self.send_header("Location", REDIRECTS.get(path, ""))
        self.send_header("Content-Length", str(len(CONTENT.get(path, b""))))
        self.end_headers()
        self.wfile.write(CONTENT.get(path, b""))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        server.url, server.requests = f"https://localhost:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def database(make_storage_options):
    with State(Settings(**make_storage_options()), create=True) as state:
        yield state.database


def open_follower(database, inputs=(), **options):
    store = feeds.DatabaseFeedStore(database)
    return closing(follow_feeds(inputs, SETTINGS, store, threading.Event(), **options))


def add_subscriptions(database, *subscriptions):
    with database.write() as connection:
        return feeds.add_feeds(connection, subscriptions)


def get_feeds_by_name(database, now=None):
    with database.read() as connection:
        return {feed.url.rpartition("/")[2]: feed for feed in feeds.list_feeds(connection, now)}


def poll_all(batches, database):
    """Return the items in `batches` until every listed feed has been polled."""
    items = []
    for batch in islice(batches, 200):
        items += batch
        if all(feed.status != "waiting" for feed in get_feeds_by_name(database).values()):
            return items
    raise AssertionError("a feed was never polled")


def test_running_follower_picks_up_added_and_removed_feeds(server, database):
    moved = Subscription(f"{server.url}/moved", country="IE")
    with open_follower(database, console_feeds=True, allow_private=True) as batches:
        assert next(batches) == []
        assert add_subscriptions(database, moved, moved) == 1
        (article,) = poll_all(batches, database)
        assert (article.url, article.country) == (f"{server.url}/news/dam", "IE")
        assert get_feeds_by_name(database)["moved"].title == "Valley: top stories"
        with database.write() as connection:
            assert feeds.remove_feed(connection, moved.id)
        add_subscriptions(database, Subscription(f"{server.url}/stale"))
        poll_all(batches, database)
        server.requests.clear()
        while server.requests.count("/stale") < 2:
            next(batches)
    assert "/moved" not in server.requests
    assert list(get_feeds_by_name(database)) == ["stale"]


def test_feed_health_reflects_polls(server, database):
    urls = [f"{server.url}/{path}" for path in ("news/feed", "gone", "stale")]
    with open_follower(database, urls) as batches:
        poll_all(batches, database)
    good, gone, stale = map(get_feeds_by_name(database).get, ["feed", "gone", "stale"])
    assert (good.status, good.articles, good.articles_this_week) == ("ok", 1, 1)
    assert (gone.status, gone.last_error, gone.last_success_at) == (
        "failing",
        "HTTP 404 Not Found",
        None,
    )
    assert (stale.status, stale.last_article_at.year) == ("silent", 2019)
    later = get_feeds_by_name(database, time.time() + 8 * feeds.DAY)["feed"]
    assert (later.status, later.articles, later.articles_this_week) == ("paused", 1, 0)


def test_only_operator_feeds_may_have_private_addresses(server, database):
    add_subscriptions(database, Subscription(f"{server.url}/stale"))
    with open_follower(database, [f"{server.url}/news/feed"], console_feeds=True) as batches:
        items = poll_all(batches, database)
    assert [item.title for item in items if not isinstance(item, Rejected)] == ["Dam fails"]
    assert "private address" in get_feeds_by_name(database)["stale"].last_error
    assert set(server.requests) == {"/news/feed"}


def test_format_1_position_is_imported(server, database, tmp_path):
    url = f"{server.url}/stale"
    key = compute_digest(
        compute_digest("Old news", "", "Valley Courier", "2019-01-01T09:00:00Z")[:16],
        "Valley Courier",
        None,
    )
    entry = compute_digest(key, "Old news", "")[:16]
    path = tmp_path / "feeds.json"
    path.write_text(
        f'{{"format": 1, "feeds": {{"{compute_digest(url)}": {{"marks": ["{entry}"]}}}}}}'
    )
    with database.write() as connection:
        feeds.import_positions(connection, read_positions(path))
    assert get_feeds_by_name(database) == {}
    with open_follower(database, [url]) as batches:
        assert poll_all(batches, database) == []


def test_add_feeds_rejects_non_http_urls_and_enforces_limit(database, monkeypatch):
    with pytest.raises(NewsprismError, match="not a web address"):
        add_subscriptions(
            database, Subscription("https://a.example"), Subscription("file:///feed.xml")
        )
    monkeypatch.setattr(feeds, "MAX_FEEDS", 1)
    with pytest.raises(NewsprismError, match="limited to 1 feeds"):
        add_subscriptions(
            database, Subscription("https://a.example"), Subscription("https://b.example")
        )
    assert get_feeds_by_name(database) == {}


def test_discovery_returns_advertised_feeds_or_feed_itself(server):
    advertised = discover_feeds(server.url.removeprefix("https://"), SETTINGS, allow_private=True)
    assert advertised == [Subscription(f"{server.url}/news/feed?a=1&b=2", "News & views")]
    assert server.requests == ["/", "/news/", "/robots.txt"]
    itself = discover_feeds(f"{server.url}/moved", SETTINGS, allow_private=True)
    assert itself == [Subscription(f"{server.url}/moved", "Valley: top stories")]


def test_discovery_error_names_cause(server):
    for address, allow_private, reason in [
        (server.url, False, "private address"),
        (f"{server.url}/bare", True, "advertises none"),
        (server.url.replace("localhost", "127.0.0.1"), True, "TLS certificate"),
    ]:
        with pytest.raises(NewsprismError, match=reason):
            discover_feeds(address, SETTINGS, allow_private)
    assert server.requests == ["/bare", "/robots.txt", *SITEMAP_PATHS]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_opml_export_round_trips(encoding):
    subscriptions = [Subscription("https://a.example/?q=a&copy=1", 'Köln & "Bonn"', "DE")]
    document = to_opml(subscriptions).decode().replace("utf-8", encoding).encode(encoding)
    assert parse_feed_list(document) == subscriptions
    lines = "# Mine\r\nhttps://a.example\r\n".encode(encoding)
    assert parse_feed_list(lines) == [Subscription("https://a.example")]
