import json

from newsprism.core.events import timestamp_to_datetime
from tests.notifier.harness import DAY


def test_watch_lifecycle_without_console(invoke, harness):
    topic = harness.discover("Beekeepers lose their hives", about="bees")
    notify = "watches", "notify", "--once", "--webhook-url", harness.receiver.url
    assert invoke("watches", "add", "--topic", topic).exit_code == 0
    (watch,) = json.loads(invoke("watches", "--json").stdout)
    assert "Beekeepers" in invoke("watches", "show", watch["id"]).stdout
    assert "<title>Beekeepers" in invoke("watches", "feed", watch["id"]).stdout
    assert "no destination is set up" in invoke("watches").stdout
    assert "sent: 0" in invoke(*notify).output

    harness.discover("Mites kill half of all hives", about="bees")
    harness.receiver.responses = [(500, {})]
    assert invoke(*notify).exit_code == 1 and len(harness.receiver.pop_posts()) == 1
    assert "failing: HTTP 500. 1 match is waiting." in invoke("watches").stdout
    assert invoke("watches", "remove", watch["id"]).exit_code == 0
    assert invoke(*notify).exit_code == 0
    assert "no watch" in invoke("watches", "remove", watch["id"]).output


def test_destinations_are_read_from_environment_and_selected_by_name(
    invoke, harness, mailbox, monkeypatch
):
    chat = f"mmost://{harness.receiver.address}/SECRET"
    monkeypatch.setenv("NEWSPRISM_DESTINATION", f"chat={chat} desk={mailbox.url}")
    assert "chat, desk, none" in invoke("watches", "add", "Tesla", "--to", "dsek").output
    assert "as words" in invoke("watches", "add", "Tesla").stderr
    assert invoke("watches", "change", "Tesla", "--to", "desk", "--name", "Rival").exit_code == 0
    assert invoke("watches", "test").exit_code == 0 and len(harness.receiver.pop_posts()) == 1
    invoke("watches", "notify", "--once")
    harness.publish("Tesla profit")
    assert "sent: 1" in invoke("watches", "notify", "--once").output
    assert invoke("digest", "--watch", "Rival", "--to", "desk").exit_code == 0
    subjects = [mail["Subject"] for mail in mailbox.emails]
    assert subjects[0] == "Watching Rival: 1 new article" and subjects[1].startswith("News digest")
    listing = invoke("watches", "destinations", "--json").stdout
    assert [row["status"] for row in json.loads(listing)] == ["untried", "ok"]
    assert "SECRET" not in listing + invoke("watches", "notify", "--help").stdout


def test_digest_period_options_and_format_from_file_suffix(invoke, harness, tmp_path):
    harness.now = 1_700_000_000  # 22:13 on 14 November 2023 in UTC, and the 15th in Tokyo.
    harness.publish("Ford profit", age=3 * DAY)
    harness.publish("Tesla profit")
    latest = invoke("digest").stdout
    assert latest.startswith("# News digest") and "Tesla" in latest and "Ford" not in latest
    assert "Ford" in invoke("digest", "--hours", 168).stdout
    assert (
        "Ford"
        in invoke(
            "digest", "--until", timestamp_to_datetime(harness.now - 2 * DAY).isoformat()
        ).stdout
    )
    tokyo = invoke("digest", "--day", "2023-11-15", "--timezone", "Asia/Tokyo").stdout
    assert "1 article on 15 November 2023" in tokyo and "15 Nov, 07:13" in tokyo
    assert "Tesla" not in invoke("digest", "--day", "2023-11-15").stdout
    assert invoke("digest", "--day", "2023-11-15", "--hours", 2).exit_code == 2
    invoke("digest", "--out", tmp_path / "day.html")
    assert (tmp_path / "day.html").read_text("utf-8").startswith("<!doctype html>")


def test_briefing_lifecycle(invoke):
    options = "--section", "health", "--at", "6:45", "--on", "mon-fri", "--timezone", "Europe/Oslo"
    added = invoke("briefings", "add", "Morning", *options)
    assert "Monday to Friday at 06:45, Europe/Oslo" in added.stdout
    assert "07:00 or 17:30" in invoke("briefings", "add", "Evening", "--at", "late").output
    (briefing,) = json.loads(invoke("briefings", "--json").stdout)
    assert briefing["subjects"]["sections"] == ["health"]
    assert invoke("briefings", "add", "Morning", *options).exit_code == 0
    assert "already exists" in invoke("briefings", "add", "morning", "--at", "9:00").output
    assert json.loads(invoke("briefings", "--json").stdout) == [briefing]
    assert invoke("briefings", "change", "Morning", "--at", "9:00").exit_code == 0
    (changed,) = json.loads(invoke("briefings", "--json").stdout)
    assert changed["subjects"] == briefing["subjects"]
    assert changed["schedule"] == briefing["schedule"] | {"times": ["09:00"]}
    assert invoke("briefings", "remove", "morning").exit_code == 0
    assert json.loads(invoke("briefings", "--json").stdout) == []
