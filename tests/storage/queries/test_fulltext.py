"""The full-text index follows edits, and keeps no word of a purged article."""

import random

from sqlalchemy import select

from newsprism.intake.records import MAX_BODY_LENGTH
from newsprism.storage import fulltext
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader


def count_matches(state, query):
    with open_reader(state) as reader:
        return count_articles(reader, Filter.parse(query=query))


def test_an_edit_replaces_the_words_of_an_article(state, add_articles):
    add_articles(state, [{"id": "a", "title": "Minister resigns"}])
    add_articles(state, [{"id": "a", "title": "Minister hospitalised"}])
    assert [count_matches(state, word) for word in ("Minister", "resigns", "hospitalised")] == [
        1,
        0,
        1,
    ]


def test_the_end_of_the_longest_text_is_found(state, add_articles):
    filler = "".join(map(chr, random.Random(0).choices(range(0x20000, 0x2A6D6), k=150_000)))
    body = (filler + "拉特天地" * MAX_BODY_LENGTH)[: MAX_BODY_LENGTH - 3] + "特斯拉"
    add_articles(state, [{"title": "长文", "body": body, "language": "zh"}])
    assert [count_matches(state, query) for query in ("特斯拉", "斯特", "长文")] == [1, 0, 1]


def test_operators_and_phrases_apply_to_the_whole_of_a_long_body(state, add_articles):
    words = [f"w{index}" for index in range(20_000)]
    transcript = {"id": "a", "title": "Hearing", "body": f"Opening {' '.join(words)} closing"}
    add_articles(state, [transcript, {"title": "Opening night"}])
    expected_counts = {
        "opening AND closing": 1,
        "opening AND NOT closing": 1,
        "opening OR closing": 2,
        "hearing AND (closing OR night) AND NOT absent": 1,
        "hearing AND NOT closing": 0,
        "title:hearing AND body:closing": 1,
        "title:closing": 0,
        '"w0 w16384"': 0,
        f'"{" ".join(words[9960:10_040])}"': 1,
    }
    assert {query: count_matches(state, query) for query in expected_counts} == expected_counts
    with state.database.write() as connection:
        fulltext.purge(connection)
        assert "closing_0en" in set(connection.scalars(select(fulltext.vocabulary.c.term)))
    add_articles(state, [transcript | {"body": "Adjourned"}])
    assert count_matches(state, "closing") == 0


def test_a_purge_leaves_no_word_of_a_removed_article(state):
    kept, removed = (1, "Minister resigns", "", "en"), (2, "Minister Zyzzogeton", "", "en")
    for change, argument in [(fulltext.add, kept), (fulltext.add, removed), (fulltext.remove, 2)]:
        with state.database.write() as connection:
            change(connection, [argument])
    with state.database.write() as connection:
        fulltext.purge(connection)
        terms = set(connection.scalars(select(fulltext.vocabulary.c.term)))
    assert terms == {"minister_1en", "resigns_0en"}
    state.close()
    files = b"".join(path.read_bytes() for path in state.settings.state.glob("*.sqlite*"))
    assert b"yzzogeton" not in files and (b"resigns" in files) == state.database.is_sqlite
