"""Memory and CPU time of each service, from which the deployment's limits are set."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import httpx

from benchmarks import corpus
from newsprism.settings import Settings
from scripts.kafka import Broker, find_free_port
from tests.harness.fleet import NEWSPRISM, Fleet, build_environment
from tests.harness.plain_client import PlainClient

# Each entry is a data set, its split and a limit on rows: headlines first, then long articles.
NEWS = [("story-stream", "all", None), ("slavic-topics", "all", 500), ("bbc", "train", 500)]


def print_usage(name, pid):
    """Print the usage of process `pid`. Its peak includes reclaimable memory-mapped files."""
    status = Path(f"/proc/{pid}/status").read_text()
    peak, private = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) for key in ("VmHWM", "RssAnon"))
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    seconds = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    print(f"| {name} | {peak / 1024:,.0f} | {private / 1024:,.0f} | {seconds:.0f} |", flush=True)


def measure_console(settings, queries):
    """Measure the console on the state that the services left."""
    port = find_free_port()
    command = [*NEWSPRISM, "console", "--port", str(port)]
    transport = httpx.HTTPTransport(retries=9)
    with (
        subprocess.Popen(
            command, env=build_environment(settings), stderr=subprocess.DEVNULL
        ) as console,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=300
        ) as http_client,
    ):
        try:
            for query in queries:
                http_client.get("/").raise_for_status()
                http_client.get("/search", params={"q": query}).raise_for_status()
            print_usage("console", console.pid)
        finally:
            console.terminate()


def main():
    options = corpus.create_parser(__doc__).parse_args()
    news = [
        row
        for name, split, row_limit in NEWS
        for row in corpus.read_rows(options.data, name, split)[:row_limit]
    ]
    print(f"After a backlog of {len(news):,} articles\n")
    print("| Service | Peak MiB | Private MiB at the end | Processor seconds |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary, Broker(Path(temporary, "kafka")) as broker:
        state = Path(temporary, "state")
        settings = Settings(kafka=broker.address, encoder=options.encoder, state=state, threads=2)
        with Fleet(settings, temporary) as fleet, PlainClient(settings) as client:
            fleet.start_each()
            client.send(news)
            fleet.wait_until(
                lambda: client.count("articles.labeled") >= len(news), 3600, poll_interval=2
            )
            for replica in fleet.replicas:
                print_usage(*replica.stages, replica.process.pid)
        measure_console(settings, [row["title"] for row in news[:20]])


if __name__ == "__main__":
    main()
