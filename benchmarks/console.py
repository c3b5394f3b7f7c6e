"""Page latency of the console, on a synthetic month of news.

Run it as `python -m benchmarks.console [--articles 1000000] [--database-url URL]`. Requests go
through the whole web application, in this process and without a socket. Each page is fetched once
before it is timed. No response is cached.
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi.testclient import TestClient

from newsprism.app.console import WiredDependencies
from newsprism.app.wiring import Wiring
from newsprism.console.application import create_app
from newsprism.console.backend import ConsoleBackend
from newsprism.settings import Settings
from tests.harness.synthetic import ensure_synthetic_state

ONE_DAY = "since=2026-11-15&to=2026-11-15"


@contextmanager
def open_console(settings: Settings) -> Iterator[TestClient]:
    """Yield a client of a console with one watch, which is deleted afterwards."""
    with (
        Wiring(settings) as wiring,
        ConsoleBackend(WiredDependencies(wiring)) as backend,
        TestClient(create_app(backend), "http://127.0.0.1") as client,
    ):
        watch = client.post("/api/watches", json={"query": "Tesla"}).raise_for_status().json()
        try:
            yield client
        finally:
            client.delete(f"/api/watches/{watch['id']}")


def list_pages(client: TestClient) -> dict[str, str]:
    """Return each page's URL. The story and the topics are the largest of their kinds."""
    known, new, story = (
        client.get(f"/api/{query}&limit=1").json()[0]["id"]
        for query in ("topics?status=known", "topics?status=new", "stories?days=0")
    )
    key = client.get(f"/api/articles?topic={new}&limit=1").json()[0]["article"]["key"]
    return {
        "Front page, 7 days": "/",
        "Front page, one earlier day": f"/?{ONE_DAY}",
        "Front page, all 30 days": "/?days=0",
        "Front page, one section": "/?section=health",
        "Stories, 7 days": "/stories",
        "Stories, all 30 days": "/stories?days=0",
        "Emerging stories": "/stories?emerging=1",
        "The largest story": f"/stories/{story}",
        "Topics, 7 days": "/topics",
        "Topics, all 30 days": "/topics?days=0",
        "The largest known topic": f"/topic?id={known}",
        "The largest discovered topic": f"/topic?id={new}",
        "An article": f"/articles/{key}",
        "Latest articles": "/search",
        "Latest articles, page 1,000": "/search?page=1000",
        "Search for a name": "/search?q=Tesla",
        "Search with filters": "/search?q=Trump&language=pl&days=7",
        "Articles by source": "/counts",
        "Trends of three names": "/trends?q=Tesla&q=Ford&q=Toyota",
        "Watches": "/watches",
        "Digest": "/digest",
        "Feeds": "/feeds",
        "History": "/history",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--articles", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="PostgreSQL, instead of SQLite")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    with open_console(ensure_synthetic_state(options.articles, options.database_url)) as client:
        print("| Page | Median, ms | Slowest, ms | Median CPU, ms |\n|---|---|---|---|")
        for name, url in list_pages(client).items():
            client.get(url).raise_for_status()
            wall, cpu = [], []
            for _ in range(options.repeats):
                started = time.perf_counter(), time.process_time()
                client.get(url).raise_for_status()
                wall.append(time.perf_counter() - started[0])
                cpu.append(time.process_time() - started[1])
            figures = statistics.median(wall), max(wall), statistics.median(cpu)
            print(f"| {name} |", *(f"{1e3 * seconds:.0f} |" for seconds in figures), flush=True)


if __name__ == "__main__":
    main()
