"""Alert content, timing and retries."""

import threading
from dataclasses import replace
from uuid import uuid4

import pytest

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import NewsprismError
from newsprism.notifier.timing import CLAIM_TIMEOUT, MAX_RETRY_DELAY, MIN_RETRY_DELAY
from newsprism.notifier.webhook import Webhook
from newsprism.usecases.maintenance import forget_articles
from newsprism.usecases.watches import remove_watch, update_watch
from tests.notifier.harness import COOLDOWN, DAY, get_titles

FLOOD = [
    "Floods force thousands from their homes in Valencia",
    "Rescuers reach stranded residents of Valencia after floods",
    "Valencia counts the cost as floods recede",
    "Army sent to Valencia to clear mud left by floods",
]
STRIKE = ["Miners down tools in Zambia", "Zambia copper pit idle", "Pay row halts Zambia mine"]


def format_time(timestamp):
    return f"{timestamp_to_datetime(timestamp):%Y-%m-%d %H:%M} UTC"


def read_database_bytes(harness):
    return b"".join(file.read_bytes() for file in harness.settings.state.glob("*.sqlite*"))


def test_webhook_payload_has_documented_fields(harness_per_database):
    harness = harness_per_database
    watch = harness.add_watch("Tesla")
    harness.run_notifier()
    body = "Sales fell in May. Only Tesla grew."
    harness.publish(
        "Car sales fall", body=body, url="https://a.example/1", source="A", note="private"
    )
    harness.publish("Miley Cyrus' tour bus burned down")
    (alert,) = harness.run_notifier()
    assert (alert["schema_version"], alert["type"], alert["total"]) == (1, "watch", 1)
    assert alert["headers"]["Idempotency-Key"] == alert["id"] and alert["stories"] == []
    assert (
        alert["watch"].items()
        >= {"id": watch.id, "name": "Tesla", "query": "Tesla", "topic": None}.items()
    )
    assert [(article["title"], article["meta"]) for article in alert["articles"]] == [
        ("Car sales fall", {})
    ]
    assert "Car sales fall https://a.example/1\nA · " in alert["text"]
    assert alert["text"].endswith("Only Tesla grew.")


def test_old_articles_backfills_copies_and_minor_edits_do_not_alert(harness):
    harness.add_watch("Tesla")
    harness.publish("Tesla before the webhook was on")
    assert harness.run_notifier() == []
    harness.publish("Ford before its watch")
    harness.add_watch("Ford")
    harness.publish("Tesla in an archive", age=30 * DAY)
    story = "Tesla recalls thousands of cars over a fault in their steering"
    harness.publish(story, id="a", source="S", url=None)
    harness.publish(story)  # copy.
    harness.publish("Tesla without a date", published_at=None)
    assert get_titles(harness.run_notifier()) == [[story, "Tesla without a date"]]
    harness.publish(f"{story} again", about=story, id="a", source="S", url=None)  # edit.
    assert harness.run_notifier(advance=COOLDOWN) == []


def test_cooldown_delays_alerts_and_survives_clock_rollback(harness):
    harness.add_watch('about:"floods"')
    harness.run_notifier()
    harness.publish("Hochwasser in der Altstadt", about="floods")
    harness.publish("Central bank raises rates")
    assert get_titles(harness.run_notifier()) == [["Hochwasser in der Altstadt"]]
    harness.publish("Graves inundaciones", about="floods", source="Le Monde", url=None)
    assert harness.run_notifier(advance=COOLDOWN - 1) == []
    assert get_titles(harness.run_notifier(advance=1)) == [["Graves inundaciones"]]
    harness.now -= 3600
    harness.publish("Inondations", about="floods", source="Le Monde", url=None)
    assert get_titles(harness.run_notifier()) == [["Inondations"]]


def test_article_matching_several_watches_is_sent_once_per_destination(harness_per_database):
    harness = harness_per_database
    harness.settings = replace(harness.settings, destination=[f"cars={harness.receiver.url}/cars"])
    harness.run_notifier()
    harness.add_watch("Ford")
    harness.add_watch("Tesla")
    harness.add_watch("recall", destination="cars")
    harness.publish("Tesla profit")
    harness.run_notifier()  # Tesla's cool-down begins.
    harness.publish("Ford and Tesla recall cars")
    first, second = harness.run_notifier()
    assert (first["watch"]["name"], second["path"]) == ("Ford", "/cars")
    assert [watch["name"] for watch in first["also_matched"][first["articles"][0]["key"]]] == [
        "Tesla"
    ]
    assert "also matches Tesla" in first["text"] and harness.run_notifier(advance=COOLDOWN) == []


def test_no_match_is_lost_to_batch_limit_or_outage(harness_per_database):
    harness = harness_per_database
    watch = harness.add_watch("Tesla")
    harness.run_notifier()
    expected = [f"Tesla {number}" for number in range(45)]
    harness.publish(*expected[:30], source="Wire", url=None)
    harness.receiver.responses = [(503, {})]
    harness.run_notifier()
    assert harness.describe_delivery(watch) == (
        "Delivery to the webhook is failing: HTTP 503. 30 matches are waiting. "
        f"Last delivery: none yet. Next: {format_time(harness.now + MIN_RETRY_DELAY)}."
    )
    harness.publish(
        *expected[30:], source="Wire", url=None
    )  # The notifier is down as these arrive.
    sent = harness.run_notifier(advance=5 * DAY) + harness.run_notifier(advance=COOLDOWN)
    assert [alert["total"] for alert in sent] == [20, 10, 15]
    assert sorted(title for batch in get_titles(sent) for title in batch) == sorted(expected)
    assert harness.describe_delivery(harness.list_watches()[0]) == (
        f"Goes to the webhook. Last delivery: {format_time(harness.now)}. Next: at the next match."
    )
    harness.now += 3600
    assert harness.get_status().destinations[0].status == "stopped"


def test_failed_message_is_retried_unchanged_without_leaking_url(harness, caplog):
    harness.add_watch("floods")
    harness.run_notifier()
    redirect = {"Location": f"{harness.receiver.url}/elsewhere"}
    harness.receiver.responses = [(307, redirect), (429, {"Retry-After": "120"})]
    harness.publish(FLOOD[0])
    first = harness.run_notifier()
    harness.publish(FLOOD[1])
    assert [alert["path"] for alert in first] == [
        "/hook?key=SECRET"
    ] and harness.run_notifier() == []
    second = harness.run_notifier(advance=MIN_RETRY_DELAY)
    assert harness.run_notifier(advance=119) == []
    for retry in (second, harness.run_notifier(advance=1)):
        assert retry[0]["id"] == first[0]["id"] and get_titles(retry) == [[FLOOD[0]]]
    assert get_titles(harness.run_notifier(advance=COOLDOWN)) == [[FLOOD[1]]]

    harness.publish(FLOOD[2])
    harness.receiver.shutdown()
    harness.receiver.server_close()
    harness.run_notifier(advance=COOLDOWN)
    reasons = [record.reason for record in caplog.records if hasattr(record, "reason")]
    assert reasons == ["HTTP 307", "HTTP 429", "no connection"]
    assert "SECRET" not in str([vars(record) for record in caplog.records])
    assert b"SECRET" not in read_database_bytes(
        harness
    ) and b"no connection" in read_database_bytes(harness)


def test_rejected_message_does_not_block_queue(harness):
    harness.add_watch("Ford")
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Ford news", "Tesla news")
    harness.receiver.responses = [(400, {})] * 3 + [(200, {}), (400, {})]
    attempts = [
        alert["watch"]["name"] for _ in range(4) for alert in harness.run_notifier(MAX_RETRY_DELAY)
    ]
    assert attempts == ["Ford", "Ford", "Ford", "Tesla", "Ford"]


def test_pending_matches_follow_destination_change_and_watch_removal(harness, mailbox):
    harness.settings = replace(harness.settings, destination=[f"desk={mailbox.url}"])
    for name in ("Ford", "Tesla", "Volvo"):
        harness.add_watch(name)
    harness.add_watch("cars")
    harness.run_notifier()
    harness.publish("Ford and Volvo cars", "Ford profit", "Tesla cars")
    harness.receiver.responses = [(500, {})]
    harness.run_notifier()
    remove_watch(harness.database, "Ford")
    update_watch(harness.database, "cars", destination="none")
    update_watch(harness.database, "Tesla", destination="desk")
    assert get_titles(harness.run_notifier(advance=MIN_RETRY_DELAY)) == [["Ford and Volvo cars"]]
    assert [mail["Subject"] for mail in mailbox.emails] == ["Watching Tesla: 1 new article"]
    assert harness.get_status().waiting == {}


def test_concurrent_notifiers_send_each_match_once(harness_per_database):
    harness = harness_per_database
    harness.run_notifier()
    names = [f"Firm{letter}{letter}" for letter in "bcdfghjk"]
    for name in names:
        harness.add_watch(f'"{name}"')
    harness.publish(*(f"{name} reports" for name in names))
    threads = [threading.Thread(target=harness.create_notifier().run_once) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(get_titles(harness.run_notifier())) == [[f"{name} reports"] for name in names]


def test_message_of_crashed_process_is_sent_after_claim_timeout(harness, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Tesla profit")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Webhook, "send", interrupt)
        harness.run_notifier()
    assert harness.run_notifier(advance=CLAIM_TIMEOUT - 1) == []
    assert get_titles(harness.run_notifier(advance=1)) == [["Tesla profit"]]


def test_forgotten_article_is_removed_from_queued_message(harness):
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Tesla whistleblower named", id="private")
    harness.publish("Tesla profit")
    harness.receiver.responses = [(500, {})]
    harness.run_notifier()
    assert forget_articles(harness.state, ["private"]) == 1
    assert b"whistleblower" not in read_database_bytes(harness)
    assert get_titles(harness.run_notifier(advance=MIN_RETRY_DELAY)) == [["Tesla profit"]]


def test_encoder_failure_is_isolated_and_watch_catches_up(harness_per_database, monkeypatch):
    def fail_to_embed(texts):
        raise NewsprismError("the encoder is missing")

    # Phrase vectors are cached for the process, so each database gets its own phrase.
    harness, phrase = harness_per_database, f"a heat wave {uuid4().hex}"
    harness.add_watch(f'about:"{phrase}"')
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Canicule", about=phrase)
    with monkeypatch.context() as patch:
        patch.setattr(harness, "embed", fail_to_embed)
        for title in ("Tesla profit", "Tesla recall"):
            harness.publish(title)
            assert get_titles(harness.run_notifier(advance=COOLDOWN)) == [[title]]
    assert (
        harness.describe_delivery(harness.list_watches()[0])
        == "No alerts are sent: the encoder is missing."
    )
    assert get_titles(harness.run_notifier(advance=COOLDOWN)) == [["Canicule"]]
    assert (
        harness.list_watches()[0].problem is None and harness.run_notifier(advance=COOLDOWN) == []
    )


def test_each_watch_reports_last_and_next_delivery(harness):
    harness.add_watch("Ford")
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Tesla profit")
    harness.run_notifier()
    harness.publish("Tesla recall")
    assert harness.run_notifier() == []
    assert [harness.describe_delivery(watch) for watch in harness.list_watches()] == [
        "Goes to the webhook. Last delivery: none yet. Next: at the next match.",
        f"Goes to the webhook. 1 match is waiting. Last delivery: {format_time(harness.now)}. "
        f"Next: {format_time(harness.now + COOLDOWN)}.",
    ]


def test_emerging_stories_are_sent_once_in_rank_order_without_backfills(harness_per_database):
    harness = harness_per_database
    harness.publish("Dam fails", "Valley under water", "Town evacuated", about="history")
    assert harness.run_notifier() == []
    harness.publish("Old vote", "Old count", "Old result", about="backfill", age=2 * DAY)
    assert harness.run_notifier() == []
    harness.publish(*STRIKE, about="strike")
    harness.publish(*FLOOD, about="floods")
    (alert,) = harness.run_notifier()
    assert (alert["type"], alert["total"], alert["watch"]) == ("emerging", 2, None)
    assert [len(story["sources"]) for story in alert["stories"]] == [4, 3]
    assert alert["text"].index("Valencia") < alert["text"].index("Zambia")
    assert harness.run_notifier(advance=COOLDOWN) == [] and harness.list_watches() == []


def test_emerging_watch_filters_by_subject(harness):
    harness.add_watch("Valencia", emerging=True)
    harness.add_watch("floods", emerging=True)
    harness.run_notifier()
    harness.publish(*STRIKE, about="strike")
    harness.publish(*FLOOD[:2], about="floods")
    assert harness.run_notifier() == []
    harness.publish(FLOOD[2], about="floods")
    (alert,) = harness.run_notifier()
    assert alert["total"] == 1 and "Valencia" in alert["stories"][0]["name"]
    assert harness.run_notifier(advance=COOLDOWN) == []


def test_run_sends_until_stopped(harness, monkeypatch):
    monkeypatch.setattr("newsprism.notifier.service.POLL_INTERVAL", 0.01)
    stop, notifier = threading.Event(), harness.create_notifier()
    harness.add_watch("Tesla")
    notifier.register()
    harness.publish("Tesla profit")
    harness.receiver.before_response = stop.set
    notifier.run(stop)
    assert get_titles(harness.run_notifier()) == [["Tesla profit"]]
