"""Content metrics: topics, languages and emerging stories."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter

from newsprism.app.runners.monitoring.bounded import BoundedCounter, TopGauge
from newsprism.core.events import (
    Classified,
    Event,
    Known,
    Labeled,
    New,
    StoryEvent,
    TopicEvent,
    Translated,
    Translation,
)
from newsprism.core.events.articles import Status
from newsprism.core.events.stories import StoryChange
from newsprism.core.events.topics import TopicChange


class NewsMetrics:
    """Each type of event comes from one stage, so a sum over all services counts it once."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def add_counter(name: str, help: str, label: str, literal: object = None) -> Counter:
            """Register a counter, with a series for each value of the `Literal` type, if any."""
            counter = Counter(name, help, [label], "newsprism", registry=registry)
            for value in get_args(literal):
                counter.labels(value)
            return counter

        outcome = Translation.__annotations__["status"]
        self._verdicts = add_counter("verdicts", "The gate's verdicts", "status", Status)
        self._translations = add_counter("translations", "Headlines by outcome", "status", outcome)
        self._topic_events = add_counter("topic_events", "By type", "type", TopicChange)
        self._story_events = add_counter("story_events", "By type", "type", StoryChange)
        by_topic = add_counter("topic_articles", "Articles by best known topic", "topic")
        by_language = add_counter("language_articles", "Articles by language", "language")
        self._topics, self._languages = BoundedCounter(by_topic), BoundedCounter(by_language)
        add_gauge = partial(TopGauge, registry=registry, largest=False)
        self._new_topics = add_gauge("new_topic_articles", "Largest new topics", largest=True)
        self._emerging = add_gauge(
            "emerging_story_sources", "Sources of the latest emerging stories"
        )
        self._bursts = add_gauge("topic_burst_articles", "Hourly articles of the latest bursts")
        self._muted: set[str] = set()  # bounded by the number of mute commands

    def observe(self, outputs: Sequence[Event]) -> None:
        """Count the events that a stage has published."""
        for event in outputs:
            match event:
                case Known() | New():
                    self._verdicts.labels("new" if isinstance(event, New) else "known").inc()
                case Translated():
                    self._translations.labels(event.translation.status).inc()
                case Classified(status="new", topics=[topic]) if topic.id not in self._muted:
                    self._new_topics.put(topic.id, topic.name, event.topic_size)
                case Labeled():
                    self._observe_article(event)
                case TopicEvent():
                    self._observe_topic_event(event)
                case StoryEvent():
                    self._observe_story_event(event)

    def _observe_article(self, article: Labeled) -> None:
        is_known = article.status == "known" and article.topics
        self._topics.increment(article.topics[0].name if is_known else "(new)")
        self._languages.increment(article.language or "und")
        self._emerging.update(article.story.id, article.story.name, article.story.sources)

    def _observe_topic_event(self, event: TopicEvent) -> None:
        self._topic_events.labels(event.type).inc()
        if event.type == "muted":
            self._muted.add(event.topic)
        elif event.type == "unmuted":
            self._muted.discard(event.topic)
        if event.type in ("merged", "closed", "promoted") or event.topic in self._muted:
            self._new_topics.remove(event.topic)
        else:
            self._new_topics.put(event.topic, event.name, event.size)

    def _observe_story_event(self, event: StoryEvent) -> None:
        self._story_events.labels(event.type).inc()
        if event.story is None:
            self._bursts.put(event.topic or "", event.name, event.size)
        elif event.type == "emerging":
            self._emerging.put(event.story, event.name, event.sources)
        elif event.type in ("merged", "closed"):
            self._emerging.remove(event.story)
        else:
            self._emerging.update(event.story, event.name, event.sources)
