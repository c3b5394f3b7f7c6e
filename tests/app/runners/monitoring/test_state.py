"""The metrics that come from the state: feeds, deliveries, the vector index and topic shares."""

import threading

import pytest
from prometheus_client import CollectorRegistry, generate_latest
from qdrant_client import QdrantClient

from newsprism.app.runners.monitoring.state import StateCollector
from newsprism.errors import Unavailable
from tests.app.runners.monitoring.failure_fixtures import (
    FEED_URL,
    add_failing_destination,
    add_failing_feed,
)


def create_registry(open_state):
    registry = CollectorRegistry()
    registry.register(StateCollector(open_state))
    return registry


def test_failing_feeds_and_destinations_are_reported_without_urls(stages):
    feed = add_failing_feed(stages.state, failures=3)
    add_failing_destination(stages.state, failures=2)
    registry = create_registry(lambda: stages.state)
    get_value = registry.get_sample_value

    assert get_value("newsprism_feeds", {"status": "failing"}) == 1
    assert get_value("newsprism_feeds", {"status": "ok"}) == 0
    assert get_value("newsprism_feed_failures", {"id": feed.id, "name": "Daily"}) == 3
    assert get_value("newsprism_delivery_failures", {"destination": "desk"}) == 2
    assert FEED_URL.rpartition("=")[2] not in generate_latest(registry).decode()


def test_the_largest_topics_share_is_taken_among_the_latest_articles(stages, news):
    stages.track(news.create_unrelated(15))
    stages.discover(news.create_articles(news.create_subject(), 30) + news.create_unrelated(15))
    families = StateCollector(lambda: stages.state).collect()
    (shares,) = [family.samples for family in families if family.name.endswith("topic_share")]

    assert {share.labels["status"]: share.value for share in shares} == {"known": 0.25, "new": 0.5}


@pytest.mark.filterwarnings("ignore::UserWarning")  # Local mode ignores indexes, and says so.
def test_index_lag_counts_unindexed_articles(open_stages, news, postgres, monkeypatch):
    client = QdrantClient(":memory:")
    client.close = lambda: None
    monkeypatch.setattr("newsprism.storage.qdrant_server.create_client", lambda *_: client)
    stages = open_stages(database_url=postgres.create_database(), qdrant_url="http://127.0.0.1:1")
    registry = create_registry(lambda: stages.state)
    stages.track(news.create_unrelated(5))
    assert registry.get_sample_value("newsprism_vector_index_lag") == 5

    stages.state.article_index.sync()
    stages.track(news.create_unrelated(2))
    assert registry.get_sample_value("newsprism_vector_index_lag") == 2


def test_scrape_tolerates_a_hanging_or_failing_database(monkeypatch):
    monkeypatch.setattr("newsprism.app.runners.monitoring.state.SCRAPE_TIMEOUT", 0.05)
    release, calls = threading.Event(), []

    def hang_and_fail():
        calls.append(None)
        release.wait(60)
        raise Unavailable("cannot use the database")

    collector = StateCollector(hang_and_fail)
    assert collector.collect() == collector.collect() == []
    assert len(calls) == 1
    release.set()
    assert collector.collect() == []
