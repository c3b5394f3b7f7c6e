"""The tokeniser of the full-text index."""

from hypothesis import given
from hypothesis import strategies as st

from newsprism.text.index_terms import Term, extract_index_terms, locate_words, split_words

ASCII_PIECES = [*"USab1.+#& -", "U.S.", "EE."]
OTHER_PIECES = ["한", "中", "ｶﾞ", "トランプ", "ﬁ", "™", "\u00ad", "e\u0301", "عَ", "'я", "ß"]


@given(st.lists(st.sampled_from(ASCII_PIECES), max_size=30).map("".join))
def test_ascii_fast_path_equals_the_general_tokeniser(text):
    assert split_words(text) == split_words(f"{text} …")


@given(st.lists(st.sampled_from(ASCII_PIECES + OTHER_PIECES), max_size=30).map("".join))
def test_located_words_equal_the_indexed_words(text):
    assert [word for word, _, _ in locate_words(text)] == split_words(text)
    assert all(Term.parse(term).word.isalnum() for term in extract_index_terms(text, "pt-BR"))


def test_long_dotted_run_is_not_one_abbreviation():
    assert split_words("a." * 20_000 + "bb") == ["a"] * 20_000 + ["bb"]
