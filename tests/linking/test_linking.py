"""Links between spellings, learnt from articles and stories. The texts are model-written."""

import random

import pytest

from newsprism.core.events import Labeled
from newsprism.linking.linker import Linker
from newsprism.linking.registry import Registry
from newsprism.linking.similarity import compute_similarity
from newsprism.linking.window import Window, WindowArticle, WindowMention
from newsprism.usecases.curation.entities import split_entity
from tests.clustering.synthetic import filter_by_class, rebuild_from_events
from tests.linking.tagged import create_story, parse_markup

CHIP_STORIES = [
    {"en": "[Nvidia] sues [Intel]", "zh": "[輝達]控告[英特爾]", "ko": "[엔비디아] 소송"},
    {"en": "[Nvidia] chief [@Jensen Huang] speaks", "zh": "[輝達][@黃仁勳]演講"},
    {"en": "[Nvidia] in [#Japan]", "zh": "[輝達]在[#日本]", "ko": "[엔비디아] [#일본] 진출"},
    {"en": "[@Jensen Huang] of [Nvidia]: [@Huang] resigns", "zh": "[輝達][@黃仁勳]辭職"},
    {"en": "[@Jensen Huang] is honoured", "zh": "[@黃仁勳]獲獎", "ko": "[@젠슨 황] 수상"},
    {"en": "[Nvidia] rises", "zh": "[輝達]大漲"},
    {"en": "[@Jensen Huang] writes", "zh": "[@黃仁勳]出書", "ko": "[@젠슨 황] 출간"},
    {"en": "[Nvidia] hires", "zh": "[輝達]徵才"},
    {"en": "[@Jensen Huang] travels", "zh": "[@黃仁勳]出訪"},
]


class MemoryLinker:
    def __init__(self, name_language="en"):
        self.linker = Linker(Registry(lambda ids: [], 0, name_language), Window())
        self.linked = []

    def link_story(self, *articles):
        """Link one story's `articles`, each a marked text or a pair of a language and one."""
        story = str(len(self.linked))
        for article in articles:
            language, marked = ("en", article) if isinstance(article, str) else article
            key = str(len(self.linked))
            self.linked.append(
                self.linker.link_article(key, story, language, *parse_markup(marked))
            )
        return self

    def get_names(self, index=-1):
        """Return the current entity name of each mention in the article at `index`."""
        return [self.linker.registry.get_owner(item.referent).name for item in self.linked[index]]

    def map_names(self):
        get_owner = self.linker.registry.get_owner
        return {item.text: get_owner(item.referent).name for items in self.linked for item in items}


def test_names_are_linked_across_scripts_by_their_stories():
    memory = MemoryLinker()
    for story in CHIP_STORIES:
        memory.link_story(*story.items())
    names = memory.map_names()

    assert {names[text] for text in ("Nvidia", "輝達", "엔비디아")} == {"Nvidia"}
    assert {names[text] for text in ("Huang", "黃仁勳", "젠슨 황")} == {"Jensen Huang"}
    assert (names["Intel"], names["日本"], names["일본"]) == ("Intel", "Japan", "Japan")


def test_names_that_always_occur_together_are_not_guessed():
    memory = MemoryLinker()
    for _ in range(8):
        memory.link_story("[Airbus] and [Boeing]", ("zh", "[甲公司]與[乙公司]"))
        memory.link_story("[#Iran] and [#Slovakia]", ("de", "[#Irak] und [#Slowenien]"))
    assert len(set(memory.map_names().values())) == 8


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[@Ann Lee] wins; [@Lee] is happy", ["Ann Lee"] * 2),
        ("[@Ann Lee] and [@Bo Lee]: [@Lee] wins", ["Ann Lee", "Bo Lee", "Lee"]),
        ("[@Xi Jinping] speaks, and [@Xi] leaves", ["Xi Jinping"] * 2),
        ("[Ford] hires [@Harrison Ford]", ["Ford", "Harrison Ford"]),
        ("[General Motors] ([GM]) recalls cars", ["General Motors"] * 2),
        ("[Audi] ([VW]) recalls cars", ["Audi", "VW"]),
        ("[輝達]（[Nvidia]）大漲", ["Nvidia"] * 2),
        ("[@손흥민]([LAFC]) 득점", ["손흥민", "LAFC"]),
        ("[Tesla, Inc.] and [TESLA]", ["Tesla, Inc."] * 2),
    ],
)
def test_names_are_linked_within_an_article(marked, expected):
    assert MemoryLinker().link_story(marked).get_names() == expected


def test_a_surname_follows_its_story_until_it_has_one_usual_meaning():
    memory = MemoryLinker()
    memory.link_story("[@Ann Lee] wins", "[@Lee] celebrates").link_story("[@Lee] is arrested")
    assert [memory.get_names(1), memory.get_names(2)] == [["Ann Lee"], ["Lee"]]

    for _ in range(3):
        memory.link_story("[@Friedrich Merz] speaks", "[@Merz] leaves")
    assert memory.link_story("[@Merz] returns").get_names() == ["Friedrich Merz"]


@pytest.mark.parametrize(
    ("first", "second", "is_similar"),
    [
        ("Trump", "트럼프", True),
        ("Rubio", "盧比歐", True),
        ("Miller", "黃樂", False),
        ("스페이스X", "이노스페이스", False),
        ("Donald Trump", "Donald Trump Jr", False),
    ],
)
def test_similarity_needs_both_consonants_and_letters(first, second, is_similar):
    assert (compute_similarity(first, second) >= 0.8) == is_similar


def test_a_surname_of_two_people_in_a_story_joins_neither():
    memory = MemoryLinker()
    memory.link_story("[@Jensen Huang] and [@Huang Le]", "[@Huang] apologises", ("zh", "[@黃樂]"))
    assert memory.get_names(1) == ["Huang"]


def test_frequent_names_that_sound_alike_are_linked_without_a_shared_story():
    memory = MemoryLinker()
    for _ in range(5):
        assert len(set(memory.map_names().values())) == len(memory.map_names())
        memory.link_story("[Nvidia] and [Netflix]").link_story(("ko", "[엔비디아]와 [네이버]"))
    assert memory.get_names() == ["Nvidia", "네이버"]


def test_the_display_name_follows_the_name_language():
    memory = MemoryLinker("zh").link_story("[Nvidia] in [#Germany]", ("zh", "[輝達]（[Nvidia]）"))
    memory.link_story(("zh", "[輝達]"))
    assert memory.get_names(0) == ["輝達", "德国"]


def test_links_depend_on_neither_batches_nor_restarts(open_stages, news):
    items = [item for story in CHIP_STORIES for item in create_story(news, **story)]
    random.Random(0).shuffle(items)
    whole, stepwise = open_stages(), open_stages()
    expected, events = whole.track(items), []
    for index, item in enumerate(items):
        events += stepwise.track([item])
        if index % 4 == 0:
            stepwise.restart()

    assert filter_by_class(Labeled, events) == filter_by_class(Labeled, expected)
    assert whole.export_articles() == stepwise.export_articles() == rebuild_from_events(events)
    spellings = {
        (label.name, *label.spellings)
        for article in whole.export_articles()
        for label in article.entities
    }
    assert ("Nvidia", "輝達") in spellings


def test_a_split_is_never_linked_again(stages, news):
    stages.track(create_story(news, zh="[輝達]（[Intel]）"))
    split_entity(stages.curator, "Intel", ["Intel"])
    stages.track(create_story(news, zh="[輝達]（[Intel]）大漲", en="[Intel] rises"))
    assert [len(article.entities) for article in stages.export_articles()] == [2, 2, 1]


def test_the_window_keeps_only_its_latest_articles():
    window = Window(size=3)
    for index in [*range(10), 8]:
        mention = WindowMention("A", "a", "a", f"entity {index}")
        window.add_article(WindowArticle(str(index), f"story {index}", "en", [mention]))
    assert [article.key for article in window.list_by_spelling("a", 10)] == ["8", "9", "7"]
    assert set(window.coverage) == {"story 7", "story 8", "story 9"}
