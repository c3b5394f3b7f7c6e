"""Consoles for tests: without a server, with one in this process, and as the real command."""

import html
import re
import subprocess
import threading
from contextlib import contextmanager

import httpx
from fastapi.testclient import TestClient

from newsprism.console.application import create_app
from newsprism.console.server import ConsoleServer
from tests.samples import COMMAND

# These articles of the sample report the earthquake in Chile.
EARTHQUAKE_IDS = {"s01", "s02", "s05", "s09", "s15", "s25", "s38", "s46", "s56"}


def create_client(backend, **options):
    """Return a client with its own cookies. The clients of a backend share one application."""
    backend.app = getattr(backend, "app", None) or create_app(backend)
    return TestClient(backend.app, **{"base_url": "http://127.0.0.1:8000", **options})


@contextmanager
def serve_in_thread(dependencies, inputs=(), ingest=False, **client_options):
    """Run the server and its background tasks in threads, and yield a client."""
    with ConsoleServer(dependencies, inputs, ingest) as server:
        thread = threading.Thread(target=server.serve)
        thread.start()
        try:
            with _create_http_client(server.url, **client_options) as client:
                client.backend = server.backend
                yield client
        finally:
            server.uvicorn.should_exit = True
            thread.join()


@contextmanager
def run_console_process(*arguments, env=None):
    """Run the command on a free port, yield a client, and assert a clean exit."""
    command = [*COMMAND, "console", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            lines = (line for line in process.stderr if "The console is at" in line)
            with _create_http_client(re.search(r"http\S+", next(lines))[0]) as client:
                yield client
        finally:
            process.terminate()
            stderr = process.communicate(timeout=120)[1]
    assert process.returncode == 0 and "Traceback" not in stderr, stderr


def _create_http_client(url, **options):
    return httpx.Client(
        base_url=url, timeout=300, trust_env=False, follow_redirects=True, **options
    )


def get_discovered_topics(client):
    """Return the discovered topics, the largest first."""
    return client.get("/api/topics", params={"status": "new"}).json()


def extract_text(response):
    """Return the visible text of a page."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def extract_total(response):
    """Return the count in a page's `#total` element."""
    return int(re.search(r'id="total"[^>]*>([\d,]+)', response.text)[1].replace(",", ""))


def extract_links(response, pattern=r'href="(/[^"]*)"'):
    return [html.unescape(link) for link in re.findall(pattern, response.text)]


def iterate_pages(client, url):
    """Yield each page of a list, by following its Next button."""
    while url:
        page = client.get(url).raise_for_status()
        yield page
        url = next(iter(extract_links(page, r'rel="next" href="([^"]*)"')), None)
