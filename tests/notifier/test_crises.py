import json
from dataclasses import replace

from newsprism.core.access import Actor, act_as
from newsprism.core.events import timestamp_to_datetime
from newsprism.usecases.changes import list_changes
from newsprism.usecases.crises import disable_crisis_alert, enable_crisis_alert, list_crises
from newsprism.usecases.maintenance import create_backup, restore_backup
from newsprism.usecases.projects import add_project
from newsprism.usecases.watches import remove_watch
from tests.linking.tagged import create_tagged
from tests.notifier.harness import DAY

TITLES = [
    "Acme unveils a kettle",
    "Shoppers queue for Acme",
    "Inside the new Acme factory",
    "Why analysts follow Acme now",
    "Acme doubles its output",
    "Rivals respond to Acme",
    "What the Acme launch means",
]


def publish_history(harness):
    for index, subject in enumerate(["Rain", "Football", "Elections", "Harvest"], 1):
        harness.publish(f"{subject} update", age=index * 7 * 3600)


def test_surge_alerts_once_at_the_projects_destination(harness_per_database, tmp_path):
    harness = harness_per_database
    urls = [f"{name}={harness.receiver.url}/{name}" for name in ("other", "desk", "pager")]
    harness.settings = replace(harness.settings, webhook_url=None, destination=urls)
    harness.run_notifier()
    add_project(harness.database, "Acme", ["desk", "pager"])
    with act_as(Actor(project="acme", name="ann")):
        harness.add_watch("Acme", destination="none")
        enable_crisis_alert(harness.database, "Acme", "pager")
    publish_history(harness)
    harness.publish(*TITLES[:5], about="launch")
    assert harness.run_notifier() == []
    harness.publish(TITLES[5], about="launch")
    (post,) = harness.run_notifier()
    assert (post["path"], post["type"], post["crisis"]["kind"]) == ("/pager", "crisis", "volume")
    assert "6 articles in 6 hours (usually under 1)" in post["text"]
    assert post["crisis"]["story"]["name"] in TITLES and any(t in post["text"] for t in TITLES)
    harness.publish(TITLES[6], about="launch")
    create_backup(harness.state, tmp_path / "backup.zip")
    restore_backup(harness.state, tmp_path / "backup.zip", True, None)
    assert harness.run_notifier(advance=600) == []
    with harness.open_reader() as reader:
        assert list_crises(reader) == []
    with act_as(Actor(project="acme")):
        with harness.open_reader() as reader:
            assert [crisis.articles for crisis in list_crises(reader)] == [6]
            assert list_changes(reader).items[0].author == "ann"
        remove_watch(harness.database, "Acme")
        with harness.open_reader() as reader:
            assert list_crises(reader) == []
    assert harness.run_notifier() == []


def test_negative_surge_names_the_negative_story(harness, invoke):
    harness.run_notifier()
    harness.add_watch("Acme", destination="none")
    assert invoke("crises", "enable", "Acme", "--to", "webhook").exit_code == 0
    publish_history(harness)
    harness.publish(*TITLES[:6], about="launch")
    assert [post["crisis"]["kind"] for post in harness.run_notifier() if "crisis" in post] == [
        "volume"
    ]
    fields = {
        "published_at": timestamp_to_datetime(int(harness.now)).isoformat(),
        "received_at": harness.now,
    }
    titles = "[Acme-] sued", "Police raid [Acme-]", "Fraud at [Acme-]", "[Acme-] hid deaths"
    harness.stages.track([create_tagged(harness.news, t, source=t, **fields) for t in titles])
    (post,) = [post for post in harness.run_notifier() if "crisis" in post]
    assert (post["crisis"]["kind"], post["crisis"]["negative"]) == ("negative", 4)
    assert post["crisis"]["story"]["name"] not in TITLES
    assert len(json.loads(invoke("crises", "list", "--json").stdout)) == 2
    assert "4 negative" in invoke("crises", "list").stdout
    assert "off" in invoke("crises", "disable", "Acme").stdout


def test_dated_backfill_sends_nothing(harness):
    harness.run_notifier()
    harness.add_watch("Acme", destination="none")
    enable_crisis_alert(harness.database, "Acme", "webhook")
    for index in range(1, 5):
        harness.publish(f"Weather report {index}", age=30 * DAY + index * 7 * 3600)
    harness.publish(*TITLES, age=30 * DAY)
    assert harness.run_notifier() == []


def test_undated_backfill_and_disabled_alert_send_nothing(harness):
    harness.run_notifier()
    harness.add_watch("Acme", destination="none")
    enable_crisis_alert(harness.database, "Acme", "webhook")
    publish_history(harness)
    for index, subject in enumerate(["Tennis", "Traffic", "Housing", "Opera"], 1):
        harness.publish(f"{subject} news", age=index * 7 * 3600)
    harness.publish("Markets open", "Schools close", "Ferries resume", "Museum expands")
    titles = [f"Archive: {title}" for title in TITLES]
    harness.publish(*titles, published_at=None, meta={"day": "2014-03-10"})
    assert harness.run_notifier() == []
    disable_crisis_alert(harness.database, "Acme")
    harness.publish(*(f"Live: {title}" for title in TITLES))
    assert harness.run_notifier() == []
    enable_crisis_alert(harness.database, "Acme", "webhook")
    assert [post["crisis"]["articles"] for post in harness.run_notifier()] == [7]
