"""The full-text index: FTS5 on SQLite, and a tsvector with a GIN index on PostgreSQL.

Both databases receive the same terms (`text.index_terms`) and do no text analysis of their own.
The `vocabulary` table lists those terms by their phonetic key, so that a query can find the other
spellings of a name.

A tsvector has size limits. A text that exceeds one has an empty tsvector in `fulltext`, and its
terms are in several rows of `fulltext_segments`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec
from sqlalchemy import Connection, column, select, table

from newsprism.text.index_terms import compute_vocabulary_keys, extract_index_terms

Row = tuple[int, str, str, str | None]  # an article's number, title, body and language

# These keep a tsvector within PostgreSQL's limits: the highest position, the positions of one
# lexeme, and 1 MB for lexemes and positions together.
MAX_TERMS, MAX_OCCURRENCES, MAX_TERM_BYTES = 16_382, 255, 900_000
SEGMENT_OVERLAP = 100  # terms; a phrase up to this length is contained in some segment
REBUILD_BATCH_SIZE = 1000  # articles

vocabulary = table("vocabulary", column("key"), column("term"))

_DDL = {
    "sqlite": [
        # The table keeps its terms, so that a row is removed exactly even after an upgrade of
        # Unicode or ICU has changed how its text would be split.
        """CREATE VIRTUAL TABLE fulltext
           USING fts5(title, body, tokenize="ascii tokenchars '_'", columnsize=0)""",
        "CREATE VIRTUAL TABLE fulltext_terms USING fts5vocab(fulltext, row)",
        "CREATE TABLE vocabulary (key TEXT, term TEXT, PRIMARY KEY (key, term)) WITHOUT ROWID",
    ],
    "postgresql": [
        "CREATE TABLE fulltext (number BIGINT PRIMARY KEY, terms TSVECTOR NOT NULL)",
        # Every search scans the pending list, so it is kept short (in kilobytes).
        """CREATE INDEX fulltext_terms ON fulltext USING gin (terms)
           WITH (gin_pending_list_limit = 256)""",
        "CREATE TABLE fulltext_segments (number BIGINT NOT NULL, terms TSVECTOR NOT NULL)",
        "CREATE INDEX fulltext_segments_by_number ON fulltext_segments (number)",
        """CREATE INDEX fulltext_segments_terms ON fulltext_segments USING gin (terms)
           WITH (gin_pending_list_limit = 256)""",
        """CREATE TABLE vocabulary
           (key TEXT COLLATE "C", term TEXT COLLATE "C", PRIMARY KEY (key, term))""",
    ],
}
_DROP = {
    "sqlite": "fulltext_terms fulltext vocabulary",
    "postgresql": "fulltext fulltext_segments vocabulary",
}
_REMOVE = {
    "sqlite": ["DELETE FROM fulltext WHERE rowid = ?"],
    "postgresql": [
        "DELETE FROM fulltext WHERE number = %s",
        "DELETE FROM fulltext_segments WHERE number = %s",
    ],
}
_PURGE = {
    "sqlite": [
        "INSERT INTO fulltext (fulltext) VALUES ('optimize')",
        "DELETE FROM vocabulary WHERE term NOT IN (SELECT term FROM fulltext_terms)",
    ],
    # The slow scan takes no lock. Its results are rechecked under the table lock.
    "postgresql": [
        """CREATE TEMPORARY TABLE unused_terms AS SELECT term FROM vocabulary
           EXCEPT SELECT unnest(tsvector_to_array(terms)) FROM fulltext
           EXCEPT SELECT unnest(tsvector_to_array(terms)) FROM fulltext_segments""",
        "LOCK TABLE vocabulary IN SHARE ROW EXCLUSIVE MODE",
        """DELETE FROM vocabulary WHERE term IN (
               SELECT term FROM unused_terms
               WHERE NOT EXISTS (SELECT FROM fulltext WHERE terms @@ term::tsquery OFFSET 0)
               AND NOT EXISTS (
                   SELECT FROM fulltext_segments WHERE terms @@ term::tsquery OFFSET 0))""",
        "DROP TABLE unused_terms",
    ],
}


def create(connection: Connection) -> None:
    for statement in _DDL[connection.dialect.name]:
        connection.exec_driver_sql(statement)


def rebuild(connection: Connection) -> None:
    """Replace the index by one of all stored articles, made with the current tokeniser."""
    for name in _DROP[connection.dialect.name].split():
        connection.exec_driver_sql(f"DROP TABLE {name}")
    create(connection)
    add_all(connection)


def add_all(connection: Connection) -> None:
    """Add every stored article to the index, which must be empty."""
    texts = table("article_texts", column("number"), column("title"), column("body"))
    articles = table("articles", column("number"), column("language"))
    query = select(texts, articles.c.language).where(articles.c.number == texts.c.number)
    result = connection.execute(query, execution_options={"yield_per": REBUILD_BATCH_SIZE})
    for partition in result.partitions():
        add(connection, map(tuple, partition))


def add(connection: Connection, rows: Iterable[Row]) -> None:
    """Index articles. An edited article must be removed first."""
    documents = [
        (number, extract_index_terms(title, language), extract_index_terms(body, language))
        for number, title, body, language in rows
    ]
    if not documents:
        return
    terms = set(chain.from_iterable(chain(title, body) for _, title, body in documents))
    keys = _encode_json([(key, term) for term in terms for key in compute_vocabulary_keys(term)])
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(
            "INSERT INTO fulltext (rowid, title, body) VALUES (?, ?, ?)",
            [(number, " ".join(title), " ".join(body)) for number, title, body in documents],
        )
        connection.exec_driver_sql(
            """INSERT OR IGNORE INTO vocabulary
               SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)""",
            (keys,),
        )
    else:
        _insert_tsvectors(connection, documents)
        # Concurrent writers insert in one order, so that they cannot deadlock.
        connection.exec_driver_sql(
            """INSERT INTO vocabulary SELECT value ->> 0, value ->> 1
               FROM jsonb_array_elements(%s::jsonb)
               ORDER BY (value ->> 1) COLLATE "C", (value ->> 0) COLLATE "C"
               ON CONFLICT DO NOTHING""",
            (keys,),
        )


def remove(connection: Connection, numbers: Iterable[int]) -> None:
    """Remove the articles in `numbers` from the index. Their terms stay until `purge`."""
    if rows := [(number,) for number in numbers]:
        for statement in _REMOVE[connection.dialect.name]:
            connection.exec_driver_sql(statement, rows)


def purge(connection: Connection) -> None:
    """Drop the words of removed articles from the index and the vocabulary.

    This reads the whole index. The freed pages are wiped by the caller's VACUUM afterwards, which
    on PostgreSQL must be VACUUM (FULL, ANALYZE) and include this module's tables.
    """
    for statement in _PURGE[connection.dialect.name]:
        connection.exec_driver_sql(statement)


def _insert_tsvectors(
    connection: Connection, documents: Iterable[tuple[int, list[str], list[str]]]
) -> None:
    tsvectors: dict[int, str] = {}
    segments: list[tuple[int, str]] = []
    for number, title, body in documents:
        if _fits_tsvector(title + body):
            tsvectors[number] = _format_tsvector(title, body)
        else:
            tsvectors[number] = ""
            segments += [(number, _format_tsvector(terms, [])) for terms in _split_terms(title)]
            segments += [(number, _format_tsvector([], terms)) for terms in _split_terms(body)]
    connection.exec_driver_sql(
        "INSERT INTO fulltext SELECT key::bigint, value::tsvector FROM json_each_text(%s)",
        (_encode_json(tsvectors),),
    )
    if segments:
        connection.exec_driver_sql(
            "INSERT INTO fulltext_segments VALUES (%s, %s::text::tsvector)", segments
        )


def _fits_tsvector(terms: list[str]) -> bool:
    return len(terms) <= MAX_OCCURRENCES or (
        len(terms) <= MAX_TERMS
        and max(Counter(terms).values()) <= MAX_OCCURRENCES
        and len("".join(terms).encode()) <= MAX_TERM_BYTES
    )


def _split_terms(terms: list[str]) -> Iterator[list[str]]:
    """Halve `terms` into overlapping segments until each fits in a tsvector."""
    if _fits_tsvector(terms):
        yield terms
    else:
        middle = (len(terms) - SEGMENT_OVERLAP) // 2
        yield from _split_terms(terms[: middle + SEGMENT_OVERLAP])
        yield from _split_terms(terms[middle:])


def _format_tsvector(title: list[str], body: list[str]) -> str:
    """Give the title the weight A, and leave a gap so that no phrase spans title and body."""
    entries = [f"{term}:{position}A" for position, term in enumerate(title, 1)]
    entries += [f"{term}:{position}" for position, term in enumerate(body, len(title) + 2)]
    return " ".join(entries)


def _encode_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
