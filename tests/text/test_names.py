import pytest

from newsprism.text.names import compute_name_key
from newsprism.text.places import find_places
from newsprism.text.words import tokenize_words


def test_name_key_is_equal_across_scripts():
    assert {compute_name_key(name) for name in ("Macron", "Макрона", "ماكرون", "マクロン")} == {
        "mkr"
    }


@pytest.mark.parametrize(
    ("language", "text", "countries"),
    [
        ("en", "Greek and Canadian crews reach South Africa", "GR CA ZA"),
        ("en", "Child tells us of US trip to Lima", "US PE"),
        ("ru", "Из Индии в Анголу", "IN AO"),
        ("ko", "칠레에서 산불", "CL"),
        ("zh", "印度尼西亚发生地震", "ID"),
        ("ar", "زلزال بالمغرب", "MA"),
        ("xx", "Floods in Kenya", "KE"),
    ],
)
def test_inflected_place_names_are_found(language, text, countries):
    assert [
        place.country for _, place in find_places(tokenize_words(text), language)
    ] == countries.split()
