"""Verdicts of relevance, tags, notes and the review queue."""

import zipfile

import pytest
from click.testing import CliRunner

from newsprism.app.cli import main
from newsprism.core.access import Actor, act_as
from newsprism.errors import InvalidInput, NotFound
from newsprism.storage.maintenance.backup import load_backup, write_backup
from newsprism.storage.schema.reviews import REVIEW_TABLES
from newsprism.usecases import reviews, watch_setup
from newsprism.usecases.changes import list_changes
from newsprism.usecases.projects import add_project
from newsprism.usecases.review_queue import list_queue
from newsprism.usecases.selection import Selection
from tests.linking.tagged import create_tagged
from tests.notifier.harness import COOLDOWN, forget_and_restart, get_titles
from tests.notifier.test_profiles import search_titles

CARDS = ["Visa raises card fees", "Visa buys a bank", "Visa reports a profit", "Visa names a chief"]
TRAVEL = [
    "Student visa rules change",
    "A work visa costs more",
    "Consulate stops visa talks",
    "No visa for tourists",
]


def find_articles(harness, *titles):
    by_title = {article.title: article for article in harness.stages.export_articles()}
    return [by_title[title] for title in titles]


def annotate(harness, *titles, **options):
    keys = [article.key for article in find_articles(harness, *titles)]
    return list(reviews.annotate_articles(harness.database, keys, **options).values())


def list_queue_titles(harness, **options):
    with harness.open_reader() as reader:
        return sorted(
            entry.view.headline for entry in list_queue(reader, Selection(), **options).items
        )


def test_verdict_excludes_an_article_and_its_copies_in_one_project(harness_per_database):
    harness, title = harness_per_database, "The Cadillac of smartphones goes on sale this week"
    harness.publish(title, title, body="The phone has a large screen and a long battery life. " * 5)
    harness.publish("Cadillac unveils a sedan")
    assert sum(bool(article.duplicate_of) for article in harness.stages.export_articles()) == 1
    add_project(harness.database, "Acme")
    for project in ("acme", "default"):
        with act_as(Actor(project=project)):
            harness.add_watch("Cadillac")
    annotate(harness, title, watch="Cadillac", relevance="irrelevant")
    assert search_titles(harness, "watch:Cadillac") == ["Cadillac unveils a sedan"]
    assert search_titles(harness, "irrelevant:Cadillac") == [title, title]
    assert list_queue_titles(harness) == ["Cadillac unveils a sedan"]
    assert list_queue_titles(harness, status="irrelevant") == [title]
    with act_as(Actor(project="acme")):
        assert len(search_titles(harness, "watch:Cadillac")) == 3
    annotate(harness, title, watch="Cadillac", relevance="unset")
    assert len(search_titles(harness, "watch:Cadillac")) == 3


def test_answers_teach_the_watch_for_stored_and_later_articles(harness):
    harness.run_notifier()
    harness.publish(*CARDS, about="cards")
    harness.publish(*TRAVEL, about="travel")
    watch = harness.add_watch("Visa")
    with harness.open_reader() as reader:
        assert watch_setup.is_ambiguous(reader, watch)
        questions = watch_setup.list_questions(reader, "Visa")
    answers = [
        [view.article.key for view in questions if view.headline in titles]
        for titles in (CARDS, TRAVEL)
    ]
    assert all(answers)
    reviews.answer_questions(harness.database, "Visa", *answers)
    assert search_titles(harness, "watch:Visa") == sorted(CARDS)
    harness.publish("Visa faces a lawsuit", about="cards")
    harness.publish("Embassy delays each visa", about="travel")
    alerts = [post for post in harness.run_notifier() if post["watch"]]
    assert get_titles(alerts) == [["Visa faces a lawsuit"]]
    annotate(harness, TRAVEL[0], watch="Visa", relevance="relevant")
    assert TRAVEL[0] in search_titles(harness, "watch:Visa")


def test_answers_on_the_command_line_reach_digests_feeds_and_exports(harness, invoke):
    harness.publish(*CARDS, *TRAVEL)
    assert "watches teach" in invoke("watches", "add", "Visa").stderr
    with harness.open_reader() as reader:
        accepted, rejected = (
            view.headline for view in watch_setup.list_questions(reader, "Visa", 2)
        )
    result = CliRunner().invoke(main, ["watches", "teach", "Visa", "--questions=2"], input="y\nn\n")
    assert "keeps 7 stored matches, and excludes 1" in result.stderr
    assert invoke("watches", "aliases", "Visa", "--json").stdout.strip() == "[]"
    for command in ("digest --watch Visa", "watches feed Visa", "export --query watch:Visa"):
        output = invoke(*command.split()).stdout
        assert accepted in output and rejected not in output, command


@pytest.mark.parametrize("subject", [{"query": "Shell"}, {"topic": "news"}])
def test_verdict_removes_a_queued_alert(harness, subject):
    harness.publish("The first article creates the topic")
    harness.run_notifier()
    watch = harness.add_watch(**subject)
    harness.publish("Shell drills")
    assert harness.run_notifier()
    harness.publish("Shell found on a beach", "Shell cuts jobs")
    assert not harness.run_notifier()
    annotate(harness, "Shell found on a beach", watch=watch.id, relevance="irrelevant")
    assert get_titles(harness.run_notifier(COOLDOWN)) == [["Shell cuts jobs"]]


def test_annotations_have_authors_and_survive_a_restore_but_not_forget(
    harness_per_database, tmp_path
):
    harness, path = harness_per_database, tmp_path / "backup.zip"
    harness.publish(*CARDS)
    harness.add_watch("Visa")
    options = {"reviewed": True, "note": "Call Zanzibar", "watch": "Visa", "relevance": "relevant"}
    with act_as(Actor(name="ana")):
        first, _ = annotate(harness, *CARDS[:2], add_tags=["#Q4 Launch, 风险"], **options)
    assert first.tags == ["q4 launch", "风险"]
    assert [first.reviewed_by, first.notes[0].author, first.verdicts[0].author] == ["ana"] * 3
    annotate(harness, CARDS[0], remove_tags=["风险"])
    write_backup(harness.state, path)
    annotate(harness, *CARDS, reviewed=False, remove_tags=["q4 launch"])
    harness.settings.state.mkdir(exist_ok=True)
    load_backup(harness.state, path, True, None)
    assert search_titles(harness, 'tag:"Q4 launch" AND NOT tag:风险') == CARDS[:1]
    assert list_queue_titles(harness) == search_titles(harness, "reviewed:no") == sorted(CARDS[2:])
    with harness.open_reader() as reader:
        assert [(tag.value, tag.articles) for tag in reviews.list_tags(reader)] == [
            ("q4 launch", 2),
            ("风险", 1),
        ]
        assert "added a note to 2 articles" in [
            change.description for change in list_changes(reader).items
        ]
    forget_and_restart(harness, *(article.id for article in find_articles(harness, *CARDS[:2])))
    write_backup(harness.state, path)
    with zipfile.ZipFile(path) as backup:
        assert not any(backup.read(f"tables/{table.name}.jsonl") for table in REVIEW_TABLES)
        assert not any(b"Zanzibar" in backup.read(name) for name in backup.namelist())


def test_invalid_annotation_changes_nothing(harness):
    harness.publish(CARDS[0])
    (key,) = [article.key for article in find_articles(harness, CARDS[0])]
    for keys, options, error, message in [
        ([key, "missing"], {"reviewed": True}, NotFound, "no article has"),
        ([key], {"reviewed": True, "add_tags": ["x" * 51]}, InvalidInput, "at most 50"),
        ([key], {"reviewed": True, "relevance": "irrelevant"}, InvalidInput, "together"),
        ([key], {"note": " "}, InvalidInput, "is required"),
        ([], {"reviewed": True}, InvalidInput, "at least one article"),
    ]:
        with pytest.raises(error, match=message):
            reviews.annotate_articles(harness.database, keys, **options)
    assert search_titles(harness, "reviewed:yes") == []


def test_aliases_are_suggested_from_names_that_occur_with_the_watch(harness):
    titles = [
        "[GM] recalls [Chevrolet] cars",
        "[GM] and [Ford] praise [Chevrolet]",
        "[Chevrolet] wins",
        "[Ford] wins",
    ]
    harness.stages.track([create_tagged(harness.news, title) for title in titles])
    harness.add_watch("GM")
    with harness.open_reader() as reader:
        suggestions = watch_setup.suggest_aliases(reader, "GM")
    assert [(item.text, item.added_articles) for item in suggestions] == [("Chevrolet", 1)]
