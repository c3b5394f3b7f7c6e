"""Metrics derived from events, and their bounded cardinality."""

from datetime import UTC, datetime

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.core.events import (
    Classified,
    Embedding,
    Known,
    New,
    StoryEvent,
    StoryLabel,
    TopicEvent,
    TopicLabel,
    Translated,
    Translation,
    Verdict,
)
from tests.app.runners.kafka.fakes import make_labeled
from tests.samples import NOW, make_article

ARTICLE, EMBEDDING = make_article("Dam fails", language="en"), Embedding(b"", "", "e")
TIME = datetime.fromtimestamp(NOW, UTC)


def scrape(metrics, name, *labels):
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    samples = [
        sample
        for family in families
        for sample in family.samples
        if sample.name == f"newsprism_{name}"
    ]
    return {
        "/".join(sample.labels[label] for label in labels): sample.value
        for sample in samples
        if sample.value
    }


def observe_events(*events):
    metrics = ProcessMetrics(300)
    metrics.add_stage("any").record_batch([ARTICLE], events, 0.1)
    return metrics


def make_classified(id, size):
    topics = [TopicLabel(id, id.title(), 0.8)]
    return Classified(ARTICLE, EMBEDDING, Verdict(0.9, "v1"), "new", topics, topic_size=size)


def make_topic_event(type, topic, name="", size=0):
    return TopicEvent(id="e", type=type, topic=topic, name=name, size=size, time=TIME)


def make_story_event(type, story, name="", **fields):
    return StoryEvent(id="e", type=type, story=story, name=name, size=9, time=TIME, **fields)


def test_verdicts_translations_and_the_latest_model_are_shown():
    old, new = Verdict(0.1, "v1"), Verdict(0.9, "v2")
    metrics = ProcessMetrics(300)
    stage = metrics.add_stage("gate")
    stage.record_batch([ARTICLE] * 2, [Known(ARTICLE, EMBEDDING, old)] * 2, 0.1)
    stage.record_batch([ARTICLE], [New(ARTICLE, EMBEDDING, new)], 0.1)
    stage.record_batch([ARTICLE], [Translated(ARTICLE, EMBEDDING, new, Translation("failed"))], 0.1)

    assert scrape(metrics, "verdicts_total", "status") == {"known": 2, "new": 1}
    assert scrape(metrics, "translations_total", "status") == {"failed": 1}
    assert scrape(metrics, "model_info", "stage", "version") == {"gate/v2": 1}
    assert scrape(metrics, "latency_seconds_count", "stage") == {"gate": 4}
    assert scrape(metrics, "batch_seconds_count", "stage") == {"gate": 3}


def test_articles_are_counted_by_known_topic_and_language():
    metrics = observe_events(
        make_labeled(ARTICLE), make_labeled(ARTICLE, status="new", language=None)
    )
    assert scrape(metrics, "topic_articles_total", "topic") == {"Trade": 1, "(new)": 1}
    assert scrape(metrics, "language_articles_total", "language") == {"en": 1, "und": 1}


def test_the_largest_new_topics_follow_renames_merges_and_mutes():
    metrics = observe_events(
        *(
            make_classified(id, size)
            for id, size in [("dam", 5), ("dyke", 3), ("gossip", 9), ("vote", 4)]
        ),
        make_topic_event("renamed", "dam", 'The "dam"\nfails', 5),
        make_topic_event("merged", "dyke"),
        make_topic_event("muted", "gossip"),
        make_classified("gossip", 10),
    )
    assert scrape(metrics, "new_topic_articles", "name") == {'The "dam"\nfails': 5, "Vote": 4}


def test_emerging_stories_grow_until_they_close_and_bursts_are_shown():
    metrics = observe_events(
        make_story_event("emerging", "a", "Dam fails", sources=3),
        make_story_event("emerging", "b", "Vote delayed", sources=3),
        make_labeled(ARTICLE, story=StoryLabel("a", "Dam fails", 5)),
        make_labeled(ARTICLE, story=StoryLabel("c", "Never emerged", 1)),
        make_story_event("closed", "b"),
        make_story_event("burst", None, "Floods", topic="floods"),
    )
    assert scrape(metrics, "emerging_story_sources", "id", "name") == {"a/Dam fails": 5}
    assert scrape(metrics, "topic_burst_articles", "id", "name") == {"floods/Floods": 9}
    assert scrape(metrics, "story_events_total", "type") == {"emerging": 2, "closed": 1, "burst": 1}


def test_label_cardinality_and_length_are_bounded():
    def make_unique_events(index):
        return [
            make_labeled(
                ARTICLE, language=f"x{index}", topics=[TopicLabel("t", f"{index}" + "!" * 999, 1)]
            ),
            make_classified(f"topic {index}", 1000 - index),
            make_story_event("emerging", str(index), "?" * 999, sources=3),
            make_story_event("burst", None, "Floods", topic=str(index)),
        ]

    metrics = observe_events(
        *(event for index in range(1000) for event in make_unique_events(index))
    )
    lines = generate_latest(metrics.registry).splitlines()

    assert len(lines) < 1100 and max(map(len, lines)) < 300
    assert scrape(metrics, "language_articles_total", "language")["(other)"] == 800
    assert sorted(scrape(metrics, "new_topic_articles", "id").values()) == list(range(981, 1001))
    assert set(scrape(metrics, "emerging_story_sources", "id")) == set(map(str, range(980, 1000)))
