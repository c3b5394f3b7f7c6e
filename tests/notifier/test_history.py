"""A watch reports each matching report once, and again when its meaning changes."""

import time

import pytest
from msgspec import structs

from newsprism.core.events import StoryEvent, timestamp_to_datetime
from tests.clustering.synthetic import filter_by_class, filter_by_type
from tests.notifier.harness import COOLDOWN, DAY, get_titles
from tests.tracker.test_copies import BACKGROUND, BODY, TITLE
from tests.tracker.test_splitting import create_diverging_reports

REPORT = "Regulator approves Zentavia drug"
CORRECTION = "Regulator does not approve Zentavia drug"
SAME_ARTICLE = {"id": "edited", "source": "Courier", "url": "https://courier.example/1"}


@pytest.fixture
def publish(harness):
    """Return a function that stores one article, and returns the titles that then alert."""

    def publish_and_notify(title, body, **fields):
        harness.publish(title, body=body, about="subject", **fields)
        return [
            title
            for alert in harness.run_notifier(advance=COOLDOWN)
            for title in get_titles([alert])[0]
        ]

    harness.add_watch(emerging=True, destination="none")
    harness.add_watch("Zentavia")
    harness.run_notifier()
    return publish_and_notify


def test_correction_alerts_once_and_copies_do_not(publish):
    actual = [publish(title, f"{title}. {BACKGROUND}") for title in [REPORT, CORRECTION] * 2]
    assert actual == [[REPORT], [CORRECTION], [], []]


def test_edit_alerts_if_it_adds_match_or_changes_meaning(publish):
    named = f"{BODY} Zentavia sent 20 trucks."
    bodies = [BODY, named, f"{named} All are safe.", named.replace("20", "200")]
    assert [publish(TITLE, body, **SAME_ARTICLE) for body in bodies] == [[], [TITLE], [], [TITLE]]


def test_correcting_edit_alerts_after_backfill_age(publish):
    assert publish(REPORT, BACKGROUND, **SAME_ARTICLE) == [REPORT]
    assert publish(CORRECTION, BACKGROUND, age=2 * DAY, **SAME_ARTICLE) == [CORRECTION]


def test_only_first_matching_copy_alerts(publish):
    local = f"{BODY} Zentavia sent trucks."
    assert [publish(TITLE, body) for body in (BODY, local, BODY, local)] == [[], [TITLE], [], []]


def test_first_fetch_of_undated_entries_is_backfill(harness_per_database):
    harness = harness_per_database
    harness.add_watch("Brantmoor")
    harness.run_notifier()

    def fetch(entries, source, **fields):
        harness.publish(*entries, source=source, url=None, from_feed=True, **fields)
        return sorted(
            title for alert in get_titles(harness.run_notifier(advance=COOLDOWN)) for title in alert
        )

    entries = [f"Brantmoor item {index}" for index in range(100, 140)]
    assert fetch(entries[:24], "Undated", published_at=None) == entries[:3]
    assert fetch(entries[24:32], "Undated", published_at=None) == entries[24:32]
    assert fetch(entries[32:], "Dated") == entries[32:]


def test_old_date_in_unrecognised_column_marks_backfill(harness):
    harness.add_watch("Tesla")
    harness.run_notifier()
    for index, value in enumerate(["2019-05-14", "21.03.2019", "03/04/2019", "14 May 2019 10:00"]):
        harness.publish(f"Tesla archive {index}", published_at=None, column_7=value)
    today = timestamp_to_datetime(time.time()).date().isoformat()
    harness.publish("Tesla today", published_at=None, column_7=today, column_8="2003-07-01")
    harness.publish("Tesla numbered", published_at=None, column_7="20190514", column_8="A4 page 12")
    assert get_titles(harness.run_notifier()) == [["Tesla numbered", "Tesla today"]]


def test_merged_emerging_stories_alert_once(harness):
    harness.run_notifier()
    first = harness.get_vector("first")
    second = harness.news.create_subject(first, 0.1)

    def publish_reports(subject, count):
        sources = [
            f"Outlet {harness.news.create_unrelated(1)[0].article.title}" for _ in range(count)
        ]
        items = [
            harness.news.create_articles(subject, source=source, received_at=harness.now)[0]
            for source in sources
        ]
        return harness.stages.track(items)

    publish_reports(first, 3)
    assert [alert["total"] for alert in harness.run_notifier()] == [1]
    assert (
        filter_by_type(publish_reports(second, 3), "emerging") and harness.run_notifier() == []
    )  # It is in the cool-down.
    midpoint = (first + second) / ((first + second) @ (first + second)) ** 0.5
    assert filter_by_type(publish_reports(midpoint, 30), "merged")
    assert harness.run_notifier(advance=COOLDOWN) == [] and harness.get_status().waiting == {}


def test_article_moved_from_reported_story_does_not_suppress_its_new_story(harness):
    harness.run_notifier()
    harness.publish("Dam fails", about="dam", **SAME_ARTICLE)
    harness.publish("Valley under water", "Town evacuated", about="dam")
    (first,) = harness.run_notifier()
    harness.publish("Miners down tools", "Copper pit idle", about="strike")
    events = harness.publish("Dam fails", body="At a mine.", about="strike", **SAME_ARTICLE)
    assert len(harness.stages.export_articles()) == 5  # The edit replaced the article.
    (emerged,) = filter_by_type(events, "emerging")
    (second,) = harness.run_notifier(advance=COOLDOWN)
    assert first["stories"][0]["id"] != second["stories"][0]["id"] == emerged.story


def test_only_emerging_events_alert_when_a_story_is_split(harness):
    harness.run_notifier()
    items, event_types, emerged_ids = create_diverging_reports(harness.news, 32), set(), []
    for item in items:
        item = structs.replace(item, article=structs.replace(item.article, received_at=harness.now))
        events = filter_by_class(StoryEvent, harness.stages.track([item]))
        expected = [event.story for event in filter_by_type(events, "emerging")]
        alerts = harness.run_notifier(advance=COOLDOWN)
        assert [story["id"] for alert in alerts for story in alert["stories"]] == expected
        event_types |= {event.type for event in events}
        emerged_ids += expected
    assert {"split", "recounted"} <= event_types and len(set(emerged_ids)) == 2
