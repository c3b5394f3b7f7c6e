import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.models.hashing import count_terms


def get_term_counts(text, bigrams=False):
    counts = count_terms([text], bigrams)
    return dict(zip(counts.terms.tolist(), counts.values.tolist(), strict=True))


def test_terms_ignore_case_punctuation_and_digit_values():
    assert get_term_counts("Oil, at $45!") == get_term_counts("“oil” AT 61")


@pytest.mark.parametrize(
    ("first", "second"),
    [("elections", "the electorate"), ("日本央行加息", "欧洲央行"), ("बजट पेश किया।", "नया बजट")],
)
def test_shared_stem_or_word_gives_a_shared_term_in_any_script(first, second):
    assert get_term_counts(first).keys() & get_term_counts(second).keys()
    assert not get_term_counts(first).keys() & get_term_counts("weather").keys()


def test_bigrams_depend_on_word_order():
    assert get_term_counts("man bites dog") == get_term_counts("dog bites man")
    assert get_term_counts("man bites dog", bigrams=True) != get_term_counts(
        "dog bites man", bigrams=True
    )


@given(st.lists(st.text(max_size=40), min_size=1, max_size=6), st.booleans())
def test_terms_do_not_depend_on_the_batch(texts, bigrams):
    counts = count_terms(texts, bigrams)
    for row, text in enumerate(texts):
        assert np.array_equal(
            counts.terms[counts.rows == row], list(get_term_counts(text, bigrams))
        )
