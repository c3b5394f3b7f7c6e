"""A fake stage, and a runner that serves stages on the real broker inside a test."""

import asyncio
from contextlib import ExitStack
from dataclasses import replace

from anyio.from_thread import start_blocking_portal

from newsprism.app.runners.kafka.channels import create_channels
from newsprism.app.runners.kafka.lifecycle import check_broker, run_services
from newsprism.app.runners.kafka.service import ServiceSpec
from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.core.events import Article, Embedded, Labeled, StoryLabel, TopicLabel
from newsprism.core.stage import Stage
from tests.harness.plain_client import wait_until


def make_labeled(article, **changes):
    copied = ("id", "title", "url", "source", "language", "published_at", "key", "revision", "meta")
    fields = {name: getattr(article, name) for name in copied} | {
        "status": "known",
        "novelty": 0.1,
        "topics": [TopicLabel("Trade", "Trade", 0.9)],
        "story": StoryLabel("s1", article.title, 1),
        "duplicate_of": None,
        "translation": None,
        "model": "v1",
    }
    return Labeled(**fields | changes)


class FakeStage(Stage):
    """Labels every article after calling `hook(articles)`, which may block or raise."""

    def __init__(self, hook=lambda articles: None):
        self.hook = hook
        self.processed = []

    def process(self, batch):
        articles = [event.article if isinstance(event, Embedded) else event for event in batch]
        self.hook(articles)
        self.processed += articles
        return [make_labeled(article) for article in articles]


def make_embedder_spec(stage):
    """Return a spec that runs `stage` on the ingest topic."""
    return ServiceSpec("embedder", (Article,), lambda: stage)


def make_headlines(count, start=0):
    return [
        {"id": str(index), "title": f"Headline {index}"} for index in range(start, start + count)
    ]


def read_labeled_ids(client):
    return sorted((article["id"] for article in client.json("articles.labeled")), key=int)


class RunningServices(ExitStack):
    """Services that run on a thread of the test process. Exiting the block drains them."""

    def __init__(self, settings, *specs, **changes):
        super().__init__()
        settings = replace(settings, **changes)
        channels = create_channels(settings.topic_prefix)
        asyncio.run(check_broker(specs, channels, settings))
        self.metrics, self._stop = ProcessMetrics(settings.stall_seconds), asyncio.Event()
        self._portal = self.enter_context(start_blocking_portal())
        self.future = self._portal.start_task_soon(
            run_services, specs, channels, settings, self.metrics, self._stop
        )
        self.callback(self.future.exception, 60)
        self.callback(self.request_stop)
        wait_until(lambda: self.metrics.is_ready() or self.future.done(), poll_interval=0.02)

    def request_stop(self):
        self._portal.call(self._stop.set)

    def get_metric(self, name, stage="embedder"):
        return self.metrics.registry.get_sample_value(f"newsprism_{name}", {"stage": stage})
