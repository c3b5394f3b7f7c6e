import gzip
import subprocess
import sys
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import pytest

from newsprism.errors import NewsprismError
from newsprism.intake import Rejected, fetch, follow_feeds, positions, read_articles
from newsprism.intake.positions import FileFeedStore
from newsprism.settings import Settings


class FeedServer(ThreadingHTTPServer):
    """A server with a feed of `titles` at /feed, and failure modes at other paths."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), FeedHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.titles, self.responses, self.closed = ["One", "Two"], [], threading.Event()

    def render_feed(self):
        items = (
            f"<item><title>{title}</title><link>{self.url}/{title}</link></item>"
            for title in self.titles
        )
        return f"<rss version='2.0'><channel>{''.join(items)}</channel></rss>".encode()


class FeedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, etag = self.server, f'"{hash(tuple(self.server.titles))}"'
        match self.path.partition("?")[0]:
            case "/feed" if self.headers["If-None-Match"] == etag:
                self.send_reply(304)
            case "/feed":
                self.send_reply(
                    200,
                    gzip.compress(server.render_feed()),
                    {"ETag": etag, "Content-Encoding": "gzip"},
                )
            case "/list":
                self.send_reply(200, f"{server.url}/feed".encode())
            case "/busy":
                self.send_reply(429, headers={"Retry-After": "600"})
            case "/drip":
                self.send_reply(200)
                with suppress(OSError):
                    while not server.closed.wait(0.02):
                        self.wfile.write(b" ")
            case _:
                self.send_reply(404)

    def send_reply(self, status, body=b"", headers=None):
        self.server.responses.append((self.path, status))
        self.send_response(status)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with FeedServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closed.set()
        server.shutdown()


def summarize_items(items):
    return [item.reason if isinstance(item, Rejected) else item.title for item in items]


def open_follower(urls, path=None, stop=None):
    return closing(
        follow_feeds(
            urls,
            Settings(poll_seconds=0.1, host_interval=0),
            FileFeedStore(path),
            stop or threading.Event(),
        )
    )


def read_next_titles(batches):
    return summarize_items(next(filter(None, islice(batches, 100))))


def poll_server(batches, server, request_count):
    """Consume `batches` until `server` has handled `request_count` more requests."""
    target_count, items = len(server.responses) + request_count, []
    while len(server.responses) <= target_count:
        items += next(batches)
    return summarize_items(items)


@pytest.mark.parametrize(
    "listing",
    [
        "\ufeff# Mine\r\n{url}  # daily\r\n\r\n{url}",
        '<opml><body><outline><outline xmlUrl="{url}"/></outline></body></opml>',
    ],
)
def test_listed_feed_is_fetched_once_and_article_links_never(server, tmp_path, listing):
    (path := tmp_path / "feeds").write_text(listing.format(url=server.url + "/feed?a&b"), "utf-8")
    assert summarize_items(read_articles([str(path)])) == ["One", "Two"]
    assert server.responses == [("/feed?a&b", 200)]


def test_feed_list_in_directory_or_response_is_not_fetched(server, tmp_path):
    (tmp_path / "feeds.txt").write_text(f"{server.url}/feed")
    list(read_articles([str(tmp_path), f"{server.url}/list"]))
    assert server.responses == [("/list", 200)]


def test_error_message_redacts_url_secrets(server):
    (rejected,) = read_articles([server.url.replace("//", "//me:secret@") + "/gone?key=secret"])
    assert str(rejected) == f"{server.url}/gone?…: HTTP 404 Not Found"


def test_response_has_timeout_and_size_limit(server, monkeypatch):
    slow = read_articles([f"{server.url}/drip"], Settings(feed_timeout=0.2))
    assert summarize_items(slow) == ["no complete response within 0.2 seconds"]
    monkeypatch.setattr(fetch, "MAX_XML_BYTES", 10)
    assert "larger than" in summarize_items(read_articles([f"{server.url}/feed"]))[0]


def test_polls_are_conditional_and_yield_only_new_articles(server):
    with open_follower([f"{server.url}/feed"]) as batches:
        assert read_next_titles(batches) == ["One", "Two"]
        assert poll_server(batches, server, 1) == []
        assert server.responses[1] == ("/feed", 304)
        server.titles = ["Three", "One"]
        assert read_next_titles(batches) == ["Three"]
        server.titles = ["Two", "Four"]
        assert read_next_titles(batches) == ["Four"]


def test_restart_redelivers_only_unacknowledged_batches(server, tmp_path):
    urls, path, stop = [f"{server.url}/feed"], tmp_path / "state" / "feeds.json", threading.Event()
    with open_follower(urls, path) as batches:
        assert read_next_titles(batches) == ["One", "Two"]
    with open_follower(urls, path, stop) as batches:
        assert read_next_titles(batches) == ["One", "Two"]
        stop.set()
        assert list(batches) == []
    with open_follower(urls, path) as batches:
        assert poll_server(batches, server, 1) == []
        assert server.responses[2] == ("/feed", 304)
        server.titles = ["Three", "One", "Two"]
        assert read_next_titles(batches) == ["Three"]


def test_failing_feeds_back_off_without_blocking_others(server):
    urls = [f"{server.url}/{path}" for path in ("drip", "gone", "feed")]
    throttled_host = server.url.replace("127.0.0.1", "localhost")
    with open_follower([*urls, f"{throttled_host}/busy"]) as batches:
        items = poll_server(batches, server, 16)
    assert set(items) == {"One", "Two", "HTTP 404 Not Found", "HTTP 429 Too Many Requests"}
    paths = [path for path, _ in server.responses]
    assert paths.count("/busy") == paths.count("/drip") == 1
    assert 1 < paths.count("/gone") < paths.count("/feed")


def test_seen_entries_are_bounded():
    position = positions.Position()
    for poll in range(30):
        position = position.advance([f"{poll}.{entry}" for entry in range(100)], {})
    assert len(position.seen) == 100 + positions.MAX_PAST_ENTRIES
    assert position.seen[0] == "29.0"


def test_follow_rejects_invalid_inputs_and_position_file(server, tmp_path):
    (path := tmp_path / "file").write_text("Dam fails")
    with pytest.raises(NewsprismError, match="--follow takes feed URLs"):
        open_follower([str(path)])
    with pytest.raises(NewsprismError, match="delete it"):
        open_follower([server.url], path)


def test_interpreter_exits_with_open_reader(server):
    code = (
        "import sys, newsprism.intake as i; print(next(r := i.read_articles(sys.argv[1:])).title)"
    )
    command = [sys.executable, "-c", code, f"{server.url}/drip", f"{server.url}/feed"]
    assert subprocess.run(command, capture_output=True, timeout=25).stdout.strip() == b"One"
