"""Names and topics from the real encoder. All the headlines are model-written."""

import pytest
from msgspec.structs import replace

from newsprism.clusterer.naming import Namer
from newsprism.clustering.member import Member
from newsprism.encoding.articles import embed_articles
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.text.section_names import GENERIC_NAMES
from newsprism.text.stopwords import get_stop_words
from newsprism.text.words import tokenize_words
from tests.harness.streams import discover_topics, mark_as_new
from tests.samples import make_article

EARTHQUAKE = {
    "es": "Un fuerte terremoto sacude el norte de Chile",
    "fr": "Un puissant séisme frappe le nord du Chili",
    "en": "A strong earthquake shakes the north of Chile",
}


@pytest.fixture
def embed(encoder, settings):
    def embed(headlines, language=None):
        articles = [make_article(headline, language=language) for headline in headlines]
        return mark_as_new(embed_articles(articles, encoder, settings))

    return embed


@pytest.fixture
def generate_name(encoder, embed):
    def generate(*headlines, language=None, preferred="en", english=None, section=None):
        members = [
            replace(Member.from_event(item), section=section) for item in embed(headlines, language)
        ]
        members[0].english = english
        return Namer(lambda: encoder, preferred).generate_names([members])[0]

    return generate


@pytest.mark.parametrize(
    "headlines",
    [
        ["日本央行宣布加息，日元大幅升值", "日本央行加息后日元走强", "日本央行意外加息"],
        ["प्रधानमंत्री ने बजट पेश किया", "संसद में बजट पेश हुआ", "बजट पर प्रधानमंत्री का भाषण"],
        ["น้ำท่วมกรุงเทพหลังฝนตกหนัก", "ฝนตกหนักทำน้ำท่วมถนน", "น้ำท่วมหลายเขตในกรุงเทพ"],
    ],
)
def test_name_consists_of_whole_word_phrases_in_any_script(generate_name, headlines):
    tokenized = [tokenize_words(headline) for headline in headlines]
    ngrams = {
        "".join(tokens[start : start + n])
        for tokens in tokenized
        for start in range(len(tokens))
        for n in range(5)
    }
    phrases = generate_name(*headlines).split(", ")
    assert 1 <= len(phrases) <= 3
    assert {phrase.replace(" ", "") for phrase in phrases} <= ngrams - {
        "",
        *map("".join, tokenized),
    }


def test_stop_word_headlines_fall_back_to_a_headline(generate_name):
    headlines = ["It is what it is", "And so on", "???"]
    assert generate_name(*headlines, language="en") in headlines


def test_name_is_the_most_frequent_phrase_without_its_verb(generate_name):
    headlines = ["Toyota agrees to a fine", "Toyota agrees to pay", "Judge rebukes Toyota"]
    assert generate_name(*headlines, language="en") == "Toyota"


def test_shared_phrase_takes_precedence_over_section(generate_name):
    headlines = ["Crowd jeers Okafor", "Doctors clear Okafor", "Rivals praise Okafor", "Hosts win"]
    assert generate_name(*headlines, language="en", section="sport") == "Okafor"


@pytest.mark.parametrize(
    ("language", "headlines", "expected"),
    [
        (
            "zh",
            ["林昱翰宣布參選", "專訪林昱翰談交通", "對手批評林昱翰", "林昱翰赴市場拜票"],
            "林昱翰",
        ),
        (
            "ko",
            ["다온식품이 공장 증설", "다온식품은 가격 인상", "다온식품의 신제품 출시"],
            "다온식품",
        ),
        ("ko", ["배우 박서은 결혼", "박서은 신작 공개", "팬들 만난 박서은"], "박서은"),
    ],
)
def test_name_has_no_particle_or_partial_personal_name(
    generate_name, language, headlines, expected
):
    assert generate_name(*headlines, language=language) == expected


def test_label_of_one_publisher_is_excluded(encoder, embed):
    labelled = [f"Market Pulse: {end}" for end in ("Veltra soars", "oil dips", "gold", "bonds")]
    others = ["Veltra beats forecasts", "Investors cheer Veltra", "Is Veltra overvalued?"]
    members = [
        replace(Member.from_event(item), publisher=publisher)
        for item, publisher in zip(embed(labelled + others, "en"), "aaaabcd", strict=True)
    ]
    assert Namer(lambda: encoder).generate_names([members]) == ["Veltra"]


def test_names_do_not_depend_on_batch_size(encoder, embed):
    toyota = ["Toyota recall widens", "Owners fume at Toyota", "Why the recall hurts Toyota"]
    groups = [
        list(map(Member.from_event, embed(texts)))
        for texts in (toyota, EARTHQUAKE.values(), ["Fog"])
    ]
    namer = Namer(lambda: encoder)
    assert namer.generate_names(groups) == [namer.generate_names([group])[0] for group in groups]


def test_topic_without_shared_phrase_is_named_after_its_section(generate_name):
    headlines = ["Visitors cling on", "A night to forget", "Veteran bows out"]
    assert generate_name(*headlines, language="en", section="sport") == "Sport"


def test_unrelated_members_get_a_generic_name(encoder, embed):
    items = embed(["Orcas imitate speech", "Scholar dies at 90", "Bridge reopens"], "en")
    sections = ["environment", "society", "weather"]
    members = [
        replace(Member.from_event(i), section=s) for i, s in zip(items, sections, strict=True)
    ]
    assert Namer(lambda: encoder).generate_names([members])[0] in GENERIC_NAMES


def test_unrelated_english_member_does_not_name_a_topic(encoder, embed):
    polish = ["Piloci linii Ryanair strajkują", "Strajk w Ryanair trwa", "Kłopoty linii Ryanair"]
    czech = ["Piloti aerolinek Ryanair stávkují", "Stávka v Ryanair končí", "Potíže firmy Ryanair"]
    items = embed(polish, "pl") + embed(czech, "cs") + embed(["Bakers feel the heat"], "en")
    (name,) = Namer(lambda: encoder).generate_names([list(map(Member.from_event, items))])
    assert "Ryanair" in name and "Bakers" not in name


def test_language_without_stop_list_is_named_by_proper_nouns(generate_name):
    headlines = [
        "Me ke faruwa a Najeriya kan zabe",
        "Abin da ke damun manoman Najeriya kan taki",
        "Yadda ake takaddama a Najeriya kan fetur",
    ]
    assert generate_name(*headlines, language="ha") == "Najeriya"


def test_one_english_member_is_enough_for_an_english_name(generate_name):
    name_words = set(tokenize_words(generate_name(*EARTHQUAKE.values()).lower()))
    assert "earthquake" in name_words
    assert name_words <= {"strong", "earthquake", "north", "chile"}


def test_another_language_can_be_preferred(generate_name):
    name_words = set(tokenize_words(generate_name(*EARTHQUAKE.values(), preferred="fr").lower()))
    assert name_words & {"séisme", "chili"}
    assert name_words <= set(tokenize_words(EARTHQUAKE["fr"].lower())) - get_stop_words("fr")


@pytest.mark.parametrize("language", ["French", "FR", "fr-FR", ""])
def test_invalid_name_language_is_rejected(language):
    with pytest.raises(NewsprismError, match="name-language must be a language code"):
        Settings(name_language=language)


def test_name_falls_back_to_main_language_or_translation(generate_name):
    headlines = [EARTHQUAKE["fr"], EARTHQUAKE["es"], "El terremoto de Chile deja a miles sin luz"]
    name_words = set(tokenize_words(generate_name(*headlines).lower()))
    assert "terremoto" in name_words and name_words.isdisjoint(get_stop_words("es"))
    assert (
        "earthquake" in generate_name(*headlines, english="A strong earthquake hits Chile").lower()
    )


def test_first_english_member_triggers_an_english_name(embed, encoder):
    spanish = ["El terremoto de Chile deja daños", "Terremoto en el norte de Chile"]
    items = embed([EARTHQUAKE["es"], *spanish], "es") + embed([EARTHQUAKE["en"]], "en")
    (name,) = {topic.name for topic in discover_topics(items, encoder)}
    assert "earthquake" in name.lower()
