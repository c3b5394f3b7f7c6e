"""Merging, splitting and renaming entities, tone overrides, undo, and tagging stored articles."""

import pytest
from msgspec.structs import replace

from newsprism.core.events import Tone
from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage.maintenance.deletion import delete_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.tones import ToneCounts
from newsprism.usecases import tagging
from newsprism.usecases.curation import entities as decisions
from newsprism.usecases.entities import count_tones, show_entity
from newsprism.usecases.search import search_articles
from newsprism.usecases.selection import Selection
from tests.clustering.synthetic import rebuild_from_events
from tests.linking.tagged import create_tagged, parse_markup
from tests.linking.test_storage import list_stored_text

TEXTS = ["[Facebook-] is fined", "[Meta+] thrives and [Facebook] grows", "[#Paris] hosts [Meta]"]


class Newsroom:
    """Stages that have stored `TEXTS`, and all the events that they have published."""

    def __init__(self, stages, news):
        self.stages, self.curator = stages, stages.curator
        self.items = [
            create_tagged(news, text, url=f"https://a.example/{len(text)}") for text in TEXTS
        ]
        self.events = stages.track(self.items)

    def list_names(self, *new_items):
        """Return each article's entity names, and assert that the events rebuild the export."""
        self.events += self.stages.track(new_items)
        exported = self.stages.export_articles()
        assert rebuild_from_events(self.events) == exported
        return [[label.name for label in article.entities] for article in exported]

    def count_tones(self, query):
        with open_reader(self.stages.state) as reader:
            return count_tones(reader, Selection().add_query(query))


@pytest.fixture
def newsroom(stages, news):
    return Newsroom(stages, news)


def test_merge_rename_and_split_are_published_and_can_be_undone(stages_per_database, news):
    newsroom = Newsroom(stages_per_database, news)
    curator, original = newsroom.curator, newsroom.stages.export_articles()

    merge = decisions.merge_entities(curator, "Meta", "facebook")
    decisions.rename_entity(curator, "Meta", "Meta Platforms")
    assert newsroom.list_names() == [["Meta Platforms"]] * 2 + [["Paris", "Meta Platforms"]]
    assert newsroom.count_tones('entity:"Meta Platforms"') == ToneCounts(1, 1, 1)
    assert newsroom.count_tones("Meta") == ToneCounts(1, 1, 1)
    with pytest.raises(Conflict, match="undo"):
        decisions.undo_entity_decision(curator, str(merge.number))

    decisions.split_entity(curator, merge.subject, ["Facebook"])
    assert newsroom.list_names()[:2] == [["Facebook"], ["Meta Platforms", "Facebook"]]
    assert newsroom.count_tones("entity:Facebook") == ToneCounts(1, 1, 0)

    decisions.undo_entity_decision(curator)
    assert newsroom.list_names()[1] == ["Meta Platforms"]
    decisions.undo_entity_decision(curator)
    newsroom.list_names(create_tagged(news, "[Meta] again"))
    decisions.undo_entity_decision(curator)
    assert newsroom.list_names()[3] == ["Meta"]
    assert newsroom.stages.export_articles()[:3] == original


def test_invalid_decisions_change_nothing(newsroom):
    curator, key = newsroom.curator, newsroom.items[2].article.key
    for error, decide, arguments in [
        (Conflict, decisions.merge_entities, ["Meta", "META"]),
        (Conflict, decisions.merge_entities, ["Meta", "Paris"]),
        (NotFound, decisions.merge_entities, ["Meta", "Nobody\x00"]),
        (InvalidInput, decisions.rename_entity, ["Meta", " … "]),
        (InvalidInput, decisions.split_entity, ["Meta", ["Meta"]]),
        (NotFound, decisions.split_entity, ["Meta", ["Paris"]]),
        (NotFound, decisions.override_tone, [key, "Paris", "negative"]),
        (NotFound, decisions.override_tone, [key, "Facebook", "negative"]),
        (InvalidInput, decisions.override_tone, [key, "Meta", "bad"]),
        (NotFound, decisions.undo_entity_decision, []),
    ]:
        with pytest.raises(error):
            decide(curator, *arguments)
    assert newsroom.stages.track([]) == []


def test_counts_follow_a_tone_override_which_survives_an_edit(newsroom, news):
    article = newsroom.items[0].article
    decisions.override_tone(newsroom.curator, article.id, "Facebook", "neutral")
    assert newsroom.count_tones("Facebook") == ToneCounts(0, 2, 0)

    edit = create_tagged(news, "[Facebook-] is fined again", id=article.id, url=article.url)
    newsroom.list_names(edit)
    with open_reader(newsroom.stages.state) as reader:
        rated = show_entity(reader, "Facebook", Selection()).articles.items
    (verdict,) = (item.verdict for item in rated if item.key == article.key)
    assert (verdict.tone, verdict.overridden) == (Tone("neutral", 1), True)
    assert verdict.sentence == "Facebook is fined again"

    decisions.undo_entity_decision(newsroom.curator)
    assert newsroom.count_tones("Facebook tone:negative") == ToneCounts(1, 0, 0)
    assert len(newsroom.list_names()) == 3


def test_a_name_search_matches_and_offers_linked_spellings(newsroom, news):
    newsroom.stages.track([create_tagged(news, text) for text in ("[臉書]遭罰", "未標記的臉書")])
    decisions.merge_entities(newsroom.curator, "臉書", "Facebook")
    with open_reader(newsroom.stages.state) as reader:
        results = [
            search_articles(reader, Selection().add_query(query))
            for query in ("Facebook", "Facebook except:臉書", "exact:Facebook", "臉書")
        ]
    assert [result.page.total for result in results] == [4, 2, 2, 4]
    assert results[0].explanations[0].spellings == {"Facebook": ["臉書"]}


def test_a_forgotten_display_name_leaves_no_trace(newsroom, news):
    item = create_tagged(news, "[Zuckbook] and [Zuckbook] again")
    other = create_tagged(news, "[臉書]遭罰", language="zh")
    newsroom.stages.track([item])
    newsroom.stages.track([create_tagged(news, "[臉書]", language="zh")])
    decisions.merge_entities(newsroom.curator, "臉書", "Zuckbook")
    assert newsroom.stages.track([other])[0].entities[0].name == "Zuckbook"
    delete_articles(newsroom.stages.state, [item.article.key])

    assert newsroom.stages.export_articles()[-1].entities[0].name == "臉書"
    assert "Zuckbook" not in list_stored_text(newsroom.stages)


def tag_known_texts(*marked):
    """Return a tagger that knows only the texts in `marked`, and records its input."""
    known = dict(map(parse_markup, marked))

    def tag(texts):
        tag.texts += texts
        return [known.get(text, ()) for text in texts]

    tag.texts = []
    return tag


def test_the_backfill_resumes_and_publishes_its_labels(stages_per_database, news, monkeypatch):
    monkeypatch.setattr(tagging, "BATCH_SIZE", 2)
    newsroom = Newsroom(stages_per_database, news)
    texts = ["[Visa-] is fined", "No names", "[輝達]（[Nvidia]）"]
    newsroom.list_names(*(create_tagged(news, parse_markup(text)[0]) for text in texts))
    state, tag = newsroom.stages.state, tag_known_texts(*texts)

    assert next(tagging.tag_stored_articles(state, tag)) == (2, 1)
    assert tagging.count_articles_to_tag(state) == 1
    assert list(tagging.tag_stored_articles(state, tag)) == [(1, 1)]
    assert len(tag.texts) == 3
    assert newsroom.list_names()[3:] == [["Visa"], [], ["Nvidia"]]
    assert tagging.count_articles_to_tag(state, restart=True) == 1


def test_a_watched_name_outside_the_passage_is_tagged_from_its_sentence(newsroom, news):
    sentence = "Regulators told [Reuters] that [Meta-] lied."
    body = f"Markets were calm. {parse_markup(sentence)[0]} Visa rules changed."
    item = create_tagged(news, f"Markets today\n{body}")
    newsroom.list_names(replace(item, embedding=replace(item.embedding, passage="Markets today")))
    filters = [Filter(queries=(query,)) for query in ("Meta tone:negative", "entity:Visa", "calm")]
    tag = tag_known_texts(sentence)
    for _ in range(2):
        tagging.tag_watched_names(newsroom.stages.state, tag, filters, 0, 4)

    assert tag.texts == [parse_markup(sentence)[0], *["Visa rules changed."] * 2]
    assert newsroom.list_names()[3] == ["Meta"]
    with open_reader(newsroom.stages.state) as reader:
        (rated,) = show_entity(reader, "Meta", Selection(filters[0])).articles.items
    assert rated.verdict.sentence == parse_markup(sentence)[0]
