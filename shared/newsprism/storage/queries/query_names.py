"""Parsing of a query with the names that stored articles capitalise."""

from itertools import chain

from sqlalchemy import Connection, select

from newsprism.storage.queries.fulltext_conditions import build_fulltext_condition
from newsprism.storage.schema import article_texts, articles
from newsprism.text.query.name_usage import find_name_spelling
from newsprism.text.query.parser import parse_query
from newsprism.text.query.patterns import expand_words
from newsprism.text.query.syntax import Query, Words

SAMPLE_SIZE = 20  # the latest articles that contain a phrase


def resolve_query(connection: Connection, text: str) -> Query:
    """Return the query in `text`, in which "bank of america" is a name if articles write it so."""
    spellings = (
        find_name_spelling(phrase, _sample_texts(connection, phrase))
        for phrase in parse_query(text).name_candidates
    )
    return parse_query(text, tuple(filter(None, spellings)))


def _sample_texts(connection: Connection, phrase: str) -> list[str]:
    has_phrase = build_fulltext_condition(
        connection,
        Words(phrase, "literal"),
        lambda words: expand_words(words, frozenset(), lambda _: ()),
    )
    numbers = select(articles.c.number).where(has_phrase).order_by(articles.c.number.desc())
    is_sampled = article_texts.c.number.in_(numbers.limit(SAMPLE_SIZE))
    query = select(*article_texts.c["title", "body"]).where(is_sampled)
    return list(chain.from_iterable(connection.execute(query.order_by(article_texts.c.number))))
