"""Decisions on stories: their counts, their events, their undo, and the tracker beside them."""

import pytest
from sqlalchemy import select

from newsprism.core.events import Labeled
from newsprism.errors import BadRecord
from newsprism.storage.maintenance.deletion import delete_articles
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.stories import get_story
from newsprism.storage.schema import decisions, events, stories
from newsprism.usecases.curation.stories import (
    merge_stories,
    move_article,
    rename_story,
    split_story,
)
from tests.clustering.synthetic import filter_by_class, rebuild_from_events
from tests.samples import NOW

WIRE_HEADLINE = "Dam bursts above the “old town” after a week of rain"


class StoryHarness:
    """Two stories. The first has a1 to a3, the original a4 and its copy a5, the second a6 to a8."""

    def __init__(self, stages, news):
        self.stages, self.news, self.events = stages, news, []
        self.subjects = [news.create_subject()]
        self.subjects.append(news.create_subject(self.subjects[0], 0.45))
        for source in ("Alpha", "Beta", "Gamma"):
            self.first = self.receive(0, source=source).story.id
        for source in ("Wire", "Reprint"):
            self.receive(0, source=source, title=WIRE_HEADLINE)
        for source in ("Alpha", "Delta", "Epsilon"):
            self.second = self.receive(1, source=source).story.id

    def receive(self, subject, **fields):
        outputs = self.stages.track(self.news.create_articles(self.subjects[subject], **fields))
        self.events += outputs
        return filter_by_class(Labeled, outputs)[0]

    def apply(self, function, *arguments):
        return function(self.stages.curator, *arguments)

    def undo(self, decision=None):
        self.stages.curator.apply_action("undo", decision=decision and str(decision.number))

    def export_articles(self):
        """Return the export by id, after checking it against the events and the stories' counts."""
        self.events += self.stages.track([])
        articles = self.stages.export_articles()
        assert rebuild_from_events(self.events) == articles
        with open_reader(self.stages.state) as reader:
            for label in (article.story for article in articles):
                view, record = get_story(reader, label.id), self.stages.get_story(label.id)
                assert (len(view.sources), view.articles) == (label.sources, record.size)
        return {article.id: article for article in articles}

    def group_articles(self):
        """Return the source count and the article ids of each story."""
        groups = {}
        for id, article in self.export_articles().items():
            groups.setdefault(article.story.id, (article.story.sources, []))[1].append(id)
        return {id: (count, " ".join(ids)) for id, (count, ids) in groups.items()}


@pytest.fixture
def harness(stages, news):
    return StoryHarness(stages, news)


def test_each_decision_recounts_its_stories_and_is_undone(stages_per_database, news):
    harness = StoryHarness(stages_per_database, news)
    first, second, exports = harness.first, harness.second, [harness.export_articles()]
    harness.apply(move_article, "a5", second)
    assert harness.group_articles() == {first: (3, "a1 a2 a3"), second: (4, "a4 a5 a6 a7 a8")}
    exports.append(harness.export_articles())
    third = harness.apply(split_story, second, ["a4", "a8"], "The dam").subject
    assert harness.group_articles()[third] == (2, "a4 a5 a8")
    exports.append(harness.export_articles())
    harness.apply(rename_story, second, " Rail\nstrike ")
    exports.append(harness.export_articles())
    assert harness.apply(merge_stories, first, second).subject == first
    assert harness.group_articles()[first] == (4, "a1 a2 a3 a6 a7")  # Alpha counts once.
    names = {article.story.name for article in harness.export_articles().values()}
    assert names == {"The dam", "Rail strike"}
    for expected in reversed(exports):
        harness.undo()
        assert harness.export_articles() == expected
    assert not any(harness.stages.get_story(id).curated for id in (first, second))


def test_an_outlet_with_and_without_a_site_counts_once_after_a_move(harness):
    harness.receive(0, source="Reuters", url="https://www.reuters.com/a")
    moved = harness.receive(0, source="Reuters")
    harness.receive(1, source="Reuters")
    harness.apply(move_article, moved.key, harness.second)
    assert [count for count, _ in harness.group_articles().values()] == [5, 4]


def test_moving_the_only_article_leaves_a_redirect_until_it_is_undone(harness):
    harness.subjects.append(harness.news.create_subject())
    article = harness.receive(2)
    expected = harness.export_articles()
    harness.apply(move_article, article.id, harness.first)
    assert harness.stages.get_story(article.story.id).id == harness.first
    harness.undo()
    assert harness.export_articles() == expected


def test_a_story_is_renamed_when_the_article_that_names_it_leaves(harness):
    original = harness.export_articles()
    name = original["a6"].story.name
    (id,) = (id for id, article in original.items() if article.title == name)
    harness.apply(move_article, id, harness.first)
    assert harness.stages.get_story(harness.second).name != name
    harness.undo()
    assert harness.export_articles() == original


def test_the_tracker_neither_merges_nor_renames_against_a_split(harness):
    third = harness.apply(split_story, harness.first, ["a1", "a2"], "The dam").subject
    for index in range(14):
        harness.receive(0, source=f"Paper {index}")
    articles = harness.export_articles()
    assert [articles[id].story.id for id in ("a1", "a2", "a3")] == [third, third, harness.first]
    assert articles["a1"].story.name == "The dam"


def test_the_tracker_neither_splits_nor_renames_against_a_merge(harness):
    harness.apply(rename_story, harness.second, "Rail strike")
    harness.apply(merge_stories, harness.first, harness.second)
    for index in range(9):
        harness.receive(index % 2, source=f"Paper {index}")
    labels = {article.story for article in harness.export_articles().values()}
    assert {(label.id, label.name) for label in labels} == {(harness.first, "Rail strike")}


@pytest.mark.parametrize("title", ["Dam bursts above the town", WIRE_HEADLINE])
def test_an_edit_stays_where_its_article_was_moved(harness, title):
    page = {"id": "x", "url": "https://post.example/x"}
    harness.receive(0, title="Dam bursts above the village", **page)
    harness.apply(move_article, "x", harness.second)
    edit = harness.receive(0, title=title, received_at=NOW + 60, **page)
    assert (edit.title, edit.story.id) == (title, harness.second)
    assert harness.group_articles()[harness.second] == (4, "a6 a7 a8 x")


def test_an_undo_returns_later_copies_and_leaves_other_arrivals(harness):
    harness.apply(move_article, "a4", harness.second)
    assert harness.receive(0, source="Late", title=WIRE_HEADLINE).story.id == harness.second
    harness.receive(1, source="Zeta")
    harness.undo()
    expected = {harness.first: (4, "a1 a2 a3 a4 a5 a9"), harness.second: (4, "a6 a7 a8 a10")}
    assert harness.group_articles() == expected


def test_a_decision_during_a_batch_is_not_overwritten(stages_per_database, news, monkeypatch):
    harness = StoryHarness(stages_per_database, news)
    handle = harness.stages.tracker.handle

    def handle_then_merge(batch):
        outputs = handle(batch)
        monkeypatch.undo()
        harness.apply(merge_stories, harness.second, harness.first)
        return outputs

    monkeypatch.setattr(harness.stages.tracker, "handle", handle_then_merge)
    assert harness.receive(1, source="Zeta").story.id == harness.first
    assert harness.group_articles() == {harness.first: (7, "a1 a2 a3 a4 a5 a6 a7 a8 a9")}


def test_only_a_dependent_decision_blocks_an_undo(harness):
    independent = harness.apply(rename_story, harness.first, "The dam")
    move = harness.apply(move_article, "a2", harness.second)
    harness.apply(split_story, harness.second, ["a2"])
    with pytest.raises(BadRecord, match="decision 3 depends on decision 2"):
        harness.undo(move)
    harness.undo(independent)
    story = harness.stages.get_story(harness.first)
    assert story.curated and not story.renamed


def test_invalid_decisions_change_nothing(harness):
    expected, first = harness.export_articles(), harness.first
    for function, arguments, message in [
        (rename_story, (first, " "), "a story's name needs"),
        (rename_story, ("typo\0", "Dam"), "no story has the id typo"),
        (merge_stories, (first, first), "into itself"),
        (move_article, ("a1", first), "already in the story"),
        (move_article, ("a99", first), "no article has"),
        (split_story, (first, []), "a split needs 1 to"),
        (split_story, (first, ["a1", "a6"]), "a6 is not in the story"),
        (split_story, (first, ["a1", "a2", "a3", "a5"]), "the whole story"),
    ]:
        with pytest.raises(BadRecord, match=message):
            harness.apply(function, *arguments)
    assert harness.export_articles() == expected


def test_deleting_a_moved_article_leaves_no_headline_and_keeps_a_manual_name(harness):
    harness.subjects.append(harness.news.create_subject())
    harness.receive(2, title="Zzz")
    article = harness.receive(2, title="Minister “lied” about the secret dossier")
    harness.apply(rename_story, article.story.id, article.title)
    harness.apply(rename_story, article.story.id, "The dossier")
    harness.apply(move_article, article.id, harness.first)
    delete_articles(harness.stages.state, [article.key])
    with harness.stages.state.database.read() as connection:
        rows = [connection.execute(select(table)).all() for table in (decisions, events, stories)]
    assert "secret dossier" not in repr(rows)
    assert harness.stages.get_story(article.story.id).name == "The dossier"
    harness.undo()
    harness.undo()
    assert harness.stages.get_story(article.story.id).name == "Zzz"
