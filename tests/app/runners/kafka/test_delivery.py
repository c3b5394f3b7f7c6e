"""Offsets are committed after outputs, and only record-specific errors cause dead letters."""

import base64
import json
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from newsprism.app.runners.kafka.serve import build_service_specs
from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.app.wiring import Wiring
from newsprism.core.events import TopicEvent
from newsprism.core.failures import SystemFault
from newsprism.errors import NewsprismError, Unavailable
from tests.app.runners.kafka.fakes import (
    FakeStage,
    RunningServices,
    make_embedder_spec,
    make_headlines,
    read_labeled_ids,
)
from tests.harness.plain_client import wait_until
from tests.samples import NOW


def make_ids(count):
    return [str(index) for index in range(count)]


def test_failing_records_are_isolated_from_their_batch(kafka, plain_client, caplog):
    def fail_on_two_ids(articles):
        for article in articles:
            if article.id in ("7", "31"):
                raise ValueError(f"cannot process {article.title}")

    plain_client.create("articles.ingest")
    plain_client.send(make_headlines(40))
    with RunningServices(kafka, make_embedder_spec(FakeStage(fail_on_two_ids))) as services:
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert read_labeled_ids(plain_client) == [id for id in make_ids(40) if id not in ("7", "31")]
    first, second = plain_client.json("articles.dead")
    assert json.loads(base64.b64decode(first["value"])) == {"id": "7", "title": "Headline 7"}
    assert (first["stage"], first["partition"], first["offset"]) == ("embedder", 0, 7)
    assert first["topic"] == kafka.topic_prefix + "articles.ingest"
    assert second["reason"].startswith("ValueError")
    assert second["reason"].endswith("cannot process Headline 31")
    counts = ("articles_in_total", "articles_out_total", "dead_letters_total")
    assert [services.get_metric(name) for name in counts] == [40, 38, 2]
    logged = [str(vars(record)) for record in caplog.records if record.message == "dead letter"]
    assert len(logged) == 2
    assert "Headline" not in "".join(logged)


def test_transient_errors_are_retried_and_nothing_is_committed_meanwhile(
    kafka, plain_client, caplog
):
    errors = [Unavailable("Qdrant is down"), OSError(28, "No space left on device")]
    recovered = threading.Event()

    def fail(articles):
        if articles and not recovered.is_set():
            errors.reverse()
            raise errors[0]

    with RunningServices(kafka, make_embedder_spec(FakeStage(fail))) as services:
        plain_client.send([b"not JSON", *make_headlines(20)], partition=0)
        wait_until(
            lambda: (
                services.get_metric("retries_total") >= 3
                and services.get_metric("consumer_lag") >= 20
            )
        )
        assert plain_client.count_uncommitted("embedder") >= 20
        assert services.metrics.is_live()
        recovered.set()
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))
        wait_until(lambda: services.get_metric("consumer_lag") == 0)

    assert read_labeled_ids(plain_client) == make_ids(20)
    assert [letter["offset"] for letter in plain_client.json("articles.dead")] == [0]
    retries = [record for record in caplog.records if record.msg == "trying again"]
    delays = [record.delay_seconds for record in retries if record.reason in map(str, errors)]
    assert delays[:3] == [0.25, 0.5, 1.0]


def test_configuration_error_stops_the_service_without_dead_letters(kafka, plain_client):
    def raise_configuration_error(articles):
        if articles:
            raise NewsprismError("the model was trained with another encoder")

    with RunningServices(
        kafka, make_embedder_spec(FakeStage(raise_configuration_error))
    ) as services:
        plain_client.send(make_headlines(5))
        with pytest.raises(NewsprismError, match="another encoder"):
            services.future.result(60)
    assert plain_client.count_uncommitted("embedder") == 5

    with RunningServices(kafka, make_embedder_spec(FakeStage())):
        wait_until(lambda: read_labeled_ids(plain_client) == make_ids(5))
    assert plain_client.records("articles.dead") == []


def test_system_fault_stops_the_service_without_dead_letters(kafka, plain_client):
    def fail_always(articles):
        if articles:
            raise RuntimeError("its own state is damaged")

    with RunningServices(kafka, make_embedder_spec(stage := FakeStage())) as services:
        plain_client.send(make_headlines(1))
        wait_until(lambda: stage.processed)
        stage.hook = fail_always
        plain_client.send(make_headlines(5, 1))
        with pytest.raises(SystemFault, match=r"on any input: .*its own state is damaged"):
            services.future.result(60)

    assert plain_client.records("articles.dead") == []
    assert plain_client.count_uncommitted("embedder") == 5


def test_cuda_error_stops_the_embedder_without_dead_letters(
    kafka, plain_client, encoder, monkeypatch
):
    def fail(*_):
        raise Exception("[ONNXRuntimeError] : 1 : FAIL : CUDA failure 700: illegal memory access")

    with Wiring(kafka) as wiring:
        wiring.encoder = encoder
        with RunningServices(
            kafka, *build_service_specs(["embedder"], wiring, ProcessMetrics(1))
        ) as services:
            monkeypatch.setattr("onnxruntime.InferenceSession.run", fail)
            plain_client.send(make_headlines(256))
            with pytest.raises(NewsprismError, match=r"the encoder failed.*CUDA failure 700"):
                services.future.result(60)

    assert plain_client.records("articles.dead") == []
    assert plain_client.count_uncommitted("embedder") == 256


def test_concurrent_batches_are_published_in_order_after_a_failure(kafka, plain_client):
    second_started, errors = threading.Event(), [Unavailable("the disk is full")]

    def fail_the_first_during_the_second(articles):
        if articles and articles[0].id == "10":
            second_started.set()
        if articles and articles[0].id == "0" and errors and second_started.wait(60):
            raise errors.pop()

    plain_client.create("articles.ingest")
    plain_client.send(make_headlines(40))
    spec = replace(make_embedder_spec(FakeStage(fail_the_first_during_the_second)), concurrency=2)
    with RunningServices(kafka, spec, batch_size=10, partitions=1):
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert not errors
    assert [article["id"] for article in plain_client.json("articles.labeled")] == make_ids(40)


def test_stored_events_are_published_at_start_and_while_idle_then_cleared(kafka, plain_client):
    def make_event(id):
        now = datetime.fromtimestamp(NOW, UTC)
        return TopicEvent(id=id, type="renamed", topic="t", name=id, size=1, time=now)

    class Outbox(FakeStage):
        def __init__(self):
            self.stored, self.returned, self.on_kafka_when_cleared = [make_event("before")], [], []

        def process(self, batch):
            self.returned = list(self.stored)
            return self.returned

        def acknowledge_published(self):
            if self.returned:
                self.on_kafka_when_cleared.append(plain_client.count("topics.events"))
                del self.stored[: len(self.returned)]

    stage = Outbox()
    with RunningServices(kafka, make_embedder_spec(stage)):
        stage.stored.append(make_event("later"))
        wait_until(lambda: not stage.stored)

    assert [record["id"] for record in plain_client.json("topics.events")] == ["before", "later"]
    assert stage.on_kafka_when_cleared == [1, 2]


def test_batch_that_exceeds_the_poll_interval_on_every_replica_is_committed(kafka, plain_client):
    release_first, release_second, second_started = (threading.Event() for _ in range(3))
    first = FakeStage(lambda articles: articles and release_first.wait(60))
    second = FakeStage(
        lambda articles: articles and (second_started.set(), release_second.wait(60))
    )
    plain_client.create("articles.ingest")
    with RunningServices(kafka, make_embedder_spec(first), stall_seconds=2) as stalled:
        plain_client.send(make_headlines(10))
        wait_until(lambda: not stalled.metrics.is_live())
        assert stalled.get_metric("consumer_lag") == 10
        with RunningServices(kafka, make_embedder_spec(second), stall_seconds=3):
            assert second_started.wait(60)
            release_first.set()  # Too late to commit. The batch returns when `second` stalls.
            wait_until(lambda: not plain_client.count_uncommitted("embedder"))
            wait_until(stalled.metrics.is_live)
            assert read_labeled_ids(plain_client) == make_ids(10)
            release_second.set()

    assert len(first.processed) == 10


def test_drain_commits_only_the_batch_in_progress(kafka, plain_client):
    entered, release = threading.Event(), threading.Event()
    stage = FakeStage(lambda articles: articles and (entered.set(), release.wait(60)))
    plain_client.create("articles.ingest")
    plain_client.send(make_headlines(30))
    with RunningServices(kafka, make_embedder_spec(stage), batch_size=10) as services:
        assert entered.wait(60)
        services.request_stop()
        wait_until(lambda: not services.metrics.is_ready())
        release.set()
        services.future.result(60)

    assert read_labeled_ids(plain_client) == make_ids(10)
    assert plain_client.count_uncommitted("embedder") == 20


def test_backlog_is_read_in_bounded_batches_in_approximate_time_order(kafka, plain_client):
    plain_client.create("articles.ingest", partitions=3)
    for index, headline in enumerate(make_headlines(300)):
        plain_client.send([headline], partition=index % 3, timestamp_ms=1_600_000_000_000 + index)
    sizes = []
    stage = FakeStage(lambda articles: sizes.append(len(articles)))
    with RunningServices(kafka, make_embedder_spec(stage), batch_size=30):
        wait_until(lambda: len(stage.processed) == 300)

    assert max(sizes) == 30
    assert (
        max(abs(int(article.id) - position) for position, article in enumerate(stage.processed))
        <= 90
    )


def test_received_at_is_the_record_timestamp_capped_at_now(kafka, plain_client):
    stage = FakeStage()
    with RunningServices(kafka, make_embedder_spec(stage)):
        plain_client.send(make_headlines(1), partition=0, timestamp_ms=1_600_000_000_500)
        plain_client.send(
            make_headlines(1, 1), partition=0, timestamp_ms=int(time.time() + 600) * 1000
        )
        wait_until(lambda: len(stage.processed) == 2)

    assert stage.processed[0].received_at == 1_600_000_000.5
    assert stage.processed[1].received_at <= time.time()


def test_received_at_follows_offset_order_within_a_millisecond(kafka, plain_client):
    with RunningServices(kafka, make_embedder_spec(stage := FakeStage())):
        plain_client.send(make_headlines(50), partition=0, timestamp_ms=1_700_000_000_000)
        wait_until(lambda: len(stage.processed) == 50)

    times = [article.received_at for article in stage.processed]
    assert times == sorted(set(times)) and times[-1] < 1_700_000_000.001


def test_outputs_use_the_default_partitioner(kafka, plain_client):
    with RunningServices(kafka, make_embedder_spec(FakeStage()), partitions=3):
        plain_client.send(make_headlines(20))
        wait_until(lambda: plain_client.count("articles.labeled") == 20)

    for record in plain_client.records("articles.labeled"):
        assert record.key.decode() == json.loads(record.value)["id"]
        assert plain_client.send([b""], key=record.key)[0].partition == record.partition
