"""Semantic queries, with the real encoder."""

import pytest

from newsprism.storage.queries import reader as reader_module
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.representatives import select_representative_articles
from newsprism.storage.queries.search import search

# A model wrote these articles.
ROWS = [
    {"id": "fr", "language": "fr", "title": "Grève des cheminots : la SNCF à l'arrêt en France"},
    {"id": "de", "language": "de", "title": "Bahnstreik legt Frankreich lahm"},
    {"id": "buried", "title": "Cheese prices climb", "body": "A rail strike hit farms in France."},
    {"id": "bus", "title": "Miley Cyrus' tour bus burned down"},
    {"id": "cup", "title": "Brazil win the cup on penalties"},
]


@pytest.fixture(scope="module")
def indexed_state(shared_state, add_articles, encoder):
    add_articles(shared_state, ROWS, encoder)
    return shared_state


@pytest.mark.parametrize("max_exhaustive", [100, 2], ids=["every vector", "the vector index"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("rail strike in France", {"fr", "de", "buried"}),
        ('about:"rail strike in France" NOT language:de', {"fr", "buried"}),
        ('about:"rail strike in France" OR Brazil', {"fr", "de", "buried", "cup"}),
        ('NOT about:"rail strike in France"', {"bus", "cup"}),
        ("Tesla", set()),
    ],
)
def test_about_phrase_combines_with_other_operators(
    indexed_state, encoder, monkeypatch, max_exhaustive, query, expected
):
    monkeypatch.setattr(reader_module, "MAX_EXHAUSTIVE_SCORES", max_exhaustive)
    filter = Filter.parse(query=query)
    with open_reader(indexed_state, encoder.encode) as reader:
        page = search(reader, filter).page
        (new_matches,) = match_new_articles(reader, [filter], 0, len(ROWS))
    assert {view.article.id for view in page.items} == expected
    assert sorted(view.number for view in page.items) == new_matches
    scores = [view.score or 0 for view in page.items]
    assert scores == sorted(scores, reverse=True)


def test_representative_articles_exclude_outliers(indexed_state):
    with open_reader(indexed_state) as reader:
        assert {view.article.id for view in select_representative_articles(reader, limit=2)} == {
            "fr",
            "de",
        }
