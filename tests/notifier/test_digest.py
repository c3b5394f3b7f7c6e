"""Digests, and briefings on a schedule."""

import re
from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import BadRecord
from newsprism.notifier.timing import MIN_RETRY_DELAY
from newsprism.rendering.alerts.layout import render_digest
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.usecases.briefings import (
    list_briefings,
    remove_briefing,
)
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.digests import compile_digest
from newsprism.usecases.selection import Selection
from newsprism.usecases.watches import remove_watch
from tests.notifier.harness import DAY, forget_and_restart, schedule_in_an_hour


def build_digest(harness, period=EMPTY_FILTER, translate=None, **subjects):
    with harness.open_reader() as reader:
        return compile_digest(reader, Subjects(**subjects), Selection(period), translate=translate)


def get_counts(chapter):
    return [(entry.sources, entry.articles) for entry in chapter.entries]


def test_counts_ranks_and_headlines_are_per_period(harness_per_database):
    harness = harness_per_database
    harness.publish(
        *(f"Dam {word}" for word in ("fails", "bursts", "gives", "falls")),
        cosine=0.8,  # The reports differ, so each may be linked.
        about="dam",
        age=DAY + 60,
    )
    harness.publish("Vote called", about="vote", age=DAY + 60)
    harness.publish("Dam repairs begin", about="dam")
    harness.publish("Vote opens", "Vote queues grow", about="vote")
    today, before = (
        build_digest(harness),
        build_digest(harness, Filter(until=timestamp_to_datetime(harness.now - DAY))),
    )
    assert (today.articles, get_counts(today.chapters[0])) == (3, [(2, 2), (1, 1)])
    assert (before.articles, get_counts(before.chapters[0])) == (5, [(4, 4), (1, 1)])
    assert today.chapters[0].entries[1].headline == "Dam repairs begin"
    assert len(before.chapters[0].entries[0].reports) == 3


def test_story_is_listed_once_without_ids(harness_per_database):
    harness = harness_per_database
    body = "Shares fell on Monday. Mr. Musk said that Tesla would cope. Others were silent."
    harness.publish("Ford and rivals hit by tariffs", body=body, about="tariffs")
    harness.publish("Tariffs bite at Ford", body="And at Tesla.", language="de", about="tariffs")
    harness.publish(
        "Ford names a chief", body="Dr. Ann Lee takes over. She joined in 2001. It rained."
    )
    topic = harness.discover("Bees die")
    watch = harness.add_watch("Tesla")
    digest = build_digest(harness, watches=["tesla"], queries=["Ford", "Volvo"], topics=[topic])
    tesla, ford, volvo, bees = digest.chapters
    assert get_counts(tesla) == [(2, 2)] and tesla.entries[0].also == ["Ford"]
    assert tesla.entries[0].extract == "Mr. Musk said that Tesla would cope."
    assert (ford.articles, ford.stories, ford.listed_above) == (3, 2, 1)
    assert [entry.extract for entry in ford.entries] == [
        "Dr. Ann Lee takes over. She joined in 2001."
    ]
    assert (volvo.entries, bees.title, digest.topics) == ([], "Bees die", None)
    for format in ("markdown", "html"):
        text = render_digest(digest, format, UTC)
        assert text.count("Ford and rivals") == 1 and "No news in this period." in text
        assert not any(id in text for id in (topic, watch.id, tesla.entries[0].story))
    assert text.startswith("<!doctype html>") and 'href="https://' in text and "src=" not in text


@pytest.mark.parametrize("queries", [["Apple", "Microsoft"], ["Microsoft", "Apple"]])
def test_story_is_listed_under_its_main_subject_with_its_whole_count(harness, queries):
    titles = [f"Microsoft ships Office for iPad, part {number}" for number in range(13)]
    harness.publish(*titles, "Office arrives", "Microsoft courts Apple users", about="office")
    harness.publish("Apple buys a lens maker")
    digest = build_digest(harness, queries=queries)
    apple, microsoft = sorted(digest.chapters, key=lambda chapter: chapter.title)
    assert (get_counts(apple), get_counts(microsoft)) == ([(1, 1)], [(15, 15)])
    assert (microsoft.entries[0].matching_articles, microsoft.entries[0].also) == (14, ["Apple"])
    assert apple.listed_above + apple.listed_below == 1
    assert "14 on this subject" in render_digest(digest, "markdown", UTC)


def test_a_shared_story_is_not_lost_when_its_main_subject_is_full(harness):
    harness.publish(*(f"Microsoft cuts {number} jobs" for number in range(5)), about="jobs")
    harness.publish(
        "Apple, Microsoft agree", "Microsoft pays Apple", "Microsoft deal", about="deal"
    )
    with harness.open_reader() as reader:
        subjects = Subjects(queries=("Apple", "Microsoft"), topics=("news",))
        digest = compile_digest(reader, subjects, Selection(), limit=1)
    assert list(map(get_counts, digest.chapters)) == [[(3, 3)], [(5, 5)], []]


def test_previous_period_is_compared_only_if_stored(harness):
    harness.publish("Tesla profit", "Musk on Tesla")
    harness.publish("Tesla recall", age=1.5 * DAY)
    assert build_digest(harness, queries=["Tesla"]).chapters[0].articles_before is None
    harness.publish("Ford profit", age=3 * DAY)
    assert "2 articles, up from 1" in render_digest(
        build_digest(harness, queries=["Tesla"]), "html", UTC
    )


def test_ties_prefer_headline_matches_then_language(harness):
    harness.publish("Absatz sinkt bei Tesla", body="Die Fabrik steht still.", language="de")
    harness.publish("Markets close", body="Shares in Tesla rose a little.")
    harness.publish("Tesla names a chief")
    harness.publish("Bees die", body="A keeper drove up in a Tesla.", language="de")
    (chapter,) = build_digest(harness, queries=["Tesla"]).chapters
    assert [entry.headline[:5] for entry in chapter.entries] == ["Tesla", "Absat", "Marke", "Bees "]


def test_emerging_watch_covers_only_emerging_stories(harness):
    harness.add_watch(emerging=True, name="Breaking")
    harness.publish("Ford profit")
    assert build_digest(harness, watches=["Breaking"]).chapters[0].articles == 0
    harness.publish("Dam fails", "Valley under water", "Town evacuated", about="dam")
    (chapter,) = build_digest(harness, watches=["Breaking"]).chapters
    assert (chapter.articles, get_counts(chapter)) == (3, [(3, 3)])


def test_muted_topics_are_excluded_unless_requested(harness):
    topic = harness.discover("Bees die")
    harness.publish("Ford profit")
    harness.decide("mute", topic)
    assert [entry.headline for entry in build_digest(harness).chapters[0].entries] == [
        "Ford profit"
    ]
    for subjects in ({"queries": ["bees"]}, {"topics": [topic]}):
        assert build_digest(harness, **subjects).chapters[0].entries[0].headline == "Bees die"


def test_headlines_and_extracts_are_translated(harness):
    english = {"Hochwasser in Köln": "Floods in Cologne", "Der Rhein steigt.": "The Rhine rises."}
    harness.publish("Hochwasser in Köln", body="Der Rhein steigt.", language="de")
    harness.publish("Hochwasser in Köln", body="Ohne Übersetzung.", language="de", about="other")
    digest = build_digest(harness, translate=lambda texts, _: list(map(english.get, texts)))
    text = render_digest(digest, "markdown", UTC)
    assert "The Rhine rises." in text and "translated from German" in text
    assert "Hochwasser" not in text and "Übersetzung" not in text


def test_report_in_preferred_language_comes_first(harness):
    harness.publish(*(f"Hochwasser {number}" for number in range(15)), about="flood", language="de")
    harness.publish("Floods hit Cologne", about="flood")
    assert build_digest(harness).chapters[0].entries[0].headline == "Floods hit Cologne"


def test_empty_state_and_invalid_requests(harness):
    assert "No news in this period." in render_digest(build_digest(harness), "markdown", UTC)
    now = timestamp_to_datetime(harness.now)
    for invalid in ({"watches": ["absent"]}, {"sections": ["absent"]}, {"queries": ["("]}):
        with pytest.raises(BadRecord):
            build_digest(harness, **invalid)
    with pytest.raises(BadRecord, match="ends before it starts"):
        build_digest(harness, Filter(since=now, until=now - timedelta(1)))


def get_headlines(alert):
    return sorted(
        entry["headline"] for chapter in alert["digest"]["chapters"] for entry in chapter["entries"]
    )


def test_briefings_follow_schedule_without_gaps(harness_per_database):
    harness = harness_per_database
    harness.add_watch("Tesla", destination="none")
    schedule_in_an_hour(harness, watches=("Tesla",))
    harness.publish("Tesla last week", age=7 * DAY)
    harness.publish("Tesla today", "Ford today")
    assert harness.run_notifier(advance=3500) == []
    (first,) = harness.run_notifier(advance=200)
    assert first["type"] == "briefing" and get_headlines(first) == ["Tesla today"]
    assert first["text"].startswith("Morning, ") and "Tokyo" in first["text"]

    harness.publish("Tesla arrives late", age=3600)
    harness.publish("Tesla from an archive", age=7 * DAY)
    assert harness.run_notifier(advance=DAY / 2) == []
    harness.now += 2 * DAY  # The notifier is down at two scheduled times.
    harness.publish("Tesla two days on")
    (second,) = harness.run_notifier()
    assert get_headlines(second) == ["Tesla arrives late", "Tesla two days on"]
    (third,) = harness.run_notifier(advance=DAY)
    assert "No news in this period." in third["text"]

    with pytest.raises(BadRecord, match="Tesla is a subject of briefing Morning"):
        remove_watch(harness.database, "Tesla")
    remove_briefing(harness.database, "morning")
    assert harness.run_notifier(advance=DAY) == []


def test_a_briefing_keeps_its_filters(harness):
    harness.add_watch("Tesla", destination="none")
    schedule_in_an_hour(harness, watches=("Tesla",), languages=("German",), sources=("Blatt",))
    harness.publish("Tesla profit", source="Blatt", language="en")
    harness.publish("Tesla wächst", language="de")
    harness.publish("Tesla baut", source="Blatt", language="de")
    (issue,) = harness.run_notifier(advance=3700)
    assert get_headlines(issue) == ["Tesla baut"] and issue["digest"]["articles"] == 1


def test_multipart_briefing_resumes_after_delivered_parts(harness):
    chat = f"chat=mmost://{harness.receiver.address}/token"
    harness.settings = replace(harness.settings, webhook_url=None, destination=[chat])
    briefing = schedule_in_an_hour(harness, stories=40)
    for number in range(40):
        harness.publish(f"{number}th", body=f"{number}ish " * 35)
    harness.receiver.responses = [(200, {}), (502, {})]
    delivered = harness.run_notifier(advance=3700)[:1]
    assert "HTTP 502. One issue is waiting. Last delivery: none yet." in harness.describe_delivery(
        briefing
    )
    text = "".join(
        post["text"] for post in delivered + harness.run_notifier(advance=MIN_RETRY_DELAY)
    )
    assert sorted(map(int, re.findall(r"(\d+)th", text))) == list(range(40))


def test_briefing_reports_deleted_topic_and_delivers_other_subjects(harness):
    topic = harness.discover("Giant pumpkin", id="seed")
    watch = harness.add_watch(topic=topic)
    schedule_in_an_hour(harness, watches=(watch.id,), topics=(topic,), queries=("Tesla",))
    forget_and_restart(harness, "seed")
    harness.publish("Tesla today")
    (issue,) = harness.run_notifier(advance=3700)
    assert get_headlines(issue) == ["Tesla today"] and "no longer exists" in issue["text"]
    with harness.open_reader() as reader:
        (briefing,) = list_briefings(reader)
    assert "no longer exists" in harness.describe_delivery(briefing) and briefing.delivered_at


def test_composition_failure_does_not_block_other_messages(harness):
    def translate(texts, language):
        raise ValueError

    harness.translate = translate
    schedule_in_an_hour(harness)
    harness.add_watch("Tesla")
    harness.publish("Gewinn steigt", language="de")
    assert harness.run_notifier(advance=3700) == []
    harness.publish("Tesla profit")
    assert [alert["type"] for alert in harness.run_notifier()] == ["watch"]
    with harness.open_reader() as reader:
        (briefing,) = list_briefings(reader)
    assert "could not be composed: ValueError" in harness.describe_delivery(briefing)
    harness.translate = None
    assert [alert["type"] for alert in harness.run_notifier(advance=MIN_RETRY_DELAY)] == [
        "briefing"
    ]
