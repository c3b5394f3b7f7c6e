"""Storing watches, and their behaviour under curation."""

import json

import feedparser
import pytest

from newsprism.errors import BadRecord
from newsprism.rendering.alerts.atom import render_feed
from newsprism.storage.alerts.migration import import_format_1
from newsprism.storage.alerts.watches import Watch, insert_watch
from newsprism.usecases.watch_feeds import list_feed_entries
from newsprism.usecases.watches import (
    MAX_WATCHES,
    get_watch,
    list_topic_watches,
    remove_watch,
    update_watch,
)
from tests.notifier.harness import COOLDOWN, forget_and_restart, get_titles


def get_names(harness):
    return [watch.name for watch in harness.list_watches()]


def test_add_is_idempotent_and_rejects_different_options(harness):
    first = harness.add_watch("Rail  strike", strictness=1.2, name="Trains")
    assert (
        harness.add_watch("rail strike") == harness.add_watch("Rail strike", name="Trains") == first
    )
    for option in ({"name": "Rail"}, {"strictness": 2}, {"destination": "none"}):
        with pytest.raises(BadRecord, match=f"already exists with a different {min(option)}"):
            harness.add_watch("rail strike", **option)
    assert harness.list_watches() == [first]
    assert update_watch(harness.database, "trains", name="").name == "Rail strike"
    assert remove_watch(harness.database, first.id).id == first.id and harness.list_watches() == []


@pytest.mark.parametrize(
    ("invalid", "reason"),
    [
        ({}, "either a query or a topic"),
        ({"query": " "}, "either a query or a topic"),
        ({"query": "a", "topic": "news"}, "either a query or a topic"),
        ({"query": "(Tesla OR"}, "never closed"),
        ({"query": "Tesla AND topic:absent"}, "no topic"),
        ({"query": "Tesla", "strictness": float("nan")}, "strictness"),
        ({"query": "Tesla", "name": "x" * 101}, "at most 100"),
        ({"query": "Tesla", "destination": "https://a.example/SECRET"}, "one of: none. The oper"),
    ],
)
def test_invalid_watch_is_rejected_and_not_stored(harness, invalid, reason):
    with pytest.raises(BadRecord, match=reason):
        harness.add_watch(**invalid)
    assert harness.list_watches() == []


def test_watch_count_is_limited(harness):
    with harness.database.write() as connection:
        for number in range(MAX_WATCHES - 1):
            insert_watch(connection, Watch(id=str(number), name="", query=f"firm{number}"), 0)
    harness.add_watch("Tesla")
    harness.add_watch("Tesla")
    with pytest.raises(BadRecord, match="at most 500"):
        harness.add_watch("Ford")


def test_watches_on_merged_topics_are_one_until_undo(harness_per_database):
    harness = harness_per_database
    bees, hives = (
        harness.discover("Bees die", about="bees"),
        harness.discover("Hives", about="hives"),
    )
    absorbed, kept = harness.add_watch(topic=bees), harness.add_watch(topic=hives)
    harness.run_notifier()
    harness.decide("merge", bees, into=hives)
    (watch,) = harness.list_watches()
    with harness.open_reader() as reader:
        assert [get_watch(reader, absorbed.id)] == list_topic_watches(reader, bees) == [watch]
    assert harness.add_watch(topic=bees).id == watch.id in (kept.id, absorbed.id)
    harness.discover("Empty hives", about="hives")
    assert (
        get_titles(harness.run_notifier()) == [["Empty hives"]]
        and harness.run_notifier(advance=COOLDOWN) == []
    )

    harness.decide("undo")
    assert {watch.topic for watch in harness.list_watches()} == {bees, hives}
    harness.decide("merge", bees, into=hives)
    remove_watch(harness.database, absorbed.id)
    assert harness.list_watches() == []


def test_watch_follows_rename_promotion_and_undo(harness):
    topic = harness.discover("Bees die", about="bees")
    harness.add_watch(topic=topic)
    harness.run_notifier()
    harness.decide("rename", topic, name="Bees <!channel> @all")
    harness.discover("Mites kill bees", about="bees")
    (alert,) = harness.run_notifier()
    assert alert["watch"]["name"] == "Bees <!channel> @all"
    assert "<!channel>" not in alert["text"] and "@all" not in alert["text"]
    harness.decide("promote", topic, name="Beekeeping")
    assert [(watch.name, watch.topic) for watch in harness.list_watches()] == [("Beekeeping",) * 2]
    harness.add_watch(topic="Beekeeping")
    harness.decide("undo")
    harness.decide("undo")
    assert [(watch.name, watch.topic) for watch in harness.list_watches()] == [("Bees die", topic)]


def test_muting_suppresses_topic_watch_and_stories_but_not_queries(harness):
    topic = harness.discover("Bees die", about="bees")
    harness.add_watch(topic=topic)
    harness.add_watch("mites")
    harness.run_notifier()
    harness.decide("mute", topic)
    harness.discover("Mites kill bees", "Hives stand empty", "Keepers despair", about="bees")
    assert get_titles(harness.run_notifier()) == [["Mites kill bees"]]
    assert (
        harness.describe_delivery(harness.list_watches()[0])
        == "No alerts are sent: its topic is muted."
    )


def test_query_on_renamed_topic_reports_error_and_blocks_no_other(harness):
    topic = harness.discover("Bees", about="bees")
    harness.add_watch("topic:Bees AND mites", name="Broken")
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.decide("rename", topic, name="Hives")
    harness.publish("Tesla profit")
    assert get_titles(harness.run_notifier()) == [["Tesla profit"]]
    assert "no topic has the id or is called Bees" in harness.describe_delivery(
        harness.list_watches()[0]
    )
    harness.decide("undo")
    harness.discover("Mites spread", about="bees")
    assert (
        get_titles(harness.run_notifier()) == [["Mites spread"]]
        and not harness.list_watches()[0].problem
    )


def test_queries_are_distinct_only_if_case_is_significant(harness):
    for query in ("WHO", "who", "Zentavia", "ZENTAVIA", "exact:Apple", "exact:apple", "who"):
        harness.add_watch(query)
    assert sorted(get_names(harness)) == ["WHO", "Zentavia", "exact:Apple", "exact:apple", "who"]
    harness.run_notifier()
    expected = ["Meet the baker who feeds a village", "WHO updates its advice"]
    harness.publish(*expected)
    assert (
        sorted(title for alert in get_titles(harness.run_notifier()) for title in alert) == expected
    )
    assert remove_watch(harness.database, "who").query == "who" and "WHO" in get_names(harness)


@pytest.mark.parametrize("emerging", [False, True])
def test_watch_on_deleted_topic_reports_error_and_blocks_no_other(harness, emerging):
    topic = harness.discover("Giant pumpkin", id="seed")
    harness.add_watch(topic=topic, emerging=emerging, name="Broken")
    harness.add_watch("Corriway")
    harness.run_notifier()
    forget_and_restart(harness, "seed")
    harness.publish("Tram derails", "Rails buckle", "Passengers hurt", about="tram")
    harness.publish("Corriway adds a night service")
    assert ["Corriway adds a night service"] in get_titles(harness.run_notifier())
    assert harness.describe_delivery(harness.list_watches()[0]) == (
        f"No alerts are sent: its topic {topic} no longer exists."
    )


def test_feed_entries_are_plain_text_with_stable_ids(harness):
    def parse_entries():
        with harness.open_reader() as reader:
            feed = feedparser.parse(
                render_feed(watch, list_feed_entries(reader, watch), "https://console.example/")
            )
        assert not feed.bozo and feed.version == "atom10" and feed.feed.title == "Tesla"
        assert feed.feed.link == f"https://console.example/watches?id={watch.id}"
        return feed.entries

    watch = harness.add_watch("Tesla")
    assert parse_entries() == []
    fields = {"id": "a", "source": "A & B", "url": "https://a.example/?a=1&b=2", "about": "cars"}
    harness.publish("Tesla beats <AAPL>", **fields)
    harness.publish("Ford profit")
    harness.publish("Tesla profit \uffff", url="javascript:alert(1)", age=60)
    first, second = parse_entries()
    assert (first.title, first.author) == ("Tesla beats <AAPL>", "A & B")
    assert first.link == fields["url"] and first.title_detail.type == "text/plain"
    assert "javascript" not in str(second)
    harness.publish("Tesla beats Apple", **fields)
    assert (parse_entries()[0].id, parse_entries()[0].title) == (first.id, "Tesla beats Apple")


def test_emerging_feed_has_one_entry_per_story(harness):
    watch = harness.add_watch(emerging=True)
    harness.publish("Dam fails", "Valley under water", "Town evacuated", about="dam")
    harness.publish("Ford profit")
    with harness.open_reader() as reader:
        (entry,) = feedparser.parse(render_feed(watch, list_feed_entries(reader, watch))).entries
    assert entry.title != "Ford profit"


def test_format_1_watches_resume_from_their_cursors(harness_per_database):
    harness = harness_per_database
    harness.publish("Tesla sent", "Tesla and Ford unsent", "Ford unsent", "Volvo before its watch")

    def encode_point(**fields):
        return json.dumps(fields).encode()

    watches = [
        encode_point(
            id="a", phrase="Tesla", topic=None, name="Tesla", strictness=1.2, start=[0, 0]
        ),
        encode_point(id="b", phrase="Ford", topic=None, name="Ford", strictness=1.0, start=[20, 2]),
        encode_point(
            id="c", phrase='rail (strike "', topic=None, name="", strictness=1.0, start=[0, 0]
        ),
        encode_point(id="d", phrase=None, topic="news", name="", strictness=1.0, start=[40, 4]),
    ]
    cursors = [
        encode_point(subject="turned on", done=[0, 0]),
        encode_point(subject="a", done=[10, 1], due=5.0),
    ]
    with harness.database.write() as connection:
        import_format_1(connection, watches, cursors, lambda written, _: written // 10, lambda _: 0)
    assert get_names(harness) == ["Ford", "news", "rail strike", "Tesla"]
    assert harness.list_watches()[2].query == 'about:"rail strike"'
    assert (harness.list_watches()[-1].id, harness.list_watches()[-1].strictness) == ("a", 1.2)
    assert get_titles(harness.run_notifier()) == [["Ford unsent"], ["Tesla and Ford unsent"]]


def test_watch_on_promoted_topic_reports_undone_promotion(harness):
    topic = harness.discover("Bees die", about="bees")
    harness.decide("promote", topic, name="Beekeeping")
    harness.add_watch(topic="Beekeeping")
    harness.decide("undo")
    (watch,) = harness.list_watches()
    assert harness.describe_delivery(watch).startswith("No alerts are sent: its topic Beekeeping")
