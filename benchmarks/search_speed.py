"""Query latency on a synthetic state.

Run it as `python -m benchmarks.search_speed [--articles 1000000] [--database-url URL]`.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, product
from statistics import median

from newsprism.app.api import Monitor
from newsprism.core.events import timestamp_to_datetime
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.storage.opening import State
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.counts import count_by_facet
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.storage.queries.search import search
from newsprism.storage.queries.stories import list_stories, list_top_stories
from newsprism.storage.queries.topics import list_top_topics, list_topics
from newsprism.storage.queries.trends import compute_trends
from newsprism.storage.queries.volumes import compute_volume
from tests.harness.synthetic import DAYS, END, ensure_synthetic_state

Case = Callable[[Reader], object]

TREND_QUERIES = ["Trump", "Tesla", "Ford"]
WATCH_COUNT = 500
MATCH_BATCH_SIZE = 2000  # The watches are matched with this many new articles at once.


def build_search_cases() -> dict[str, Case]:
    texts = ["Trump", "Tesla", "Boris Johnson", "Trump NOT Tesla", "Ford language:pl", "Nintendo"]
    cases: dict[str, Case] = {
        f"search {text}": lambda reader, text=text: search(reader, Filter(queries=(text,)))
        for text in texts
    }
    month = Filter(since=timestamp_to_datetime(END - DAYS * 86_400))
    cases["trend of three, 30 days"] = lambda reader: compute_trends(reader, TREND_QUERIES, month)
    names = islice(
        map("".join, product("BDFGKLMNPRST", "aeiou", "lmnrs", ["ton", "vik"])), WATCH_COUNT
    )
    watches = [Filter(queries=(name,), copies=False, muted=False) for name in names]
    cases[f"{WATCH_COUNT} watches, {MATCH_BATCH_SIZE:,} articles"] = lambda reader: (
        match_new_articles(
            reader, watches, reader.last_number - MATCH_BATCH_SIZE, reader.last_number
        )
    )
    return cases


def build_list_cases(days: int) -> dict[str, Case]:
    """Return the queries of the console's pages. `Known0` is the largest topic."""
    period = Filter(
        since=timestamp_to_datetime(END - days * 86_400),
        until=timestamp_to_datetime(END),
        muted=False,
    )
    topic = replace(period, topics=("Known0",))
    edges = range(END - days * 86_400, END + 1, days * 2880)
    cases: dict[str, Case] = {
        "articles": lambda reader: list_articles(reader, period, limit=40),
        "articles in French": lambda reader: list_articles(
            reader, replace(period, languages=("fr",))
        ),
        "stories": lambda reader: list_stories(reader, period, limit=40),
        "emerging stories": lambda reader: list_top_stories(reader, period, emerging=True, limit=8),
        "topics": lambda reader: list_topics(reader, period, limit=40),
        "top topics": lambda reader: list_top_topics(reader, period, limit=8),
        "sources": lambda reader: count_by_facet(reader, period, "source"),
        "volume": lambda reader: compute_volume(reader, period, edges),
        "a topic's volume": lambda reader: compute_volume(reader, topic, edges),
        "a topic's sources": lambda reader: count_by_facet(reader, topic, "source"),
        "a topic's stories": lambda reader: list_top_stories(reader, topic, limit=5),
    }
    return {f"{name}, {days} days": case for name, case in cases.items()}


def time_calls(function: Callable[[], object], repeats: int) -> list[str]:
    """Return the first time, the median of the later ones and their CPU time, in milliseconds."""
    times = []
    for _ in range(repeats + 1):
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    figures = times[0][0], *map(median, zip(*times[1:], strict=True))
    return [f"{figure * 1000:.0f}" for figure in figures]


def time_interfaces(settings: Settings, repeats: int) -> list[list[str]]:
    storage_options = ["--state", str(settings.state)]
    storage_options += ["--database-url", settings.database_url] if settings.database_url else []

    def run_command(*arguments: str) -> None:
        command_line = [sys.executable, "-m", "newsprism.app", *arguments, *storage_options]
        subprocess.run(
            command_line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    with Monitor(state=settings.state, database_url=settings.database_url) as monitor:
        cases: dict[str, Callable[[], object]] = {
            "Monitor.search": lambda: monitor.search("Trump"),
            "Monitor.trends": lambda: monitor.trends(*TREND_QUERIES),
            "newsprism search": lambda: run_command("search", "Trump", "--limit", "20"),
            "newsprism trends": lambda: run_command("trends", *TREND_QUERIES),
            "export of 20,000": lambda: sum(1 for _ in islice(monitor.export(), 20_000)),
        }
        return [[name, *time_calls(case, repeats)] for name, case in cases.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--articles", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="a PostgreSQL database, instead of SQLite")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="run only the cases whose name has this")
    parser.add_argument("--interfaces", action="store_true", help="time Python and the commands")
    options = parser.parse_args()
    settings = ensure_synthetic_state(options.articles, options.database_url)
    with State(settings) as state:

        def run_case(case: Case) -> None:
            with open_reader(state) as reader:
                case(reader)

        rows = [
            [name, *time_calls(lambda case=case: run_case(case), options.repeats)]
            for name, case in (
                build_search_cases()
                | build_list_cases(1)
                | build_list_cases(7)
                | build_list_cases(DAYS)
            ).items()
            if options.only in name
        ]
    rows += time_interfaces(settings, options.repeats) if options.interfaces else []
    print_table(["case", "first ms", "median ms", "own CPU ms"], rows)


if __name__ == "__main__":
    main()
