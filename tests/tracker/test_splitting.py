"""A story that holds two events is split, and its sources, copies and events follow."""

import numpy as np
import pytest

from newsprism.clustering.cluster import SAMPLE_SIZE
from newsprism.core.arrays import normalize_vectors
from tests.clustering.synthetic import filter_by_type
from tests.tracker.reports import format_hour, replay_story_events


def create_diverging_reports(news, count):
    """Return pairs of reports on two events that start alike and then diverge."""
    first, second = news.create_subject(), news.create_subject()
    overlaps = [1.0, 1.0, *np.linspace(0.5, 0, count // 2 - 2) ** 2]
    return [
        news.create_articles(
            normalize_vectors(own + overlap * other), cosine=0.97, source=f"{name} {index}"
        )[0]
        for index, overlap in enumerate(overlaps)
        for name, own, other in (("Herald", first, second), ("Post", second, first))
    ]


def summarize(articles):
    return {a.id: (a.story.id, a.story.name, a.story.sources, a.duplicate_of) for a in articles}


@pytest.mark.parametrize("batch_size", [5, 100])
def test_split_recounts_sources_and_rebuilds_from_events(stages, news, batch_size):
    items, events = create_diverging_reports(news, 32), []
    for start in range(0, len(items), batch_size):
        events += stages.track(items[start : start + batch_size])
        stages.restart()
    (split,) = filter_by_type(events, "split")
    exported = stages.export_articles()
    assert {a.story.id for a in exported[4::2]} == {split.parent} == {exported[0].story.id}
    assert {a.story.id for a in exported[5::2]} == {split.story}
    for story_id in (split.parent, split.story):
        size = sum(article.story.id == story_id for article in exported)
        assert stages.get_story(story_id).size == len(stages.get_story(story_id).sources) == size
    assert {event.story for event in filter_by_type(events, "emerging")} == {
        split.parent,
        split.story,
    }
    assert summarize(replay_story_events(events)) == summarize(exported)


def test_copy_stays_with_its_original_in_a_split(stages, news):
    items = create_diverging_reports(news, 32)
    original = items[5].article
    (copy,) = news.create_articles(news.create_subject(), title=original.title, source="Reprint")
    stages.track([*items[:6], copy, *items[6:]])
    by_id = {article.id: article for article in stages.export_articles()}
    story = by_id[original.id].story
    assert by_id[copy.article.id].duplicate_of == original.id
    assert by_id[copy.article.id].story == story != by_id[items[0].article.id].story
    assert story.sources == stages.get_story(story.id).size - 1


def test_topic_larger_than_its_sample_is_split(stages, news):
    first, second = news.create_subject(), news.create_subject()
    early_count, events = SAMPLE_SIZE // 2 + 2, []
    items = [
        news.create_articles(
            normalize_vectors(own + overlap * other), cosine=0.97, published_at=format_hour(0)
        )[0]
        for overlap in [0.2] * early_count + [0.0] * early_count
        for own, other in ((first, second), (second, first))
    ]
    for start in range(0, len(items), 100):
        events += stages.discover(items[start : start + 100])
    (split,) = (event for event in filter_by_type(events, "split") if hasattr(event, "articles"))
    topics = [article.topics[0].id for article in stages.export_articles()]
    assert split.size == SAMPLE_SIZE
    assert (set(topics[::2]), set(topics[1::2])) == ({split.parent}, {split.topic})
    assert (
        stages.get_topic(split.parent).size == stages.get_topic(split.topic).size == len(items) // 2
    )
