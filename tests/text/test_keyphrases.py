import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.text.casing import normalize_all_caps
from newsprism.text.keyphrases import find_shared_phrases, select_distinct
from newsprism.text.phrases import extract_phrases
from newsprism.text.terms import extract_terms


def extract_phrase_texts(headline, language="en"):
    return {phrase.text for phrase in extract_phrases(headline, language)}


def find_top_phrases(headlines, limit=1, language="en"):
    return [
        phrase.text for phrase in select_distinct(find_shared_phrases(headlines, language), limit)
    ]


def test_most_frequent_phrase_ranks_first_in_sentence_case():
    headlines = ["Rail Strike Hits France", "France's rail strike goes on", "RAIL STRIKE, DAY TWO"]
    assert find_top_phrases(headlines, 2) == ["rail strike", "France"]


def test_phrase_does_not_span_punctuation_or_split_hyphenated_word():
    assert extract_phrase_texts("Covid-19 : vaccins, l'école", "fr") == {
        "Covid-19",
        "vaccins",
        "école",
    }


@pytest.mark.parametrize("name", ["Game of Thrones", "New York", "Xbox One", "AT&T", "iPhone 6"])
def test_multiword_name_is_one_phrase(name):
    assert find_top_phrases([f"Fans queue for {name}", f"What next for {name}?"]) == [name]


@pytest.mark.parametrize("verb", ["agrees", "Agrees", "recalled"])
def test_english_phrase_excludes_inflected_verb(verb):
    assert extract_phrase_texts(f"Toyota {verb} to it") == {"Toyota"}


def test_fragment_of_a_longer_phrase_is_excluded():
    headlines = ["Court frees Ana Petrova", "Crowds greet Ana Petrova", "Ana Petrova speaks"]
    assert [phrase.text for phrase in find_shared_phrases(headlines, "en")] == ["Ana Petrova"]


def test_chinese_phrase_excludes_trailing_single_character_verb():
    headlines = ["東港漁人碼頭驚見鯨魚", "東港漁人碼頭驚傳火警", "鯨魚擱淺"]
    assert set(find_top_phrases(headlines, 5, "zh")) == {"東港漁人碼頭", "鯨魚"}


@pytest.mark.parametrize(
    ("headline", "expected"),
    [("STORM SHUTS US PORTS", "Storm Shuts US Ports"), ("BBC, ITV",) * 2, ("NASA waits",) * 2],
)
def test_only_all_caps_headline_is_normalised(headline, expected):
    assert normalize_all_caps(headline) == expected


def test_name_has_one_term_across_scripts_and_inflections():
    assert (
        extract_terms("Путина", "ru")
        == extract_terms("Putinem", "pl")
        == extract_terms("of Putin's", "en")
        == ["putin"]
    )


@given(
    st.lists(
        st.text(st.sampled_from("aBé中 '’-&.1:") | st.characters(codec="utf-8"), max_size=30),
        max_size=4,
    ),
    st.sampled_from(["en", "fr", "ha", None]),
)
def test_terms_and_phrases_have_no_stray_whitespace(headlines, language):
    texts = [phrase.text for phrase in find_shared_phrases(headlines, language)]
    assert all(text.splitlines() == [text.strip()] for text in texts)
    terms = extract_terms(" ".join(headlines), language)
    assert " ".join(terms).split() == terms
