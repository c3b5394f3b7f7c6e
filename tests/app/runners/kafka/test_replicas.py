"""Topics as configured, and replicas that share partitions or stand by."""

import weakref
from dataclasses import replace

import pytest

from newsprism.app.runners.kafka.service import ServiceSpec
from newsprism.core.events import Article
from newsprism.errors import LeaseLost, NewsprismError, Unavailable
from tests.app.runners.kafka.fakes import (
    FakeStage,
    RunningServices,
    make_embedder_spec,
    make_headlines,
    read_labeled_ids,
)
from tests.harness.plain_client import wait_until


def test_topics_are_created_as_configured(kafka, plain_client):
    with RunningServices(
        kafka, make_embedder_spec(FakeStage()), partitions=3, replication=1, kafka_retention_days=2
    ):
        pass

    ordered_topics = ["articles.classified", "articles.dead", "topics.events", "topics.commands"]
    assert {
        len(plain_client.partitions(topic)) for topic in [*ordered_topics, "stories.events"]
    } == {1}
    assert len(plain_client.partitions("articles.labeled")) == 3
    assert plain_client.config("articles.known", "retention.ms") == str(2 * 86_400_000)
    assert int(plain_client.config("articles.known", "segment.ms")) <= 2 * 86_400_000 / 7


def test_replication_factor_above_the_broker_count_is_rejected(kafka):
    with pytest.raises(
        NewsprismError, match=r"cannot create the Kafka topic .* replication factor"
    ):
        RunningServices(kafka, make_embedder_spec(FakeStage()), replication=3)


def test_rebalancing_replicas_produce_no_duplicates(kafka, plain_client):
    first, second = FakeStage(), FakeStage()
    with RunningServices(kafka, make_embedder_spec(first), batch_size=8) as remaining:
        plain_client.send(make_headlines(100))
        with RunningServices(kafka, make_embedder_spec(second), batch_size=8):
            wait_until(lambda: remaining.get_metric("stage_partitions") == 1)
            plain_client.send(make_headlines(100, 100))
            wait_until(lambda: second.processed)
        plain_client.send(make_headlines(100, 200))
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert read_labeled_ids(plain_client) == [str(index) for index in range(300)]


def test_a_single_writer_exists_only_while_it_has_the_partition(kafka, plain_client):
    instances, instance_counts = weakref.WeakSet(), []

    def build():
        instances.add(stage := FakeStage())
        instance_counts.append(len(instances))
        return stage

    writer = ServiceSpec("embedder", (Article,), build, single_writer=True)
    kafka = replace(kafka, partitions=1)
    with RunningServices(kafka, writer) as first, RunningServices(kafka, writer) as second:
        wait_until(
            lambda: (
                first.get_metric("stage_partitions") + second.get_metric("stage_partitions") == 1
            )
        )
        plain_client.send(make_headlines(5))
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))
        standby, active = sorted(
            [first, second], key=lambda replica: replica.get_metric("articles_in_total")
        )
        assert standby.get_metric("articles_in_total") == 0
        assert standby.metrics.is_live() and standby.metrics.is_ready()

        active.close()
        plain_client.send(make_headlines(5, 5))
        wait_until(lambda: standby.get_metric("articles_in_total") == 5)

    assert read_labeled_ids(plain_client) == [str(index) for index in range(10)]
    assert set(instance_counts) == {1}


def test_lost_lease_rebuilds_the_writer_and_redelivers_the_batch(kafka, plain_client):
    def raise_lease_lost(articles):
        if articles:
            raise LeaseLost("another tracker has taken over")

    stale, fresh = FakeStage(raise_lease_lost), FakeStage()
    writer = ServiceSpec("embedder", (Article,), iter([stale, fresh]).__next__, single_writer=True)
    with RunningServices(kafka, writer, partitions=1):
        plain_client.send(make_headlines(5))
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert (
        [article.id for article in fresh.processed]
        == read_labeled_ids(plain_client)
        == list("01234")
    )


def test_a_single_writer_waits_for_a_database_that_is_down(kafka, plain_client):
    errors = [Unavailable("cannot use the database")]

    def build():
        if errors:
            raise errors.pop()
        return FakeStage()

    with RunningServices(
        kafka, ServiceSpec("embedder", (Article,), build, single_writer=True), partitions=1
    ):
        plain_client.send(make_headlines(1))
        wait_until(lambda: read_labeled_ids(plain_client) == ["0"])


def test_a_single_writer_refuses_a_topic_of_several_partitions(kafka):
    with pytest.raises(NewsprismError, match="has 2 partitions, but the embedder needs one"):
        RunningServices(kafka, ServiceSpec("embedder", (Article,), FakeStage, single_writer=True))
