"""Queries as people type them match the same articles in SQL, in watches and in excerpts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.articles import select_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.text.query.excerpts import find_match_spans
from newsprism.text.query.matching import matches_query

# A model wrote these articles. Each line has an id, a language, a title and perhaps a body.
ARTICLES = f"""
kettles | en | Veltra announces recall of electric kettles
heaters | en | Norbeck widens recall to garden heaters
factory | en | Veltra opens a factory in Leeds
profit | en | Profit rises at Norbeck | Recall costs fell.
long | en | Quarterly notes | {"so " * 300}Ostrander Mills denies the audit. {"so " * 300}
us | en | US raises tariffs on timber
us-dots | en | U.S. farmers expect a record harvest
pronoun | en | Give us farmers more buses by 5 p.m.
un-dots | en | U.N.-backed agency appeals for tents
un-fr | fr | Un orage prive un village de courant
eeuu | es | EE. UU. sube los aranceles
rowling | en | J. K. Rowling signs books
plus | en | Harbour+ raises its price
harbour | en | Storm closes the harbour+marina complex
sharp | en | K# compiler overtakes C++17
vitamin | en | Vitamin K and vitamin C shortage
sign | en | Marlow & Finch opens a bookshop
word | en | Marlow and Finch names a new chief
und | de | Marlow und Finch eröffnet Filiale
people | en | Marlow beats Finch, and Marlow, Finch say
i | ko | 다온식품이 새 라면을 출시했다
eseoneun | ko | 다온식품에서는 주 4일 근무를 시험한다
eurobuteo | ko | 복지관이 다온식품으로부터 쌀을 받았다
gwaui | ko | 농협이 다온식품과의 계약을 연장했다
copula | ko | 1위는 다온식품이었다
hall | ko | 지하에 다온식품관이 문을 열었다
tesla | ko | 테슬라와 소니는 바다에 배를 띄웠다
nvidia | ko | 엔비디아까지 KT와 협력
al | ar | أرباح المرجانة ترتفع
lil | ar | عقد جديد للمرجانة
wabil | ar | يشيد بالمصنع وبالمرجانة
heh | ar | المرجانه تعلن عن وظائف
festival | ar | انطلاق المهرجان مع احمد
umlaut | de | Dörfelt übernimmt den Vorsitz der ÖBB
digraph | en | Doerfelt and Oezil join OEBB
bare | en | Dorfelt promises cheaper tickets
dornfeld | de | Dornfeld gewinnt den Stadtlauf
ru | ru | Газпром открыл учебный центр
ru-genitive | ru | Акционеры Газпрома соберутся
ar | ar | غازبروم تنشر تقريرها
he | he | הסכם עם רוסיה ומגזפרום
grocery | ru | Гастроном закрылся на ремонт
bank-1 | en | Bank of America opens a branch
bank-2 | en | Museum thanks Bank of America and General Motors for a grant
bank-3 | en | A general says America has no bank of motors
title-case | en | Rail Strike Looms Over Holiday Travel
initial | en | Strike in France spreads
film | en | Cinemas revive Gone with the Wind tonight
"""
KOREAN = "i eseoneun eurobuteo gwaui copula"


@pytest.fixture(scope="module")
def articles(shared_state, add_articles):
    fields = "id", "language", "title", "body"
    lines = ARTICLES.strip().splitlines()
    return add_articles(
        shared_state, [dict(zip(fields, line.split(" | "), strict=False)) for line in lines]
    )


@pytest.fixture
def reader(shared_state, articles):
    with open_reader(shared_state) as reader:
        yield reader


def find_ids(reader, articles, query):
    """Return the ids that `query` matches, after asserting that a watch matches the same."""
    filter = Filter.parse(query=query)
    numbers = sorted(select_articles(reader, filter).numbers)
    assert match_new_articles(reader, [filter], 0, len(articles)) == [numbers]
    return " ".join(articles[number - 1].id for number in numbers)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("(Veltra or Norbeck) AND recall", "kettles heaters profit"),
        ("Veltra not recall", "factory"),
        ("Veltra –recall", "factory"),
        ("(Veltra OR Norbeck) NEAR/5 recall", "kettles heaters"),
        ("recall NEAR/1 Veltra", "kettles"),
        ("recall NEAR/0 Veltra", ""),
        ("Veltra NEAR/3 electric kettles", "kettles"),
        ('Veltra NEAR/2 ("electric kettles" OR factory)', "factory"),
        ("Norbeck NOT Norbeck NEAR/5 recall", "profit"),
        ("audit NEAR/2 Ostrander Mills", "long"),
        ("audit NEAR/1 Ostrander Mills", ""),
        ("title:audit NEAR/9 Ostrander", ""),
        ("US", "us us-dots"),
        ("U.S.", "us us-dots"),
        ("u.s.", "us us-dots"),
        ('"US farmers"', "us-dots"),
        ("UN", "un-dots"),
        ("PM", ""),
        ("p.m.", "pronoun"),
        ("EEUU", "eeuu"),
        ("J.K. Rowling", "rowling"),
        ("Harbour+", "plus"),
        ("Harbour", "plus harbour"),
        ("K#", "sharp"),
        ("c++", "sharp"),
        ("C#", ""),
        ("Marlow & Finch", "sign word und"),
        ("Marlow and Finch", "sign word"),
        ("다온식품", KOREAN),
        ("Nvidia", "nvidia"),
        ("Tesla AND Sony", "tesla"),
        ("Prada", ""),
        ("KT", "nvidia"),
        ('"농협 다온식품"', "gwaui"),
        ("المرجانة", "al lil wabil heh"),
        ("مرجانة", "al lil wabil heh"),
        ("أحمد", "festival"),
        ("Dörfelt", "umlaut digraph bare"),
        ("Dorfelt", "umlaut bare"),
        ("Özil", "digraph"),
        ("ÖBB", "umlaut digraph"),
        ("غازبروم", "ru ru-genitive ar"),
        ("גזפרום", "ru ru-genitive he"),
    ],
)
def test_query_matches_the_same_articles_everywhere(reader, articles, query, expected):
    assert find_ids(reader, articles, query) == expected
    assert [article.id for article in articles if matches_query(query, article)] == expected.split()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("bank of america", "bank-1 bank-2"),
        ("Bank of america OR Leeds", "factory bank-1 bank-2"),
        ("general motors", "bank-2"),
        ("marlow and finch", "sign word und"),
        ("gone with the wind", "film"),
    ],
)
def test_lower_case_name_is_recognised_from_stored_articles(reader, articles, query, expected):
    assert find_ids(reader, articles, query) == expected
    assert "is read as a name" in reader.parse_query(query).description


@pytest.mark.parametrize(
    "query", ["rail strike looms", "strike in france", "record harvest expected", "more buses by"]
)
def test_lower_case_phrase_is_searched_by_meaning(reader, query):
    assert reader.parse_query(query).by_meaning


OPERANDS = st.sampled_from(
    ["Marlow", "Finch", "Marlow & Finch", "(and OR Bank of America)", "so", "rec*", "Veltra"]
)


@settings(max_examples=10)
@given(OPERANDS, st.integers(0, 4), OPERANDS)
def test_near_agrees_between_sql_and_memory(shared_state, articles, left, distance, right):
    query = f"{left} NEAR/{distance} {right}".replace("(and", '("and"')
    with open_reader(shared_state) as reader:
        find_ids(reader, articles, query)


@pytest.mark.parametrize(
    ("query", "language", "text", "expected"),
    [
        ("US", "en", "The U.S. tells us: ＵＳ", ["U.S.", "ＵＳ"]),
        ("Harbour+", "en", "Harbour+ films a harbour", ["Harbour+"]),
        ("Marlow and Finch", "en", "Finch and Marlow & Finch™", ["Marlow & Finch"]),
        ("다온식품", "ko", "다온식품관과 다온식품과의 계약", ["다온식품과의"]),
        ("مرجانة", "ar", "عَقْد لِلمرجانة اليوم", ["لِلمرجانة"]),
        ("特斯拉", "zh", "据悉特斯拉召回", ["特斯拉"]),
        ("Veltra NEAR/3 recall NOT Leeds", "en", "Veltra recall, Leeds", ["Veltra", "recall"]),
    ],
)
def test_excerpt_marks_exactly_the_matches(reader, query, language, text, expected):
    patterns = reader.list_patterns(Filter.parse(query=query))
    assert [
        text[start:end] for start, end in find_match_spans(text, language, patterns)
    ] == expected
