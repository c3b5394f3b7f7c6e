"""Page requests with a mock transport and resolver. No test opens a connection or queries DNS."""

import gzip
import time

import anyio
import httpx
import pytest

from newsprism.core import workers
from newsprism.intake.fetch import Fetcher, start_event_loop
from newsprism.intake.page_reader import MAX_PAGE_BYTES, PageReader
from tests.intake.test_redirects import HOSTS
from tests.intake.web_site import HTML, PARAGRAPHS, build_page

PAGE = build_page(*PARAGRAPHS).encode()


@pytest.fixture(scope="module")
def read_page():
    """Return a function that reads a URL with `routes`, and returns the page and the requests."""
    state = {}

    async def resolve_host(host):
        return HOSTS.get(host, ["93.184.216.40"] if host.endswith(".example") else [host])

    def handle_request(request):
        state["requests"].append(target := request.headers["host"] + request.url.path)
        assert request.headers["user-agent"].startswith("newsprism")
        assert "authorization" not in request.headers
        default = (404, {}, b"") if target.endswith("/robots.txt") else (200, HTML, PAGE)
        status, headers, content = state["routes"].get(target, default)
        return httpx.Response(status, headers=headers, content=content)

    def read(url, routes=None, private_host=None):
        state.update(routes=routes or {}, requests=[])
        return portal.call(reader.read, url, private_host), state["requests"]

    reader = PageReader(Fetcher(30, httpx.MockTransport(handle_request), resolve_host))
    with start_event_loop() as portal:
        portal.start_task_soon(reader.close_on_cancellation)
        yield read


def redirect_to(url):
    return 302, {"location": url}, b""


@pytest.mark.parametrize(
    "host", ["intranet.example:81", "mixed.example", "127.0.0.1", "[::1]", "10.0.0.6"]
)
def test_link_cannot_reach_another_private_host(read_page, host):
    for private_host in (None, "intranet.example"):
        page, requests = read_page(f"http://{host}/a", private_host=private_host)
        assert "private address" in page.error and not page.is_temporary and not requests
    routes = {"intranet.example/a": redirect_to(f"http://{host}/a")}
    page, requests = read_page("http://intranet.example/a", routes, "intranet.example")
    assert "private address" in page.error
    assert all(target.startswith("intranet.example/") for target in requests)


def test_private_feed_may_link_to_its_own_host_but_not_through_a_public_one(read_page):
    page, _ = read_page("http://me:pw@intranet.example/a", private_host="intranet.example")
    assert page.paragraphs[-2:] == PARAGRAPHS
    routes = {"news.example/a": redirect_to("http://intranet.example/a")}
    page, requests = read_page("http://news.example/a", routes, "intranet.example")
    assert "from a public host" in page.error and "intranet.example/a" not in requests


def test_robots_txt_is_cached_and_applies_to_redirect_targets(read_page):
    robots = b"User-agent: *\nAllow: /\nUser-agent: NewsPrism\nDisallow: /*.html$\nCrawl-delay: 0.2"
    routes = {
        "strict.example/robots.txt": (200, {}, robots),
        "short.example/a": redirect_to("http://strict.example/a.html"),
    }
    page, requests = read_page("http://strict.example/a.html", routes)
    assert "disallows" in page.error and requests == ["strict.example/robots.txt"]
    page, requests = read_page("http://short.example/a", routes)
    assert "disallows" in page.error and requests == ["short.example/robots.txt", "short.example/a"]
    start_time = time.monotonic()
    assert [read_page("http://strict.example/b", routes)[0].error for _ in range(2)] == [None] * 2
    assert time.monotonic() >= start_time + 0.2


def test_unreachable_robots_txt_forbids_pages_temporarily(read_page):
    page, requests = read_page("http://down.example/a", {"down.example/robots.txt": (500, {}, b"")})
    assert page.is_temporary and requests == ["down.example/robots.txt"]


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        ((403, HTML, PAGE), "HTTP 403"),
        ((200, {"content-type": "audio/mpeg"}, b""), "not HTML"),
        ((200, HTML, b" " * (MAX_PAGE_BYTES + 1)), "larger than 5 MB"),
        ((200, HTML, gzip.compress(b" " * 2 * MAX_PAGE_BYTES)), "larger than 5 MB"),
        (redirect_to("/"), "home page"),
        (redirect_to("/a"), "more than 5"),
        (redirect_to("file:///a"), "http(s) URL"),
    ],
)
def test_unusable_response_fails_permanently(read_page, response, reason):
    page, _ = read_page("http://news.example/a", {"news.example/a": response})
    assert reason in page.error and not page.is_temporary


def test_worker_is_replaced_after_exceeding_a_limit(monkeypatch):
    monkeypatch.setattr(workers, "MAX_CPU_SECONDS", 0.1)

    async def run_calls():
        pool = workers.WorkerPool(1)
        for call in [("re:match", "(a+)+b", "a" * 60), ("builtins:bytearray", 2**30)]:
            with pytest.raises(workers.WorkerLimitError):
                await pool.run(*call)
        assert await pool.run("builtins:len", "abc") == 3
        await pool.close()

    anyio.run(run_calls)
