"""Neither the order in which articles arrive nor a wrong date changes the stories."""

import random
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.core.events import Labeled
from newsprism.tracker.clock import Clock
from tests.clustering.synthetic import filter_by_class, filter_by_type
from tests.samples import NOW, make_article
from tests.tracker.reports import (
    START,
    create_reports,
    format_hour,
    get_story_ids,
    replay_story_events,
)


def create_background_news(news, first, last):
    """Return 48 unrelated articles per day, from day `first` until day `last`."""
    hours = (hour / 2 for hour in range(48 * first, 48 * last))
    return [news.create_unrelated(1, published_at=format_hour(hour))[0] for hour in hours]


def group_ids_by_story(articles):
    groups = defaultdict(set)
    for article in articles:
        groups[article.story.id].add(article.id)
    return sorted(map(sorted, groups.values()))


def test_a_late_article_joins_its_closed_story_and_raises_no_stale_alert(stages, news):
    dam = news.create_subject()
    story, _ = get_story_ids(stages.track(create_reports(news, dam, [0, 1])))
    stages.track(create_background_news(news, 1, 8))
    stages.restart()
    events = stages.track(create_reports(news, dam, [2]))
    assert get_story_ids(events) == [story]
    assert (stages.get_story(story).status, stages.get_story(story).emerged) == (
        "closed",
        START + 7200,
    )
    assert not filter_by_type(events, "emerging")


def test_late_article_joins_an_evicted_story(open_stages, news):
    stages, dam = open_stages(live_stories=10), news.create_subject()
    first = get_story_ids(stages.track(create_reports(news, dam, [0])))
    stages.track(create_background_news(news, 0, 1))
    stages.index.sync()
    assert get_story_ids(stages.track(create_reports(news, dam, [2]))) == first


def test_recent_articles_reopen_a_closed_story(stages, news):
    dam = news.create_subject()
    (story,) = get_story_ids(stages.track(create_reports(news, dam, [0], cosine=0.98)))
    stages.track(
        create_background_news(news, 0, 4) + news.create_unrelated(70, published_at=format_hour(96))
    )
    assert stages.get_story(story).status == "closed"
    events = stages.track(create_reports(news, dam, [12, 30], cosine=0.98))
    assert [event.story for event in filter_by_type(events, "reopened")] == [story]
    assert stages.get_story(story).status == "live"


def test_a_backfill_raises_no_burst(stages, news):
    stages.track(create_background_news(news, 0, 5))
    assert not filter_by_type(
        stages.track(news.create_unrelated(30, published_at=format_hour(48))), "burst"
    )
    assert filter_by_type(
        stages.track(news.create_unrelated(30, published_at=format_hour(120))), "burst"
    )


@pytest.mark.parametrize("order", ["two files", "newest first", "shuffled"])
def test_any_order_gives_the_same_stories(order, stages, news):
    events = [
        create_reports(news, news.create_subject(), range(hour, hour + 8, 2))
        for hour in range(0, 300, 4)
    ]
    items = sorted((item for event in events for item in event), key=lambda item: item.article.time)
    arrival = {
        "two files": items[::2] + items[1::2],
        "newest first": items[::-1],
        "shuffled": random.Random(0).sample(items, len(items)),
    }
    stages.track(arrival[order])
    expected = sorted(sorted(item.article.id for item in event) for event in events)
    assert group_ids_by_story(stages.export_articles()) == expected


def test_articles_dated_weeks_ahead_close_no_live_story(stages, news):
    dam, today = news.create_subject(), (NOW - START) / 3600
    live = get_story_ids(stages.track(create_reports(news, dam, [today - 2])))
    events = stages.track(news.create_unrelated(200, published_at=format_hour(today + 40 * 24)))
    assert not filter_by_type(events, "closed")
    assert max(event.time.timestamp() for event in filter_by_type(events, "created")) <= NOW
    later = stages.track(create_reports(news, dam, [today - 1, today]))
    assert get_story_ids(later) == live * 2
    assert filter_by_type(later, "emerging")


@given(st.lists(st.none() | st.integers(-100_000, 100_000), max_size=50))
def test_clock_is_monotonic_and_bounded_by_arrival_time(hours):
    clock = Clock()
    for second, hour in enumerate(hours):
        before, date = clock.furthest, None if hour is None else format_hour(hour)
        time = clock.advance(make_article("news", published_at=date, received_at=NOW + second))
        assert before <= clock.furthest <= NOW + second
        assert time <= NOW + second + 14 * 3600


def test_feed_with_constant_old_date_does_not_prevent_closing(stages, news):
    items = []
    for item in create_background_news(news, 0, 6)[::3]:
        items += [item, *news.create_unrelated(2, published_at="2001-01-01")]
    events = stages.track(items)
    assert stages.get_story(get_story_ids(events)[0]).status == "closed"


def test_output_is_independent_of_batch_size_and_restarts(open_stages, news):
    generator, items = random.Random(1), []
    for number in range(48):
        subject, start = news.create_subject(), 10 * number
        hours = [start + generator.uniform(0, 9) for _ in range(6)]
        items += create_reports(news, subject, hours[:3], cosine=0.8)
        items += create_reports(news, subject, hours[3:], title=f"{number}th wire")
    items.sort(key=lambda item: item.article.time + generator.uniform(0, 100 * 3600))
    single_batch, multi_batch = open_stages(), open_stages()
    expected, events = single_batch.track(items), []
    for start in range(0, len(items), 23):
        events += multi_batch.track(items[start : start + 23])
        multi_batch.restart()
    assert filter_by_type(expected, "reattributed") and filter_by_type(expected, "closed")
    assert filter_by_class(Labeled, events) == filter_by_class(Labeled, expected)
    assert [event for event in events if not isinstance(event, Labeled)] == expected[len(items) :]
    assert multi_batch.export_articles() == single_batch.export_articles()
    assert [
        (article.story.id, article.story.name, article.story.sources, article.duplicate_of)
        for article in replay_story_events(events)
    ] == [
        (article.story.id, article.story.name, article.story.sources, article.duplicate_of)
        for article in single_batch.export_articles()
    ]
