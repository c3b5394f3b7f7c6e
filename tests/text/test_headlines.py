import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from newsprism.encoding.articles import embed_articles
from newsprism.text.headlines import extract_body, extract_title
from newsprism.text.publishers import remove_publisher_suffix
from newsprism.text.sites import infer_country
from tests.samples import make_article


@pytest.mark.parametrize(
    ("suffix", "source", "url"),
    [
        (" - Daily X", None, None),
        (" - Le Monde", "Le Monde", None),
        (" - Le Monde", None, "https://www.lemonde.fr/a"),
        (" - WFSB 3 Connecticut", "WFSB", None),
        (" | World news | The Guardian", None, None),
        (" – tagesschau.de", None, None),
        (" (Reuters)", None, None),
        ("_军事频道_中华网", None, None),
        (" - 朝日新聞", "朝日新聞", None),
    ],
)
def test_publisher_suffix_is_removed(suffix, source, url):
    title = "Dam fails after days of rain"
    assert remove_publisher_suffix(title + suffix, source, url) == title


@pytest.mark.parametrize(
    "title",
    [
        "Live - Real Madrid",
        "Fiat Moves Its Head Office To London - Italy Shunned",
        "Livingston 1 - 0 Rangers",
        "Opening Bell 10 March | Asian markets slump",
        "Flappy Bird could return soon - but with a health warning",
    ],
)
def test_non_publisher_suffix_is_kept(title):
    assert remove_publisher_suffix(title, "Alpha Wire", "https://alpha.com/1") == title


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Bus fares to rise from April Northfield Echo", ""),
        ("Bus fares to rise from April", ""),
        ("Bus fares to rise from…", ""),
        ("Bus fares to rise from April\nThe council voted.", "The council voted."),
        ("It voted. The post Bus fares to rise appeared first on Northfield Echo.", "It voted."),
        ("Bus fares to rise from April, and tram fares too.",) * 2,
    ],
)
def test_body_line_repeating_title_is_removed(body, expected):
    assert (
        extract_body(make_article("Bus fares to rise from April - Northfield Echo", body=body))
        == expected
    )


def test_passage_excludes_publisher_and_repeated_title(encoder, settings):
    title = "Zoo welcomes twin otter pups"
    suffixed = make_article(f"{title} - Northfield Echo", body=f"{title} Northfield Echo")
    [item] = embed_articles([suffixed], encoder, settings)
    assert (item.embedding.passage, item.article.title) == (title, suffixed.title)


@given(st.text("ab |-–.N", min_size=1, max_size=30).filter(str.strip))
def test_extracted_title_is_nonempty_prefix(text):
    parsed = make_article(text, source="ab")
    assert extract_title(parsed)
    assert parsed.title.startswith(extract_title(parsed))


@pytest.mark.parametrize(
    ("url", "country"),
    [
        ("https://www.abc.es/a", "ES"),
        ("https://www.abc.net.au/news", "AU"),
        ("http://news.bbc.co.uk:80/x", "GB"),
        ("https://www.nytimes.com/2027", "US"),
        ("https://www.elpais.com.co/", "CO"),
        ("spiegel.de", "DE"),
        ("https://startup.io/", None),
        ("https://someone.github.io/", None),
        ("https://news.google.de/articles/1", None),
        ("https://unknown.com/", None),
        ("http://10.0.0.12/a", None),
        ("Le Monde", None),
    ],
)
def test_country_is_inferred_from_domain(url, country):
    assert infer_country(url) == country


def test_inferred_country_does_not_override_input(encoder, settings):
    from_feed = make_article("Dam fails", url="https://www.lemonde.fr/a")
    items = embed_articles([from_feed, replace(from_feed, country="BE")], encoder, settings)
    assert [item.article.country for item in items] == ["FR", "BE"]
