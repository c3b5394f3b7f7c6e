"""Measures text extraction, and whether many feeds with full text keep up with their polls.

All hosts are ports on 127.0.0.1, served by a child process. No encoder is loaded.
"""

import asyncio
import multiprocessing
import re
import resource
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks import corpus
from newsprism.core.events import Article
from newsprism.intake import follow_feeds, read_articles
from newsprism.settings import Settings
from newsprism.storage.feeds import DatabaseFeedStore, list_feeds
from newsprism.storage.opening import State

ROBOTS = b"User-agent: *\nDisallow: /search\nDisallow: /*?print\n"
HOSTILE_PAGES = {
    "nested tags": b"<html><body>" + b"<div>" * 1_000_000,
    "small paragraphs": b"<html><body>" + b"<p>a b<i>c</i></p>" * 280_000,
    "tables": b"<html><body>" + b"<table><tr><td><a href=/>x</a>" * 170_000,
    "attributes": b"<html><body><p " + b" ".join(b"a%d=1" % n for n in range(500_000)) + b">x",
}


def serve_hosts(pipe, host_count, pages, entry_count):
    """Send the ports to `pipe`, serve until it receives a message, and send the request log.

    `/feed/N` gains `entry_count` entries with each request. `/page/I/...` is `pages[I]`.
    """
    log, poll_counts = [], Counter()

    def render_feed(path):
        poll_counts[path] += 1
        feed, end = int(path.rpartition("/")[2]), poll_counts[path] * entry_count
        items = (
            f"<item><title>Item {feed}-{index}</title><link>/page/{(feed + index) % len(pages)}/"
            f"{feed}-{index}</link></item>"
            for index in range(max(0, end - max(30, entry_count)), end)
        )
        return f"<rss version='2.0'><channel>{''.join(items)}</channel></rss>".encode()

    async def handle(host, reader, writer):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        log.append((host, path, time.monotonic()))
        if path.startswith("/page/"):
            body, media_type = pages[int(path.split("/")[2])], b"text/html"
        else:
            body, media_type = ROBOTS if path == "/robots.txt" else render_feed(path), b"text/xml"
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n%s" % (media_type, body))
        writer.close()

    async def serve():
        servers = [
            await asyncio.start_server(partial(handle, host), "127.0.0.1", 0)
            for host in range(host_count)
        ]
        pipe.send([server.sockets[0].getsockname()[1] for server in servers])
        await asyncio.to_thread(pipe.recv)
        pipe.send(log)

    asyncio.run(serve())


@contextmanager
def run_hosts(host_count, pages, entry_count):
    """Yield the hosts' URLs, and a list that receives the request log on exit."""
    pipe, child_pipe = multiprocessing.Pipe()
    arguments = child_pipe, host_count, pages, entry_count
    process = multiprocessing.Process(target=serve_hosts, args=arguments, daemon=True)
    process.start()
    log = []
    yield [f"http://127.0.0.1:{port}" for port in pipe.recv()], log
    pipe.send(None)
    log += pipe.recv()
    process.join()


def read_pages(pages):
    """Return the article of each of `pages`, read through a feed whose entries have no teaser."""
    with run_hosts(1, pages, len(pages)) as ((url,), _):
        articles = read_articles([f"{url}/feed/0"], Settings(full_text=True, host_interval=0))
        return sorted(articles, key=lambda article: int(article.url.split("/")[4]))


def compute_word_f1(text, gold):
    actual, expected = (Counter(re.findall(r"\w+", item.lower())) for item in (text, gold))
    return 2 * (actual & expected).total() / (actual.total() + expected.total())


def measure_extraction(rows):
    articles = read_pages([row["html"].encode() for row in rows])
    pairs = zip(articles, rows, strict=True)
    scores = [compute_word_f1(article.body, row["gold_body"]) for article, row in pairs]
    extents = dict(Counter(article.text_extent for article in articles))
    print(f"Word F1, mean of {len(rows)} pages: {mean(scores):.3f}; lowest {min(scores):.2f}")
    print(f"Extents: {extents}")


def measure_hostile_pages():
    for name, page in HOSTILE_PAGES.items():
        start_time = time.monotonic()
        (article,) = read_pages([page])
        seconds = time.monotonic() - start_time
        print(f"{name}, {len(page) / 2**20:.1f} MB: {seconds:.1f} s, {article.text_extent}")
    print(f"Largest child process: {resource.getrusage(resource.RUSAGE_CHILDREN)[2] >> 10} MB")


def measure_following(pages, options):
    settings = Settings(full_text=True, poll_seconds=options.poll_seconds)
    delays, arrival_times = [], {}
    with (
        run_hosts(options.hosts, pages, options.entries) as (hosts, log),
        TemporaryDirectory() as directory,
        State(Settings(state=Path(directory) / "state"), create=True) as state,
    ):
        urls = [f"{hosts[index % len(hosts)]}/feed/{index}" for index in range(options.feeds)]
        start_time, start_cpu = time.monotonic(), time.process_time()
        end_time = start_time + (options.polls - 0.2) * options.poll_seconds
        store = DatabaseFeedStore(state.database)
        with closing(follow_feeds(urls, settings, store, threading.Event())) as batches:
            while time.monotonic() < end_time:
                for item in next(batches):
                    assert isinstance(item, Article), item
                    if item.teaser is None:
                        arrival_times[item.key] = time.monotonic()
                    else:
                        delays.append(time.monotonic() - arrival_times[item.key])
        cpu_share = (time.process_time() - start_cpu) / (time.monotonic() - start_time)
        with state.database.read() as connection:
            feeds = list_feeds(connection)
    times_by_host, times_by_feed = defaultdict(list), defaultdict(list)
    for host, path, request_time in log:
        times_by_host[host].append(request_time)
        if path.startswith("/feed/"):
            times_by_feed[path].append(request_time)
    first_poll = max(times[0] for times in times_by_feed.values()) - start_time
    poll_counts = Counter(map(len, times_by_feed.values()))
    print(f"Feeds by number of polls: {dict(poll_counts)}; all first polls in {first_poll:.0f} s")
    print(f"Longest gap between polls of a feed: {max(list_gaps(times_by_feed)):.1f} s")
    print(f"Shortest gap between requests to a host: {min(list_gaps(times_by_host)):.3f} s")
    failed, pending = (sum(f.pages_failed for f in feeds), sum(f.pages_pending for f in feeds))
    print(f"Pages of {len(arrival_times)} entries: {len(delays)} read, {failed=}, {pending=}")
    print(f"From headline to text: mean {mean(delays):.1f} s, longest {max(delays):.1f} s")
    peak_memory = resource.getrusage(resource.RUSAGE_SELF)[2] >> 10
    print(f"Polling process: {cpu_share:.0%} of a core, {peak_memory} MB")


def list_gaps(times_by_key):
    return [end - start for times in times_by_key.values() for start, end in pairwise(times)]


def main():
    parser = corpus.create_parser(__doc__)
    parser.add_argument("part", choices=["extraction", "hostile", "following"])
    parser.add_argument("--feeds", type=int, default=2000)
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--entries", type=int, default=1, help="new entries per feed and poll")
    parser.add_argument("--polls", type=int, default=2, help="at least 2")
    parser.add_argument("--poll-seconds", type=float, default=300)
    options = parser.parse_args()
    rows = corpus.read_rows(options.data, "pages", "all")
    if options.part == "extraction":
        measure_extraction(rows)
    elif options.part == "hostile":
        measure_hostile_pages()
    else:
        measure_following([row["html"].encode() for row in rows], options)


if __name__ == "__main__":
    main()
