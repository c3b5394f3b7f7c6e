"""SQL search on both databases and in-memory matching agree on words and names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.errors import BadRecord, NotFound
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.articles import count_articles, list_articles, select_articles
from newsprism.storage.queries.counts import suggest_values
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.search import search
from newsprism.storage.queries.topics import find_topics
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.matching import matches_query
from newsprism.text.query.parser import MAX_QUERY_DEPTH, parse_query

FILLER = "Nothing else happened on that day. " * 500

# A model wrote these articles. Each has an id, a language, a title and perhaps a body.
ARTICLES = [
    ("en", "en", "Trump's plan stalls"),
    ("pl", "pl", "Plan Donalda Trumpa utknął"),
    ("cs", "cs", "Senát vzdoruje Trumpovi"),
    ("ru", "ru", "Дональд Трамп отложил визит"),
    ("bg", "bg", "Тръмп отложи посещението"),
    ("el", "el", "Ο Τραμπ αναβάλλει την επίσκεψη"),
    ("ar", "ar", "وترامب يؤجل الزيارة"),
    ("he", "he", "טראמפ דוחה את הביקור"),
    ("hi", "hi", "ट्रंप ने यात्रा टाली"),
    ("modi", "hi", "मोदी ने मुद्दा उठाया"),
    ("ko", "ko", "트럼프가 방문을 연기했다"),
    ("ja", "ja", "トランプ大統領が訪問を延期"),
    ("trumpet", "en", "Trumpet Player And Tramp Share A Stage"),
    ("oxford", "en", "Oxford and Fordham cannot afford it, says a man who knows"),
    ("oxford-ja", "ja", "オックスフォード大学の研究"),
    ("ford", "pl", "Zwolnienia w Fordzie"),
    ("paula", "en", "Paula wins, and the WHO applauds"),
    ("paul", "pl", "Nowa płyta Paula"),
    ("zh", "zh", "特斯拉在上海召回汽车"),
    ("zh-apart", "zh", "特别的斯里兰卡拉面"),
    ("th", "th", "ทรัมป์เลื่อนการเยือนไทย"),
    ("xbox", "en", "Microsoft cuts the Xbox price"),
    ("office", "en", "Microsoft recalls a patch", "Vaccination records were hit. An apple a day."),
    (
        "last",
        "en",
        "A long day",
        FILLER + "In the end Mr. Boris Johnson spoke in the U.S. capital.",
    ),
    ("apart", "en", "Boris Becker meets Dakota", "Johnson was late. Apple shares fell."),
    ("sefcovic", "sk", "Maroš Šefčovič rokoval"),
]
TRUMP = "en pl cs ru bg el ar he hi ko ja"


@pytest.fixture(scope="module")
def stored_articles(shared_state, add_articles):
    rows = [
        dict(zip(["id", "language", "title", "body"], values, strict=False)) for values in ARTICLES
    ]
    rows[0] |= {"source": "Le Monde", "country": "FR"}
    rows[3] |= {"source": "Коммерсантъ"}
    return add_articles(shared_state, rows)


@pytest.fixture
def reader(shared_state, stored_articles):
    with open_reader(shared_state) as reader:
        yield reader


def run_search(reader, query, **filters):
    return search(reader, Filter.parse(query=query, **filters), limit=99, order="arrival")


def join_ids(result):
    return " ".join(view.article.id for view in result.page.items)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Trump", TRUMP),
        ("trump", TRUMP),
        ("Трамп language:(cs OR pl OR bg)", "pl cs bg"),
        ("Donald Trump", "pl ru"),
        ('"Trump"', "en"),
        ("Trump except:Тръмп except:trumpa", TRUMP.replace(" bg", "").replace(" pl", "")),
        ("Modi", "modi"),
        ("Mudi", ""),
        ("Ford", "ford"),
        ("フォード", ""),
        ("Paul", "paul"),
        ("WHO", "paula"),
        ("Sefcovic", "sefcovic"),
        ("Nintendo", ""),
        ("Tesla OR 特斯拉", "zh"),
        ("上海", "zh"),
        ("大統領", "ja"),
        ("ทรัมป์", "th"),
        ("Boris Johnson", "last"),
        ("Boris AND Johnson", "last apart"),
        ('"Dakota Johnson"', ""),
        ("Microsoft NOT Xbox", "office"),
        ("Microsoft AND (Xbox OR NOT patch)", "xbox"),
        ("recall", "office"),
        ("vaccin*", "office"),
        ("title:vaccin*", ""),
        ("body:Apple", "office apart"),
        ("exact:Apple", "apart"),
        ('source:"le monde" OR source:коммерсант*', "en ru"),
        ("Trump NOT country:France language:(English OR RU)", "ru"),
        ('"\'; DROP TABLE articles; --" OR NEAR', ""),
    ],
)
def test_a_query_finds_the_same_articles_everywhere(reader, stored_articles, query, expected):
    result = run_search(reader, query)
    assert (join_ids(result), result.page.total) == (expected, len(expected.split()))
    (new_matches,) = match_new_articles(
        reader, [Filter.parse(query=query)], 0, len(stored_articles)
    )
    assert [stored_articles[number - 1].id for number in new_matches] == expected.split()
    assert [
        article.id for article in stored_articles if matches_query(query, article)
    ] == expected.split()


@pytest.mark.parametrize("other", ["Boris Johnson", "language:xx", "topic:news"])
def test_a_query_at_the_limits_runs(reader, other):
    deep = "Xbox"
    for _ in range(MAX_QUERY_DEPTH):
        deep = f"Microsoft AND price OR {other} AND ({deep}) NOT Nintendo"
    wide = " OR ".join(f"Name{number}" for number in range(150))
    assert "xbox" in join_ids(run_search(reader, [deep, f"{wide} OR Xbox"]))


def test_result_has_an_explanation_spellings_and_matching_sentences(reader):
    result = run_search(reader, "Donald Trump OR Boris Johnson")
    (explanation,) = result.explanations
    assert "“Donald Trump” or “Boris Johnson”" in explanation.read_as
    assert explanation.spellings == {"Donald Trump": ["Donalda", "Trumpa", "Дональд", "Трамп"]}
    assert [view.sentence for view in result.page.items] == [
        "Plan Donalda Trumpa utknął",
        "Дональд Трамп отложил визит",
        "In the end Mr. Boris Johnson spoke in the U.S. capital.",
    ]


def test_filters_ignore_case_and_suggest_values(reader):
    assert join_ids(run_search(reader, "Trump", source=["КОММЕРСАНТЪ", "le monde"])) == "en ru"
    assert (
        join_ids(run_search(reader, "Trump", topic="NEWS", language="Polish", country=[])) == "pl"
    )
    assert join_ids(run_search(reader, ["Trump", "plan"])) == "en pl"
    assert suggest_values(reader, "source", "MON") == ["Le Monde"]
    assert [topic.id for topic in find_topics(reader, "EW")] == ["news"]


@pytest.mark.parametrize("field", ["topic", "story", "section"])
def test_unknown_value_is_rejected_but_does_not_fail_other_watches(reader, field):
    filter = Filter.parse(**{field: "n[o]\x00*"})
    with pytest.raises(NotFound, match=field):
        count_articles(reader, filter)
    assert match_new_articles(reader, [filter, Filter.parse(query="Xbox")], 0, 99) == [
        [],
        [22],
    ]


def test_topic_field_is_rejected_for_an_unlabelled_article(stored_articles):
    with pytest.raises(QuerySyntaxError, match="topic: cannot"):
        matches_query("Trump OR topic:news", stored_articles[0])


@pytest.mark.parametrize(("skip", "limit"), [(-1, 5), (0, -1), (2**70, 5)])
def test_page_out_of_range_is_rejected(reader, skip, limit):
    with pytest.raises(BadRecord, match="skip and limit"):
        list_articles(reader, skip=skip, limit=limit)


@given(st.text(max_size=12), st.sampled_from(["{}", '"{}"', "{}* OR Xbox", 'source:"{}"']))
def test_arbitrary_query_text_is_escaped(shared_state, stored_articles, text, template):
    with open_reader(shared_state) as reader:
        try:
            query = parse_query(template.format(text))
        except QuerySyntaxError:
            return
        if not query.by_meaning:
            filter = Filter.parse(query=query.text)
            (new_matches,) = match_new_articles(reader, [filter], 0, len(stored_articles))
            assert list(select_articles(reader, filter).numbers) == new_matches
