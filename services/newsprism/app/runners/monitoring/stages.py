"""Operational metrics: throughput, lag, latency, errors and health."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from newsprism.app.runners.monitoring.news import NewsMetrics
from newsprism.core.events import Article, Embedded, Event, Labeled

NAMESPACE = "newsprism"
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200)


class ProcessMetrics:
    """The metrics and the health of one process, which may run several stages."""

    def __init__(self, stall_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.stall_seconds, self.clock = stall_seconds, clock
        self.draining = False
        self.registry = registry = CollectorRegistry()
        self.news = NewsMetrics(self.registry)
        self._stages: list[StageMetrics] = []
        ProcessCollector(registry=self.registry)

        add_counter = partial(Counter, labelnames=["stage"], namespace=NAMESPACE, registry=registry)
        add_gauge = partial(Gauge, labelnames=["stage"], namespace=NAMESPACE, registry=registry)
        add_histogram = partial(
            Histogram, labelnames=["stage"], namespace=NAMESPACE, registry=registry, buckets=BUCKETS
        )
        self.articles_in = add_counter("articles_in", "Articles taken, dead letters included")
        self.articles_out = add_counter("articles_out", "Articles passed on and acknowledged")
        self.dead_letters = add_counter("dead_letters", "Records sent to the dead letters")
        self.retries = add_counter("retries", "Transient errors of a broker, database or disk")
        self.batch_seconds = add_histogram("batch_seconds", "Time to process and publish a batch")
        self.latency = add_histogram("latency_seconds", "Time from ingest to leaving the stage")
        self.lag = add_gauge("consumer_lag", "Records not yet handled on this replica's partitions")
        self.partitions = add_gauge("stage_partitions", "Partitions of this replica; 0 on standby")
        self.liveness = add_gauge("stage_live", "0 when the consumer is stuck")
        self.readiness = add_gauge("stage_ready", "1 once the stage is loaded and in its group")
        self.model = add_gauge(
            "model_info", "The model on the last article", labelnames=["stage", "version"]
        )
        self.encoder = add_gauge(
            "encoder_info", "The loaded encoder", labelnames=["encoder", "provider"]
        )

    def add_stage(self, name: str) -> "StageMetrics":
        self._stages.append(StageMetrics(name, self))
        return self._stages[-1]

    def is_live(self) -> bool:
        return all(stage.is_live() for stage in self._stages)

    def is_ready(self) -> bool:
        return bool(self._stages) and all(stage.is_ready() for stage in self._stages)


class StageMetrics:
    """The metrics and health of one stage, which the runner updates."""

    def __init__(self, name: str, process: ProcessMetrics) -> None:
        self._name, self._process = name, process
        self._polled_at: float | None = None  # None while the stage loads, which may take minutes
        self._progress_at = process.clock()
        self._version: str | None = None
        # Each series is created now, because Prometheus misses an increase before the first sample.
        self._articles_in = process.articles_in.labels(name)
        self._articles_out = process.articles_out.labels(name)
        self._dead_letters = process.dead_letters.labels(name)
        self._retries = process.retries.labels(name)
        self._batch_seconds = process.batch_seconds.labels(name)
        self._latency = process.latency.labels(name)
        self._lag = process.lag.labels(name)
        self._partitions = process.partitions.labels(name)
        process.liveness.labels(name).set_function(self.is_live)
        process.readiness.labels(name).set_function(self.is_ready)

    def is_live(self) -> bool:
        """Return whether the stage has polled and made progress within `stall_seconds`.

        A stage is also live while it loads or retries, because a restart does not fix an outage.
        """
        if self._polled_at is None:
            return True
        stalled_for = self._process.clock() - min(self._polled_at, self._progress_at)
        return stalled_for < self._process.stall_seconds

    def is_ready(self) -> bool:
        return self._polled_at is not None and not self._process.draining

    def record_poll(self, partitions: int) -> None:
        """Record that the poll loop completed an iteration without an error."""
        if self._polled_at is None:
            self._progress_at = self._process.clock()
        self._polled_at = self._process.clock()
        self._partitions.set(partitions)

    def record_lag(self, records: int) -> None:
        self._lag.set(records)
        if not records:
            self._progress_at = self._process.clock()

    def record_retry(self) -> None:
        self._retries.inc()
        if self._polled_at is not None:
            self._polled_at = self._progress_at = self._process.clock()

    def record_dead_letters(self, count: int) -> None:
        if count:
            self._progress_at = self._process.clock()
            self._articles_in.inc(count)
            self._dead_letters.inc(count)

    def record_batch(
        self, inputs: Sequence[Event], outputs: Sequence[Event], seconds: float
    ) -> None:
        self._process.news.observe(outputs)
        if not inputs:
            return
        self._progress_at, now = self._process.clock(), time.time()
        self._batch_seconds.observe(seconds)
        articles = [event.article if isinstance(event, Embedded) else event for event in inputs]
        received = [article.received_at for article in articles if isinstance(article, Article)]
        for received_at in received:
            self._latency.observe(max(0.0, now - received_at))
        output_articles = [event for event in outputs if isinstance(event, Embedded | Labeled)]
        self._articles_in.inc(len(received))
        self._articles_out.inc(len(output_articles))
        if output_articles and (version := _get_model_version(output_articles[-1])):
            self._set_model(version)

    def _set_model(self, version: str) -> None:
        if self._version not in (None, version):
            self._process.model.remove(self._name, self._version)
        self._version = version
        self._process.model.labels(self._name, version).set(1)


def _get_model_version(event: Embedded | Labeled) -> str | None:
    if isinstance(event, Labeled):
        return event.model
    return verdict.model if (verdict := getattr(event, "verdict", None)) else None
