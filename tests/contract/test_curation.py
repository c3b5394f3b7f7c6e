"""Curation behaves the same in the command line, Python, HTTP, the pages and Kafka commands."""

import json
import re
from contextlib import ExitStack

import pytest

from newsprism.core.failures import Failure, FailurePolicy
from newsprism.storage.curation.history import list_decisions
from newsprism.trainer import model_updater
from newsprism.usecases.watches import add_watch
from tests.clustering.synthetic import create_command
from tests.contract.drivers import DRIVERS, RequestError, translate_errors
from tests.usecases.curation.harness import CurationHarness


def apply_by_cli(driver, action, confirm=False, **fields):
    options = {"name": fields.pop("name")} if action == "promote" else {}
    order = "article", "topic", "into", "name", "decision"
    arguments = [fields[name] for name in order if name in fields] + ["--confirm"] * confirm
    driver.run("topics", action, *arguments, **options)


def apply_by_python(driver, action, **fields):
    with translate_errors():
        driver.monitor.curate(action, **fields)


def apply_by_http(driver, action, **fields):
    path, body = build_request(action, **fields)
    driver.request("POST", f"/api{path}", json=body)


def apply_by_pages(driver, action, **fields):
    """Submit the form. If the console asks a question, submit its form only with `confirm`."""
    confirm = fields.pop("confirm", False)
    path, form = build_request(action, **fields)
    location = post_form(driver, path, form)
    if location.startswith(("/topic/merge?", "/topic/confirm?", "/topic/new?")):
        page = driver.client.get(location).text
        if not confirm:
            raise RequestError(page)
        pattern = r'method="post" action="(/(?:topics|articles)/[^"]+)"[^>]*>(.*?)</form>'
        path, controls = re.findall(pattern, page, re.DOTALL)[-1]
        post_form(driver, path, dict(re.findall(r'name="(\w+)" value="([^"]*)"', controls)))


def apply_by_kafka(stages, action, **fields):
    """Run the command under the services' failure policy, where a `Failure` is a dead letter."""
    policy = FailurePolicy("the clusterer", stages.settings)
    for outcome in policy.run([create_command(action, **fields)], stages.clusterer.process):
        if isinstance(outcome, Failure):
            raise RequestError(outcome.reason)


def build_request(action, topic=None, article=None, decision=None, **body):
    if action == "correct":
        return f"/articles/{article}/topic", {"label": topic, **body}
    if action == "undo":
        return f"/decisions/{decision}/undo", body
    return f"/topics/{topic}/{action}", body


def post_form(driver, path, form):
    response = driver.client.post(path, data=form, follow_redirects=False)
    if response.is_client_error:
        raise RequestError(response.text)
    return response.headers["location"]


APPLIERS = {
    "cli": apply_by_cli,
    "python": apply_by_python,
    "http": apply_by_http,
    "pages": apply_by_pages,
    "kafka": apply_by_kafka,
}


@pytest.fixture
def harness(stages, news, monkeypatch):
    """Return a small state. Every front end shares its fake model."""
    monkeypatch.setattr(model_updater, "RepositoryModelUpdater", lambda *_: stages.curator.updater)
    return CurationHarness(stages, news)


@pytest.fixture(params=APPLIERS)
def apply_action(request, harness, encoder):
    with ExitStack() as stack:
        driver = harness.stages
        if request.param in DRIVERS:
            driver = stack.enter_context(
                DRIVERS[request.param](encoder, state=driver.settings.state)
            )
        yield lambda action, **fields: APPLIERS[request.param](driver, action, **fields)


def list_actions(harness):
    with harness.stages.state.database.read() as connection:
        return [decision.action for decision in reversed(list_decisions(connection))]


def test_every_decision_is_applied_and_undone(harness, apply_action):
    original = harness.stages.export_articles()
    first, second, third = harness.ids
    decisions = {
        "rename": {"topic": first, "name": "Floods"},
        "merge": {"topic": second, "into": "floods"},
        "mute": {"topic": third},
        "promote": {"topic": "Floods", "name": "Weather"},
        "correct": {"article": original[-1].key, "topic": "Weather"},
        "retire": {"topic": "news"},
    }
    for action, fields in decisions.items():
        apply_action(action, **fields)
    assert list_actions(harness) == list(decisions)
    assert harness.stages.count_topic_sizes() == {"Weather": 9, third: 4, "news": 1}
    assert harness.stages.get_topic(third).muted and harness.stages.get_topic("news").retired
    for number in range(len(decisions), 0, -1):
        apply_action("undo", decision=str(number))
    assert harness.stages.export_articles() == original


def test_moving_watched_articles_to_a_muted_topic_needs_confirmation(harness, apply_action):
    watched, muted, promoted = harness.ids
    for id in (muted, "news"):
        harness.apply_action("mute", id)
    for id in (watched, promoted):
        add_watch(harness.stages.state.database, topic=id)
    key = harness.stages.export_articles()[0].key
    decisions = {
        "correct": {"article": key, "topic": "news"},
        "promote": {"topic": promoted, "name": "news"},
        "merge": {"topic": watched, "into": muted},
    }
    for action, fields in decisions.items():
        before = list_actions(harness), dict(harness.stages.curator.updater.decisions)
        with pytest.raises(RequestError, match="is muted"):
            apply_action(action, **fields)
        assert (list_actions(harness), harness.stages.curator.updater.decisions) == before
        apply_action(action, **fields, confirm=True)
        assert list_actions(harness)[-1] == action
    assert harness.stages.count_topic_sizes() == {"news": 7, watched: 7}


def test_a_partial_name_creates_a_topic_only_with_confirmation(harness, apply_action):
    harness.apply_action("promote", harness.ids[0], name="Cybersecurity")
    key = harness.stages.export_articles()[-1].key
    decisions = {
        "correct": {"article": key, "topic": "cyber"},
        "promote": {"topic": harness.ids[1], "name": "security"},
    }
    for action, fields in decisions.items():
        before = list_actions(harness)
        with pytest.raises(RequestError, match="Cybersecurity"):
            apply_action(action, **fields)
        assert list_actions(harness) == before
        apply_action(action, **fields, confirm=True)
    sizes = harness.stages.count_topic_sizes()
    assert (sizes["Cybersecurity"], sizes["cyber"], sizes["security"]) == (4, 1, 4)


def test_unwatched_articles_move_to_a_muted_topic_without_confirmation(harness, apply_action):
    harness.apply_action("mute", "news")
    apply_action("promote", topic=harness.ids[0], name="news")
    assert harness.stages.count_topic_sizes()["news"] == 6


def test_an_invalid_decision_is_rejected_with_its_cause(harness, apply_action):
    for action, fields, message in [
        ("mute", {"topic": "typo"}, "no topic has the id or is called typo"),
        ("rename", {"topic": harness.ids[0], "name": "NEWS"}, "another topic is called NEWS"),
        ("retire", {"topic": harness.ids[0]}, "is not a known topic"),
        ("correct", {"article": "a99", "topic": "news"}, "no article has the key or the id a99"),
        ("undo", {"decision": "7"}, "no decision has the number"),
    ]:
        with pytest.raises(RequestError, match=f"(?i){message}"):
            apply_action(action, **fields)
    assert list_actions(harness) == []


def test_every_front_end_lists_the_history_latest_first(harness, encoder):
    expected = [harness.apply_action(action, "news").description for action in ("mute", "unmute")]
    with ExitStack() as stack:
        cli, python, http, pages = (
            stack.enter_context(driver(encoder, state=harness.stages.settings.state))
            for driver in DRIVERS.values()
        )
        histories = [
            [entry["description"] for entry in json.loads(cli.run("topics", "history", "--json"))],
            [decision.description for decision in python.monitor.history()],
            [entry["description"] for entry in http.get("/api/decisions").json()],
            re.findall(r'aria-label="Undo: ([^"]+)"', pages.get("/history").text),
        ]
    assert histories == [expected[::-1]] * 4


def test_pickers_offer_only_topics_that_their_action_accepts(harness, encoder):
    first, second, third = harness.ids
    harness.define_topic("Floods", "a1")  # This empties the first topic.
    harness.apply_action("retire", "Floods")
    harness.apply_action("correct", "Dams", article="a13")
    harness.apply_action("correct", "Dams", article="a14")  # This empties "news".
    with DRIVERS["http"](encoder, state=harness.stages.settings.state) as driver:

        def list_choices(field, **parameters):
            choices = driver.get("/api/suggestions", field=field, **parameters).json()
            return {choice["value"] for choice in choices}

        names = [harness.stages.get_topic(id).name for id in (second, third)]
        assert harness.stages.get_topic(first).size == 0
        assert list_choices("topic") == {"Dams", *names}
        assert list_choices("label") == {"Dams", "news", *names}
        assert list_choices("known_topic") == {"Dams", "news"}
        assert list_choices("discovered_topic", exclude=second) == {names[1]}
        history = driver.get("/history").text
        assert "Decision 4" in history and harness.export_articles()[-1].title in history


def test_the_form_of_a_topic_watch_holds_only_a_given_name(harness, encoder):
    with DRIVERS["pages"](encoder, state=harness.stages.settings.state) as driver:
        for topic, name in zip(harness.ids, ["Flood desk", ""], strict=False):
            watch = add_watch(harness.stages.state.database, topic=topic, name=name)
            values = driver.find_all(r'<input name="name" value="([^"]*)"', "/watches", id=watch.id)
            assert values == [name]
