"""An undo leaves nothing of its decision, also in the articles that have arrived since."""

from contextlib import suppress
from copy import deepcopy

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from newsprism.errors import BadRecord, NotFound
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.topics import get_topic
from newsprism.usecases.curation import stories
from newsprism.usecases.curation.beats import get_definition
from newsprism.usecases.maintenance import create_backup, restore_backup
from tests.usecases.curation.harness import CurationHarness

# Each decision makes the model give a known topic to the articles of subject 0.
DECISIONS = {
    "promote to a new topic": lambda harness: harness.apply_action(
        "promote", harness.ids[0], name="Floods"
    ),
    "promote into a known topic": lambda harness: harness.apply_action(
        "promote", harness.ids[0], name="news"
    ),
    "correct to a new topic": lambda harness: harness.apply_action(
        "correct", "Floods", article="a1"
    ),
    "correct to a known topic": lambda harness: harness.apply_action(
        "correct", "news", article="a1"
    ),
    "define": lambda harness: harness.define_topic("Floods", "a1"),
}


@pytest.fixture
def harness(stages, news):
    return CurationHarness(stages, news)


def find_topic(harness, name):
    with open_reader(harness.stages.state) as reader:
        return get_topic(reader, name)


@pytest.mark.parametrize("apply_decision", DECISIONS.values(), ids=DECISIONS)
def test_later_arrivals_return_to_the_discovered_topic(stages_per_database, news, apply_decision):
    harness = CurationHarness(stages_per_database, news)
    original_topics = harness.list_topics()
    apply_decision(harness)
    assert harness.receive_article(0).status == "known"
    harness.events += harness.stages.track(news.create_unrelated(1))
    harness.apply_action("undo")
    arrival, unrelated = harness.export_articles()[-2:]
    assert (arrival.status, arrival.topics[0].id) == ("new", harness.ids[0])
    assert unrelated.topics[0].id == "news"
    assert harness.stages.get_topic(harness.ids[0]).size == 5
    assert harness.list_topics() == original_topics


def test_a_later_arrival_gets_the_known_topic_of_the_remaining_decisions(harness):
    harness.apply_action("correct", "Dams", article="a1")
    harness.apply_action("promote", harness.ids[0], name="Floods")
    assert harness.receive_article(0).topics[0].id == "Floods"
    harness.apply_action("undo")
    assert harness.export_articles()[-1].topics[0].id == "Dams"


def test_later_arrivals_get_a_new_topic_if_the_decision_took_from_none(harness):
    harness.subjects.append(harness.news.create_subject())
    harness.events += harness.stages.track(harness.news.create_articles(harness.subjects[3]))
    harness.define_topic("Floods", "a15")
    keys = {harness.receive_article(3).key for _ in range(2)}
    harness.apply_action("undo")
    (id,) = {article.topics[0].id for article in harness.export_articles() if article.key in keys}
    assert (harness.stages.get_topic(id).status, harness.stages.get_topic(id).size) == ("live", 2)


def test_a_later_correction_survives_the_undo_of_a_promotion(harness):
    promotion = harness.apply_action("promote", harness.ids[0], name="news")
    arrival = harness.receive_article(0)
    harness.define_topic("Floods", arrival.id)
    harness.apply_action("correct", "Dams", article=arrival.id)
    harness.apply_action("undo", decision=str(promotion.number))
    assert harness.export_articles()[-1].topics[0].id == "Dams"


def test_a_topic_is_not_deleted_while_a_later_undo_would_restore_it(harness):
    promotion = harness.apply_action("promote", harness.ids[0], name="Floods")
    harness.apply_action("correct", "news", article=harness.receive_article(0).id)
    with pytest.raises(BadRecord, match="decision 2 depends on decision 1"):
        harness.apply_action("undo", decision=str(promotion.number))


def test_an_undone_promotion_frees_its_name(harness):
    harness.apply_action("promote", harness.ids[0], name="Floods")
    harness.apply_action("undo")
    with pytest.raises(NotFound):
        find_topic(harness, "Floods")
    harness.apply_action("rename", harness.ids[1], name="Floods")
    harness.apply_action("mute", "Floods")
    topic = find_topic(harness, "Floods")
    assert (topic.id, topic.muted) == (harness.ids[1], True)


def test_an_article_in_flight_does_not_reactivate_a_deleted_topic(harness):
    harness.apply_action("promote", harness.ids[0], name="Floods")
    item = harness.classify_article(0)
    harness.apply_action("undo")
    harness.stages.store([replace(item, article=replace(item.article, received_at=1.0))])
    assert harness.stages.get_topic("Floods").retired
    harness.apply_action("promote", harness.ids[0], name="Floods")
    assert not harness.stages.get_topic("Floods").retired


@pytest.mark.parametrize("topic", ["news", None])
def test_a_correction_survives_a_definition_and_its_undo(harness, topic):
    harness.apply_action("correct", topic, article="a1")
    expected = harness.export_articles()
    harness.define_topic("Floods", "a1")
    assert harness.list_corrected() == ["a1"]
    harness.apply_action("undo")
    assert (harness.export_articles(), harness.list_corrected()) == (expected, ["a1"])
    harness.define_topic("Dams", "a2")
    assert harness.export_articles()[0] == expected[0]


def test_a_redefinition_relabels_stored_articles_and_is_undone(stages_per_database, news):
    harness = CurationHarness(stages_per_database, news)
    original = harness.export_articles()
    definition = harness.define_topic("Floods", "a1")
    harness.receive_article(0)
    defined = harness.export_articles()
    harness.define_topic("Storms", "a5", topic="Floods")
    redefined = harness.export_articles()
    assert list_labels(redefined[:4]) == list_labels(original[:4])
    assert redefined[-1].topics[0].id == harness.ids[0]
    assert {(item.topics[0].id, item.topics[0].name) for item in redefined[4:8]} == {
        ("Floods", "Storms")
    }
    assert get_definition(harness.stages.curator, "storms").accepted == (redefined[4].key,)
    with pytest.raises(BadRecord, match="decision 2 depends on decision 1"):
        harness.apply_action("undo", decision=str(definition.number))
    harness.apply_action("undo")
    assert harness.export_articles() == defined
    assert get_definition(harness.stages.curator, "Floods").accepted == (defined[0].key,)


ACTIONS = ["rename", "merge", "mute", "promote", "retire", "correct", "define", "undo", "arrive"]
STORY_ACTIONS = ["rename_story", "merge_stories", "split_story", "move_article"]
ACTIONS += ["redefine", *STORY_ACTIONS]


def apply_step(harness, action, first_index, second_index):
    topics, names = [*harness.ids, "news", "Dams", None], ["Dams", "news", "Floods"]
    name, article = names[second_index % 3], f"a{second_index * 2 + 3}"
    if action == "arrive":
        harness.receive_article(first_index % 3)
    elif action == "define":
        harness.define_topic(names[first_index % 3], article)
    elif action == "redefine":
        with suppress(BadRecord):
            harness.define_topic("Floods", "a1")
        harness.define_topic(["Floods", "Storms"][first_index % 2], article, topic="Floods")
    elif action in STORY_ACTIONS:
        articles = harness.stages.export_articles()
        moved, other = articles[first_index * 2], articles[second_index * 2 + 1]
        arguments = {
            "rename_story": (moved.story.id, name),
            "merge_stories": (moved.story.id, other.story.id),
            "split_story": (moved.story.id, [moved.key]),
            "move_article": (moved.key, other.story.id),
        }
        getattr(stories, action)(harness.stages.curator, *arguments[action])
    elif action == "undo":
        harness.apply_action("undo", decision=str(first_index) if first_index else None)
    else:
        harness.apply_action(
            action, topics[first_index], name=name, into=topics[second_index], article=article
        )


@pytest.mark.parametrize(
    ("actions", "example_count"),
    [(ACTIONS, 25), ([*STORY_ACTIONS, "undo"], 12)],
    ids=["all", "stories"],
)
def test_undoing_any_sequence_of_decisions_restores_the_export(
    harness, tmp_path, actions, example_count
):
    step_strategy = st.tuples(st.sampled_from(actions), st.integers(0, 5), st.integers(0, 5))
    stages, news, events = harness.stages, harness.news, harness.events
    original, original_topics = harness.export_articles(), harness.list_topics()
    create_backup(stages.state, backup := tmp_path / "backup.zip")

    @settings(max_examples=example_count, phases=[Phase.generate])  # Shrinking would take minutes.
    @given(st.lists(step_strategy, min_size=4, max_size=12))
    def check_steps(steps):
        # Unlike a new state, a restored one keeps SQLAlchemy's cache of compiled statements.
        restore_backup(stages.state, backup, True, None)
        stages.restart()
        stages.curator.updater.decisions.clear()
        harness.news, harness.events = deepcopy(news), list(events)
        for step in steps:
            with suppress(BadRecord):
                apply_step(harness, *step)
            harness.export_articles()
        with pytest.raises(BadRecord, match="no decision to undo"):
            while True:
                harness.apply_action("undo")

        exported = harness.export_articles()
        assert not stages.curator.updater.decisions and not harness.list_corrected()
        assert {article.status for article in exported[len(original) :]} <= {"new"}
        sizes = stages.count_topic_sizes()
        assert all(stages.get_topic(id).size == sizes[id] for id in sizes.keys() - {"news"})
        if len(exported) == len(original):
            assert (exported, harness.list_topics()) == (original, original_topics)
        else:  # Arrivals have changed stories and automatic names.
            assert list_labels(exported[: len(original)]) == list_labels(original)

    check_steps()


def list_labels(articles):
    return [
        (article.status, article.novelty, [(label.id, label.score) for label in article.topics])
        for article in articles
    ]
