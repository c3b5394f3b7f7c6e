"""End-to-end tests on the real broker, with one process per service and a plain Kafka client."""

import json
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from tests.app.runners.kafka.headlines import MERGING, SPLITTING, SUBJECTS, make_reports
from tests.app.runners.kafka.schemas import load_validator
from tests.harness.consistency import count_discrepancies
from tests.harness.faults import FaultInjector, build_limit_records
from tests.harness.fleet import STAGES, Fleet, build_environment
from tests.harness.plain_client import PlainClient
from tests.kafka_broker import make_isolated_settings
from tests.samples import SAMPLE


class Deployment:
    """The running services, and the records that this module's tests have sent to them."""

    def __init__(self, fleet, client):
        self.fleet, self.client, self.sent = fleet, client, []

    def send(self, records):
        self.sent += records
        self.client.send(records)

    def label(self, records):
        """Send `records`, and return their labelled articles."""
        self.send(records)
        self.fleet.wait_until(self.client.is_drained)
        by_key = {article["id"]: article for article in self.client.json("articles.labeled")}
        return [by_key[record["id"]] for record in records]

    def find_discrepancies(self):
        counts = count_discrepancies(self.fleet, self.client, self.sent)
        return {fault: count for fault, count in counts.items() if count}

    def read_event_types(self, topic):
        return {event["type"] for event in self.client.json(topic)}


@pytest.fixture(scope="module")
def deployment(broker, postgres, settings, tmp_path_factory):
    directory = tmp_path_factory.mktemp("services")
    storage = {"state": directory / "state", "database_url": postgres.create_database()}
    settings = replace(make_isolated_settings(broker, settings), **storage)
    with Fleet(settings, directory) as fleet, PlainClient(settings) as client:
        fleet.start_each()
        yield Deployment(fleet, client)


def test_articles_and_events_equal_the_export_after_merges_and_splits(deployment):
    sample = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    labelled = [
        record for records in (*SPLITTING, *MERGING, sample) for record in deployment.label(records)
    ]

    assert {article["status"] for article in labelled} == {"known", "new"}
    assert deployment.read_event_types("topics.events") >= {"created", "renamed", "merged", "split"}
    assert deployment.read_event_types("stories.events") >= {"created", "merged", "emerging"}
    assert deployment.find_discrepancies() == {}
    assert len(deployment.fleet.run("export")) == len(labelled)
    for topic in ("articles.labeled", "topics.events", "stories.events"):
        schema = load_validator(topic)
        assert [
            message for message in deployment.client.json(topic) if not schema.is_valid(message)
        ] == []


def test_services_export_metrics_and_log_no_article_text(deployment):
    embedder, gate, *_, tracker = (deployment.fleet.get_replicas(stage)[0] for stage in STAGES)
    metric_readers = [
        partial(embedder.get_metric, "newsprism_articles_in_total"),
        partial(gate.get_metric, "newsprism_verdicts_total", status="known"),
        partial(tracker.get_metric, "newsprism_topic_articles_total", topic="NATO"),
        partial(tracker.get_metric, "newsprism_latency_seconds_count"),
    ]
    before = [metric() for metric in metric_readers]
    (first, *_) = deployment.label(make_reports("summit", 8))

    assert [
        metric() - previous for metric, previous in zip(metric_readers, before, strict=True)
    ] == [8] * 4
    assert gate.get_metric("newsprism_model_info", version=first["model"]) == 1
    assert embedder.get_metric("newsprism_encoder_info") == 1
    lines = [
        line for replica in deployment.fleet.replicas for line in replica.read_log().splitlines()
    ]
    assert [line for line in lines if not line.startswith('{"event"') or "NATO" in line] == []


def test_a_command_on_kafka_renames_a_topic(deployment):
    topic = deployment.label(make_reports("opera", 4, "b"))[-1]["topics"][0]["id"]
    rename = {"id": "c1", "action": "rename", "topic": topic, "name": "Nights at the opera"}
    deployment.client.send([rename, rename], "topics.commands")
    deployment.fleet.wait_until(deployment.client.is_drained)

    (later,) = deployment.label(make_reports("opera", 1, "c"))
    assert later["topics"][0]["name"] == "Nights at the opera"
    events = deployment.client.json("topics.events")
    assert (
        len([event for event in events if (event["by"], event["type"]) == ("person", "renamed")])
        == 1
    )


def test_topic_promoted_during_streaming_is_labelled_as_known(deployment):
    fleet, stream = deployment.fleet, make_reports("knitting", 32)
    running = list(fleet.replicas)
    before = deployment.label(stream[:16])
    assert {article["status"] for article in before} == {"new"}

    deployment.send(stream[16:24])
    fleet.run("topics", "promote", before[-1]["topics"][0]["id"], "--name", "Knitting")
    later = deployment.label(stream[24:])

    assert {(record["status"], record["topics"][0]["name"]) for record in later} == {
        ("known", "Knitting")
    }
    assert before[0]["model"] not in {article["model"] for article in later}
    assert "promoted" in deployment.read_event_types("topics.events")
    assert deployment.find_discrepancies() == {}
    assert fleet.replicas == running and all(replica.check_running() for replica in running)


@pytest.mark.parametrize("stage", ["clusterer", "tracker"])
def test_crash_before_the_offset_commit_causes_no_loss_or_duplicates(deployment, stage):
    fleet, client = deployment.fleet, deployment.client
    assert fleet.stop(*fleet.get_replicas(stage)) == 0
    topics = [f"A {kind} festival opens" for kind in ("kite", "cheese", "puppet")]
    fresh = [{"id": f"{stage} {title}", "title": f"{title} for the {stage}"} for title in topics]
    deployment.send(fresh + make_reports("dinosaur", 8, stage))
    backlog_size = fleet.wait_until(lambda: client.count_uncommitted(stage))

    line = [sys.executable, Path(__file__).with_name("crashing_stage.py"), "serve", stage]
    result = subprocess.run([*line, "--metrics-port", "0"], env=build_environment(fleet.settings))
    assert result.returncode == -signal.SIGKILL
    assert client.count_uncommitted(stage) >= backlog_size

    fleet.start(stage)
    assert deployment.find_discrepancies() == {}


def test_a_paused_tracker_that_resumes_overwrites_nothing(deployment):
    fleet, client = deployment.fleet, deployment.client
    fleet.start("tracker")
    fleet.wait_until_ready()
    fleet.wait_until(
        lambda: (
            sorted(replica.count_partitions() for replica in fleet.get_replicas("tracker"))
            == [0, 1]
        )
    )

    deployment.send([record for subject in SUBJECTS for record in make_reports(subject, 16, "p")])
    FaultInjector(fleet, client, timeout=60).pause("tracker")
    deployment.label(make_reports("chess", 8, "q"))

    assert deployment.find_discrepancies() == {}


def test_drained_tracker_fails_over_without_duplicates(deployment):
    fleet, client = deployment.fleet, deployment.client
    fleet.wait_until(
        lambda: (
            sorted(replica.count_partitions() for replica in fleet.get_replicas("tracker"))
            == [0, 1]
        )
    )
    before = client.count("articles.labeled")

    deployment.send(
        records := [record for subject in SUBJECTS for record in make_reports(subject, 16, "d")]
    )
    FaultInjector(fleet, client).remove("tracker")
    fleet.wait_until(client.is_drained)

    assert client.count("articles.labeled") - before == len(records)
    assert deployment.find_discrepancies() == {}


def test_outputs_are_consistent_after_injected_faults(deployment, broker, postgres):
    faults = FaultInjector(deployment.fleet, deployment.client, broker, postgres)
    records = [
        record
        for series in "ef"
        for subject in SUBJECTS
        for record in make_reports(subject, 32, series)
    ]
    sample = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
    backlog = build_limit_records() + [row | {"id": f"backlog-{row['id']}"} for row in sample]
    deployment.sent += records + backlog
    restart_cold = partial(faults.restart_cold, backlog, kill_count=1)
    faults.run(records, [restart_cold, faults.restart_database, faults.restart_broker])
    assert deployment.find_discrepancies() == {}
