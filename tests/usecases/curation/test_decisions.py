"""The effects and the events of decisions, and their undo."""

import pytest

from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage.curation.history import list_decisions
from newsprism.storage.queries.topic_resolution import TopicNotFoundError
from newsprism.usecases.curation.errors import (
    DecisionNotFoundError,
    DependentDecisionError,
    TopicNameTakenError,
)
from tests.clustering.synthetic import create_command, filter_by_type
from tests.usecases.curation.harness import CurationHarness


@pytest.fixture
def harness(stages_per_database, news):
    return CurationHarness(stages_per_database, news)


@pytest.mark.parametrize(
    "apply_decision",
    [
        lambda harness: harness.apply_action("rename", harness.ids[0], name="Floods"),
        lambda harness: harness.apply_action("rename", "news", name="General news"),
        lambda harness: harness.apply_action("merge", harness.ids[0], into=harness.ids[1]),
        lambda harness: harness.apply_action("promote", harness.ids[0], name="Floods"),
        lambda harness: harness.apply_action("promote", harness.ids[0], name="news"),
        lambda harness: harness.apply_action("correct", "news", article="a1"),
        lambda harness: harness.apply_action("correct", "Dams", article="a13"),
        lambda harness: harness.apply_action("correct", harness.ids[1], article="a13"),
        lambda harness: harness.apply_action("correct", None, article="a13"),
    ],
)
def test_a_decision_changes_the_export_and_its_undo_restores_it(harness, apply_decision):
    before = harness.export_articles()
    apply_decision(harness)
    assert harness.export_articles() != before
    harness.apply_action("undo")
    assert harness.export_articles() == before and not harness.stages.curator.updater.decisions
    assert [(article.topics[0].id, article.status) for article in harness.cluster_articles(0)] == [
        (harness.ids[0], "new")
    ]


def test_a_merge_keeps_the_older_id_and_the_targets_name(harness):
    older, younger = harness.ids[:2]
    name = harness.stages.get_topic(younger).name
    harness.apply_action("merge", older, into=younger)
    merged = harness.stages.get_topic(younger)
    assert (merged.id, merged.name, merged.size) == (older, name, 8)
    assert [article.topics[0].id for article in harness.cluster_articles(1)] == [older]


def test_a_promoted_topics_articles_are_known_before_and_after(harness):
    harness.apply_action("promote", harness.ids[0], name="Floods")
    later = harness.cluster_articles(0)
    for article in [*harness.export_articles()[:4], *later]:
        assert (article.status, article.topics[0].id, article.novelty) == ("known", "Floods", 0.5)
    harness.apply_action("undo")
    assert {
        article.status for article in harness.export_articles() if article.topics[0].id != "news"
    } == {"new"}
    assert "Floods" not in harness.list_topics()


def test_a_promotion_survives_a_merge_during_the_training(harness):
    teach, apply_command = (
        harness.stages.curator.updater.teach,
        harness.stages.curator.apply_command,
    )

    def teach_after_merge(*arguments):
        apply_command(create_command("merge", harness.ids[1], into=harness.ids[0]))
        return teach(*arguments)

    harness.stages.curator.updater.teach = teach_after_merge
    harness.apply_action("promote", harness.ids[1], name="Floods")
    assert [article.topics[0].id for article in harness.export_articles()[:8]] == ["Floods"] * 8


def test_a_promotion_is_idempotent(harness):
    first, second = (
        harness.apply_action("promote", harness.ids[0], name="Floods") for _ in range(2)
    )
    assert first.number == second.number and len(filter_by_type(harness.events, "promoted")) == 1


def test_a_correction_can_name_a_discovered_topic_and_be_corrected_again(harness):
    name = harness.stages.get_topic(harness.ids[1]).name
    harness.apply_action("correct", name.upper(), article="a1")
    assert (
        harness.stages.count_topic_sizes()[harness.ids[1]]
        == harness.stages.get_topic(harness.ids[1]).size
        == 5
    )
    harness.apply_action("correct", None, article="a1")
    assert harness.export_articles()[0].topics[0].id not in [*harness.ids, "news"]
    harness.apply_action("undo")
    assert harness.export_articles()[0].topics[0].id == harness.ids[1]


def test_muting_and_retiring_can_be_undone_in_any_order(harness):
    muting = harness.apply_action("mute", harness.ids[0])
    harness.apply_action("rename", harness.ids[0], name="Floods")
    harness.apply_action("retire", "news")
    assert (
        harness.stages.get_topic(harness.ids[0]).muted and harness.stages.get_topic("news").retired
    )
    harness.apply_action("undo", decision=str(muting.number))
    harness.apply_action("undo")
    topic = harness.stages.get_topic(harness.ids[0])
    assert (topic.muted, topic.curated, topic.name) == (False, True, "Floods")
    assert not harness.stages.get_topic("news").retired


def test_a_command_from_kafka_applies_once(harness):
    mute = create_command("mute", harness.ids[0])
    assert [event.type for event in harness.stages.clusterer.process([mute])] == ["muted"]
    harness.stages.clusterer.acknowledge_published()
    undo = create_command("undo", decision=mute.id)
    assert [event.type for event in harness.stages.clusterer.process([undo, mute])] == ["restored"]
    assert not harness.stages.get_topic(harness.ids[0]).muted


def test_a_curated_topic_never_closes(open_stages, news):
    stages, subject = open_stages(live_topics=10), news.create_subject()
    stages.discover(news.create_articles(subject))
    (id,) = stages.count_topic_sizes()
    stages.curator.apply_command(create_command("rename", id, name="Floods"))
    stages.discover(news.create_unrelated(100) + news.create_articles(subject))
    assert stages.count_topic_sizes()[id] == 2


def test_an_invalid_command_raises_a_typed_error_and_changes_nothing(harness):
    harness.apply_action("rename", harness.ids[0], name="Floods")
    harness.apply_action("merge", harness.ids[1], into=harness.ids[0])
    before = harness.export_articles()
    for action, topic, fields, error, message in [
        ("rename", harness.ids[2], {"name": " \n"}, InvalidInput, "name needs"),
        (
            "rename",
            harness.ids[2],
            {"name": "FLOODS"},
            TopicNameTakenError,
            "another topic is called",
        ),
        ("merge", harness.ids[2], {"into": "news"}, Conflict, "is a known topic"),
        ("merge", harness.ids[0], {"into": harness.ids[1]}, Conflict, "into itself"),
        ("merge", harness.ids[0], {}, InvalidInput, "requires a value for into"),
        ("mute", "typo", {}, TopicNotFoundError, "typo"),
        ("retire", harness.ids[2], {}, Conflict, "not a known topic"),
        ("correct", "news", {"article": "a\x0099"}, NotFound, "no article has"),
        (
            "undo",
            None,
            {"decision": "1"},
            DependentDecisionError,
            "decision 2 depends on decision 1",
        ),
        ("undo", None, {"decision": "7"}, DecisionNotFoundError, "no decision has the number"),
    ]:
        with pytest.raises(error, match=message):
            harness.apply_action(action, topic, **fields)
    with harness.stages.state.database.read() as connection:
        assert [decision.action for decision in list_decisions(connection)] == ["merge", "rename"]
    assert harness.export_articles() == before
