from dataclasses import replace

import pytest

from newsprism.app.api import Monitor
from newsprism.core.access import Actor, act_as
from newsprism.errors import Conflict, Forbidden, InvalidInput, NotFound
from newsprism.storage.schema import metadata
from newsprism.usecases import watches
from newsprism.usecases.briefings import BriefingOptions, add_briefing
from newsprism.usecases.changes import list_changes
from newsprism.usecases.projects import add_project, remove_project, update_project
from tests.notifier.harness import COOLDOWN, DAY


def in_project(name):
    return act_as(Actor(project=name))


def configure_destinations(harness, *names):
    urls = [f"{name}={harness.receiver.url}/{name}" for name in names]
    harness.settings = replace(harness.settings, webhook_url=None, destination=urls)
    harness.run_notifier()


def get_routes(posts):
    return sorted((post["path"], post["watch"]["name"]) for post in posts)


def test_each_project_has_its_own_watches_and_destinations(harness_per_database):
    harness = harness_per_database
    configure_destinations(harness, "acme", "globex", "desk")
    add_project(harness.database, "Acme", ["acme", "desk"])
    add_project(harness.database, "Globex", ["globex", "desk"])
    add_project(harness.database, "Initech")
    watch_ids = set()
    for project, query in [("ACME", "tesla"), ("globex", "Tesla"), ("initech", "Tesla")]:
        with in_project(project):
            watch_ids.add(harness.add_watch(query).id)
    for project in ("acme", "globex"):
        with in_project(project):
            harness.add_watch("recall", name=f"Recalls for {project}", destination="desk")
    watch_ids.add(harness.add_watch("Tesla").id)
    harness.publish("Tesla announces a recall")
    posts = harness.run_notifier()
    assert len(watch_ids) == 4 and get_routes(posts) == [
        ("/acme", "tesla"),
        ("/desk", "Recalls for acme"),
        ("/desk", "Recalls for globex"),
        ("/globex", "Tesla"),
    ]
    assert not any(post["also_matched"] for post in posts)
    (watch,) = harness.list_watches()
    assert harness.describe_delivery(watch).startswith(
        "Nothing is sent, because no destination is set up for this project."
    )
    with in_project("acme"):
        assert [row.name for row in harness.get_status().destinations] == ["acme", "desk"]
        with pytest.raises(InvalidInput, match=r"one of: acme, desk, none\."):
            harness.add_watch("Ford", destination="globex")
        with pytest.raises(NotFound):
            watches.remove_watch(harness.database, watch.id)


def test_default_project_keeps_its_destinations_and_never_inherits_those_of_others(harness):
    configure_destinations(harness, "desk", "shared", "acme")
    harness.add_watch("Tesla")
    harness.add_watch("Ford", destination="shared")
    add_project(harness.database, "Acme", ["acme", "shared"])
    harness.publish("Tesla profit", "Ford profit")
    assert get_routes(harness.run_notifier()) == [("/desk", "Tesla"), ("/shared", "Ford")]
    assert [row.name for row in harness.get_status().destinations] == ["desk", "shared"]

    remove_project(harness.database, "acme")
    configure_destinations(harness, "acme", "desk")
    harness.publish("Tesla recall")
    assert harness.run_notifier(advance=COOLDOWN) == []
    update_project(harness.database, "default", ["desk"])
    harness.publish("Tesla loss")
    assert get_routes(harness.run_notifier(advance=COOLDOWN)) == [("/desk", "Tesla")]


def test_queued_messages_do_not_reach_a_withdrawn_destination(harness):
    configure_destinations(harness, "old", "new")
    add_project(harness.database, "Acme", ["old"])
    with in_project("acme"):
        harness.add_watch("Tesla")
        harness.add_watch("Ford", destination="old")
        add_briefing(harness.database, "Morning", BriefingOptions(destination="old"))
    harness.publish("Tesla profit", "Ford profit")
    harness.receiver.responses = [(500, {})]
    assert len(harness.run_notifier()) == 1
    update_project(harness.database, "acme", ["new"])
    assert get_routes(harness.run_notifier(advance=DAY)) == [("/new", "Tesla")]


def test_webhook_of_another_project_gets_no_emerging_stories_of_the_default_project(harness):
    add_project(harness.database, "Acme", ["webhook"])
    harness.run_notifier()
    harness.publish(*(f"Floods hit Valencia, report {index}" for index in range(8)), about="flood")
    assert harness.run_notifier() == []
    update_project(harness.database, "default", ["webhook"])
    harness.publish(*(f"Quake hits Chile, report {index}" for index in range(8)), about="quake")
    assert [post["type"] for post in harness.run_notifier(advance=COOLDOWN)] == ["emerging"]


def test_removing_a_project_deletes_all_that_it_owns(harness_per_database):
    harness = harness_per_database
    configure_destinations(harness, "acme")
    add_project(harness.database, "Acme", ["acme"])
    with in_project("acme"):
        watch = harness.add_watch("Tesla")
        briefing = add_briefing(harness.database, "Morning", BriefingOptions(watches=("Tesla",)))
    harness.publish("Tesla profit")
    harness.receiver.responses = [(500, {})]
    harness.run_notifier(advance=DAY)
    remove_project(harness.database, "Acme")
    with harness.database.read() as connection:
        rows = str([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    assert watch.id not in rows and briefing.id not in rows
    assert harness.run_notifier(advance=DAY) == []
    with in_project("acme"), pytest.raises(NotFound, match="no project is called 'acme'"):
        harness.add_watch("Tesla")


def test_changes_need_permission_and_record_their_author(harness):
    add_project(harness.database, "Acme")
    analyst = Actor(name="Ana", project="acme", permissions=frozenset({"read", "edit"}))
    with act_as(analyst):
        harness.add_watch("Tesla")
        watches.update_watch(harness.database, "Tesla", name="Client")
        with pytest.raises(Forbidden):
            add_project(harness.database, "Globex")
        with harness.open_reader() as reader:
            assert [(item.author, item.description) for item in list_changes(reader).items] == [
                ("Ana", "changed the name of the watch Tesla"),
                ("Ana", "added the watch Tesla"),
            ]
    for outsider in replace(analyst, permissions=frozenset()), replace(analyst, projects=()):
        with act_as(outsider), pytest.raises(Forbidden):
            harness.add_watch("Ford")


@pytest.mark.parametrize(
    ("name", "destinations", "error"),
    [
        (" ", [], InvalidInput),
        ("a/b", [], InvalidInput),
        ("..", [], InvalidInput),
        ("x" * 61, [], InvalidInput),
        ("Ｄefault", [], Conflict),
        ("Acme", ["https://example.com/SECRET"], InvalidInput),
    ],
)
def test_invalid_project_is_rejected(harness, name, destinations, error):
    with pytest.raises(error) as raised:
        add_project(harness.database, name, destinations)
    assert "SECRET" not in str(raised.value)


def test_commands_select_a_project(invoke, harness, monkeypatch):
    url = harness.receiver.url
    monkeypatch.setenv("NEWSPRISM_DESTINATION", f"desk={url}/desk tsmc={url}/tsmc")
    assert "no project is called '台積電'" in invoke("watches", "--project", "台積電").output
    monkeypatch.setenv("NEWSPRISM_PROJECT", "台積電")
    assert invoke("projects", "add", "台積電", "--to", "tsmc").exit_code == 0
    assert "tsmc (webhook)" in invoke("watches", "add", "TSMC").stdout
    assert invoke("watches", "--json", "--project", "default").stdout == "[]\n"
    assert "has not named the destination desk" in invoke("digest", "--to", "desk").output
    assert "added the watch TSMC" in invoke("projects", "history").stdout
    with pytest.raises(NotFound), Monitor(state=harness.settings.state, project="x") as monitor:
        monitor.topics()
