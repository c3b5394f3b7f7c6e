"""Kafka services against the embedded runner: throughput, latency, promotion time and memory."""

import json
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.corpus import create_parser
from newsprism.settings import Settings
from scripts.kafka import Broker
from tests.harness.fleet import STAGES, Fleet, run_command
from tests.harness.plain_client import PlainClient

WARM_UP_COUNT = 500  # articles per runner before timing starts
PROMOTED = "Promoted by the benchmark"
LAYOUTS = {"services": [[stage] for stage in STAGES], "one-process": [["all"]]}
STUBBED = [sys.executable, "-P", str(Path(__file__).with_name("stub_inference.py"))]


def make_records(titles):
    return [{"id": str(n), "title": title} for n, title in enumerate(titles)]


def time_embedded_run(settings, directory, records):
    path = workloads.write_records(directory / f"{len(records)}.jsonl", records)
    started = time.perf_counter()
    run_command(replace(settings, state=path.with_suffix("")), "run", path, check=True)
    return time.perf_counter() - started


def measure_embedded_rate(settings, directory, warm_up, records):
    """Return articles per second, excluding start-up: a run of `warm_up` alone is subtracted."""
    run_command(settings, "prepare", check=True)
    start = time_embedded_run(settings, directory, warm_up)
    return len(records) / (time_embedded_run(settings, directory, warm_up + records) - start)


def label_records(fleet, client, records, rate=None):
    """Send `records`, at `rate` per second if set. Return their send and label timestamps."""
    expected = client.count("articles.labeled") + len(records)
    started, sent = time.time(), {}
    while len(sent) < len(records):
        due = records[len(sent) : int((time.time() - started) * rate) + 1 if rate else None]
        # Latency runs from the scheduled time, so that a sender that falls behind hides no delay.
        sent |= {
            record["id"]: started + (n / rate if rate else 0)
            for n, record in enumerate(due, len(sent))
        }
        client.send(due)
        time.sleep(max(0, started + len(sent) / rate - time.time()) if rate else 0)
    fleet.wait_until(
        lambda: client.count("articles.labeled") >= expected, 3600, 0.5 if records[1:] else 0.02
    )
    labelled_at = {
        record.key.decode(): record.timestamp / 1000
        for record in client.records("articles.labeled")
    }
    return np.array([(sent[id], labelled_at[id]) for id in sent]).T


def time_promotion(fleet, client):
    """Return the seconds from `topics promote` until an article is labelled with the new name."""
    new = [article for article in fleet.run("export") if article["status"] == "new"]
    ((topic, _),) = Counter(article["topics"][0]["id"] for article in new).most_common(1)
    members = [article for article in new if article["topics"][0]["id"] == topic]
    title = max(members, key=lambda article: article["topics"][0]["score"])["title"]
    started = time.time()
    fleet.run("topics", "promote", topic, "--name", PROMOTED, "--force")
    while time.time() - started < 60:
        id = f"probe {time.time()}"
        _, (labelled_at,) = label_records(fleet, client, [{"id": id, "title": title}])
        (probe,) = [
            record for record in client.records("articles.labeled") if record.key.decode() == id
        ]
        if json.loads(probe.value)["topics"][0]["name"] == PROMOTED:
            return labelled_at - started
    raise TimeoutError("no article was labelled with the promoted topic within 60 s")


def measure_pipeline(settings, directory, options):
    news = make_records(workloads.load_headlines(options.data))
    warm_up, rest = news[:WARM_UP_COUNT], news[WARM_UP_COUNT:]
    backlog, steady = rest[: options.articles], rest[options.articles :]
    embedded = measure_embedded_rate(settings, directory, warm_up, backlog)
    print(f"embedded: {embedded:.0f} articles/s", flush=True)
    with Fleet(settings, directory) as fleet, PlainClient(settings) as client:
        # The broker's clock marks an article as labelled, since any consumer can then have it.
        client.create(
            "articles.labeled", settings.partitions, message_timestamp_type="LogAppendTime"
        )
        for stages in LAYOUTS[options.part]:
            fleet.start(*stages)
        fleet.wait_until_ready()
        label_records(fleet, client, warm_up)
        cpu_at_start = [replica.cpu_seconds() for replica in fleet.replicas]
        sent, labelled_at = label_records(fleet, client, backlog)
        rate = len(backlog) / (labelled_at.max() - sent.min())
        print(f"{options.part}: {rate:.0f} articles/s, {rate / embedded:.0%} of embedded")
        cpu_after_backlog = [replica.cpu_seconds() for replica in fleet.replicas]

        paced = steady[: round(options.seconds * rate / 3)]
        sent, labelled_at = label_records(fleet, client, paced, rate / 3)
        median, p99 = np.percentile(labelled_at - sent, [50, 99]) * 1000
        print(f"at {rate / 3:.0f}/s: p50 {median:.0f} ms, p99 {p99:.0f} ms")
        for replica, first, second in zip(
            fleet.replicas, cpu_at_start, cpu_after_backlog, strict=True
        ):
            costs = (second - first) / len(backlog), (replica.cpu_seconds() - second) / len(paced)
            print(
                f"  {' '.join(replica.stages)}: {replica.peak_megabytes():.0f} MB at peak; ms of "
                f"CPU an article: {costs[0] * 1000:.2f} backlog, {costs[1] * 1000:.2f} steady"
            )
        print(f"promotion: {time_promotion(fleet, client):.1f} s")


def measure_stubbed_embedder(settings, directory, options):
    """Time all that `serve embedder --device cuda` does around the GPU, on a backlog."""
    news = make_records(workloads.load_all_headlines(options.data)[: 10 * options.articles])
    with (
        Fleet(replace(settings, device="cuda"), directory) as fleet,
        PlainClient(settings) as client,
    ):
        client.create("articles.ingest", settings.partitions)
        client.send(news)
        embedder = fleet.start("embedder", program=STUBBED)

        def wait_for_count(count):
            fleet.wait_until(lambda: client.count("articles.embedded") >= count, 900)
            return np.array(
                [client.count("articles.embedded"), time.time(), embedder.cpu_seconds()]
            )

        fleet.wait_until_ready()
        start = wait_for_count(len(news) // 10)
        count, seconds, cpu_seconds = wait_for_count(len(news)) - start
    print(f"stubbed embedder: {count / seconds:,.0f} headlines/s")
    print(f"  {cpu_seconds / count * 1e6:.0f} microseconds of its CPU time a headline")


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--part", choices=[*LAYOUTS, "stubbed-embedder"], default="services")
    parser.add_argument("--articles", type=int, default=6000, help="of backlog; tenfold if stubbed")
    parser.add_argument("--seconds", type=float, default=20, help="of steady load, for latency")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary, Broker(Path(temporary, "kafka")) as broker:
        directory = Path(temporary)
        settings = Settings(
            encoder=options.encoder, kafka=broker.address, state=directory / "state"
        )
        measure = measure_pipeline if options.part in LAYOUTS else measure_stubbed_embedder
        measure(settings, directory, options)


if __name__ == "__main__":
    main()
