"""Metrics that are read from the state: feeds, deliveries, the vector index and topic shares."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from newsprism.app.runners.monitoring.bounded import MAX_LABEL_LENGTH, TOP_COUNT
from newsprism.errors import NewsprismError, Unavailable
from newsprism.storage.feeds import Feed, FeedStatus, list_feeds
from newsprism.storage.header import read_header
from newsprism.storage.metrics import (
    TopicShare,
    compute_largest_topic_shares,
    read_delivery_failures,
    read_last_sequence,
)
from newsprism.storage.opening import State

log = logging.getLogger(__name__)

SCRAPE_TIMEOUT = 3.0  # seconds


class StateCollector(Collector):
    """A collector that reads the state at each scrape.

    If the database is slow or unavailable, the scrape omits only these metrics.
    """

    def __init__(self, open_state: Callable[[], State]) -> None:
        self._open_state = open_state
        self._executor = ThreadPoolExecutor(1, "state-metrics")
        self._pending_read: Future[list[GaugeMetricFamily]] | None = None

    def collect(self) -> list[GaugeMetricFamily]:
        if self._pending_read is None or self._pending_read.done():
            self._pending_read = self._executor.submit(self._read_metrics)
        try:
            return self._pending_read.result(SCRAPE_TIMEOUT)
        except (NewsprismError, OSError) as error:  # A timeout is an `OSError`.
            log.debug("cannot read state metrics", extra={"reason": repr(error)})
            return []

    def _read_metrics(self) -> list[GaugeMetricFamily]:
        state = self._open_state()
        with state.database.read() as connection:
            families = [
                *_collect_feeds(list_feeds(connection)),
                _collect_deliveries(read_delivery_failures(connection)),
                _collect_topic_shares(compute_largest_topic_shares(connection)),
            ]
        if state.settings.qdrant_url:  # An embedded index is synchronised by its reader.
            families.append(_collect_index_lag(state))
        return families


def _collect_feeds(feeds: Sequence[Feed]) -> Iterator[GaugeMetricFamily]:
    counts = Counter(feed.status for feed in feeds)
    by_status = _create_gauge("feeds", "Listed feeds by status", "status")
    for status in get_args(FeedStatus):
        by_status.add_metric([status], counts[status])
    yield by_status

    # A feed's URL may hold a key, so it is never a label.
    failures = _create_gauge(
        "feed_failures", "Failed polls in a row, of the worst feeds", "id", "name"
    )
    failing = [feed for feed in feeds if feed.status == "failing"]
    for feed in sorted(failing, key=lambda feed: -feed.failures)[:TOP_COUNT]:
        failures.add_metric([feed.id, (feed.title or feed.id)[:MAX_LABEL_LENGTH]], feed.failures)
    yield failures


def _collect_deliveries(failure_counts: dict[str, int]) -> GaugeMetricFamily:
    gauge = _create_gauge("delivery_failures", "Failed deliveries in a row", "destination")
    for name, failures in failure_counts.items():
        gauge.add_metric([name], failures)
    return gauge


def _collect_topic_shares(shares: Sequence[TopicShare]) -> GaugeMetricFamily:
    description = "Share of the latest articles in the largest known and the largest new topic"
    gauge = _create_gauge("largest_topic_share", description, "status", "id", "name")
    for status, topic_id, name, share in shares:
        gauge.add_metric([label[:MAX_LABEL_LENGTH] for label in (status, topic_id, name)], share)
    return gauge


def _collect_index_lag(state: State) -> GaugeMetricFamily:
    """Count the unindexed changes. An unreachable or outdated index counts as empty."""
    position = None
    with suppress(Unavailable), closing(state.open_collection("articles")) as collection:
        position = collection.get_position()
    with state.database.read() as connection:
        epoch = read_header(connection).index_epoch
        latest = read_last_sequence(connection)
    indexed = position.sequence if position and position.epoch == epoch else 0
    gauge = _create_gauge("vector_index_lag", "Articles and edits that the Qdrant server lacks")
    gauge.add_metric([], max(0, latest - indexed))
    return gauge


def _create_gauge(name: str, help: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"newsprism_{name}", help, labels=labels)
