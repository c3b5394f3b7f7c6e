"""Query interpretation and syntax errors."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.parser import parse_query


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Tesla", "“Tesla”"),
        ("Boris Johnson", "“Boris Johnson”"),
        ("Ursula von der Leyen", "“Ursula von der Leyen”"),
        ("Nord Stream 2", "“Nord Stream 2”"),
        ("Procter & Gamble", "“Procter & Gamble”"),
        ("Tesla recall", "“Tesla” and “recall”"),
        ("9/11", "“9/11”"),
        ("特斯拉", "“特斯拉”"),
        ("เซเลนสกี", "“เซเลนสกี”"),
        ("rail strike in France", "about “rail strike in France” (by meaning)"),
        ("Breaking: who killed JFK?", "about “Breaking: who killed JFK?” (by meaning)"),
        ("法国铁路工人举行大罢工", "about “法国铁路工人举行大罢工” (by meaning)"),
        ("Microsoft NOT Xbox", "“Microsoft” and not “Xbox”"),
        ("Microsoft -Xbox", "“Microsoft” and not “Xbox”"),
        ("“General Motors” OR GM", "“General Motors” or “GM”"),
        ('"rail strike"', "literally “rail strike”"),
        ("exact:Apple", "exactly “Apple”"),
        ("Boris Johnson OR Theresa May", "“Boris Johnson” or “Theresa May”"),
        ("Tesla OR Ford NOT recall", "(“Tesla” or “Ford”) and not “recall”"),
        ("a1 OR b1 AND c1", "“a1” or (“b1” and “c1”)"),
        ("(a1 || b1) && c1", "(“a1” or “b1”) and “c1”"),
        ("title:(vaccin* OR jab)", "words starting “vaccin” in the title or “jab” in the title"),
        ("Kia OR Ford language:pl", "(“Kia” or “Ford”) and language “pl”"),
        ("source:(Le Monde OR BBC)", "source “Le Monde” or source “BBC”"),
        ('about:"oil" NOT Country:US', "about “oil” (by meaning) and not country “US”"),
        ("Veltra or Norbeck", "“Veltra” or “Norbeck”"),
        ("Veltra and product recall", "“Veltra” and (“product” and “recall”)"),
        ("Kia but not recall", "“Kia” and not “recall”"),
        ("Kia not product recall", "“Kia” and not (“product” and “recall”)"),
        ("Kia recall or Ford strike", "(“Kia” and “recall”) or (“Ford” and “strike”)"),
        ("veltra not recall", "“veltra” and not “recall”"),
        ("(Kia Or Ford) and not recall", "(“Kia” or “Ford”) and not “recall”"),
        ("Marks and Spencer or Aldi", "“Marks and Spencer” or “Aldi”"),
        ("Kia −recall !Ford", "“Kia” and not “recall” and not “Ford”"),
        ('"Kia –recall or not"', "literally “Kia –recall or not”"),
        ("Trump NOT Bank of America", "“Trump” and not “Bank of America”"),
        ("minister will not resign", "about “minister will not resign” (by meaning)"),
        ("Veltra not guilty", "about “Veltra not guilty” (by meaning)"),
        ("oil and gas prices", "about “oil and gas prices” (by meaning)"),
        ("محمد بن سلمان", "“محمد بن سلمان”"),
        ("Kia near/1 recall OR Ford", "“Kia” within 1 word of “recall” or “Ford”"),
        ("Ford OR Kia NEAR/2 Le Mans", "“Ford” or “Kia” within 2 words of “Le Mans”"),
        ("a NEAR/2 b NEAR/3 c", "“a” within 2 words of “b” and “b” within 3 words of “c”"),
    ],
)
def test_query_interpretation(query, expected):
    assert str(parse_query(query).root) == expected


@pytest.mark.parametrize(
    ("query", "position", "cause"),
    [
        ("", 0, "no word"),
        ("Tesla AND", 9, "must follow"),
        ("Tesla OR OR Ford", 9, "unexpected token"),
        ('Tesla "Model', 6, "never closed"),
        ("Tesla AND (Ford OR Kia", 10, "never closed"),
        ("Tesla) Ford", 5, "never opened"),
        ("Tesla autor:Smith", 6, "no such field"),
        ("Tesla OR v*", 9, "3 letters"),
        ("Tesla OR *tion", 9, "end of a word"),
        ("Ford Tesla~2", 5, "not supported"),
        ("Kia NEAR recall", 4, "type NEAR/5"),
        ("Kia W/3 recall", 4, "type NEAR/5"),
        ("Kia AROUND(3) recall", 4, "type NEAR/5"),
        ("Kia – recall", 4, "type NOT"),
        ("Kia|Ford", 0, "type OR"),
        ("Kia ODER Ford", 4, "type OR"),
        ("(Kia OR Ford) is not safe", 17, "type NOT"),
        ("Kia NEAR/5", 4, "each side"),
        ("NEAR/5 Kia", 0, "each side"),
        ("Kia NEAR/51 recall", 4, "NEAR/50"),
        ("Kia NEAR/5 (a AND b)", 4, "joined by OR"),
        ("Kia NEAR/5 source:BBC", 4, "joined by OR"),
        ("title:Kia NEAR/5 body:recall", 10, "cannot span"),
        ("except:Trump", 0, "needs a name"),
        ("(" * 900 + "a" + ")" * 900, 11, "nested"),
        ("NOT " * 400 + "a", 44, "nested"),
        ("-".join("a" * 201), 0, "200 words"),
        ("a" * 10**6, 2000, "2,000 characters"),
        (" OR ".join(f"w{number}" for number in range(201)), 0, "200 words"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_query_error_has_position_and_cause(query, position, cause):
    with pytest.raises(QuerySyntaxError, match=cause) as error:
        parse_query(query)
    assert error.value.position == position


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("Veltra and Norbeck", "“and” is read as a word: type AND"),
        ("minister will not resign", "“not” is read as a word: type NOT"),
        ("fire near Leeds", "type NEAR/5"),
        ("Veltra - Norbeck", "type NOT"),
        ("Veltra, Norbeck", "type OR"),
        ("Veltra oder Norbeck", "type OR"),
        ("Veltra or Norbeck", "“or” is read as OR"),
        ("port of veltra", "If it is a name"),
    ],
)
def test_description_explains_an_ambiguous_token(query, note):
    assert note in parse_query(query).description


PIECES = [
    " NEAR/2 ",
    " not ",
    " and ",
    "&",
    "–",
    *"()\"*:+-~^\\/[]{}<>?' .\x00é中",
    "AND ",
    " OR ",
    "NOT ",
    "TO",
    "title:",
    "except:",
    "Kia",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=30))
def test_any_text_parses_or_raises_query_error(queries):
    for query in queries:
        try:
            assert parse_query(query).description.startswith("Articles that match")
        except QuerySyntaxError as error:
            assert 0 <= error.position <= len(query)
