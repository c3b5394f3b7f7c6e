"""Stored articles as `Embedded` records, for scoring and training."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from newsprism.core.arrays import dequantize, pack_vector
from newsprism.core.events import Article, Embedded, Embedding
from newsprism.storage.header import find_header
from newsprism.storage.schema import article_texts, articles, vectors
from newsprism.storage.statements import select_in

_EMBEDDED = (
    select(
        *article_texts.c["id", "key", "revision", "received_at", "title", "body", "url", "passage"],
        *articles.c["source", "language"],
        vectors.c.vector,
    )
    .join(articles, articles.c.number == article_texts.c.number)
    .join(vectors, vectors.c.key == article_texts.c.key)
)


def read_embedded(connection: Connection, keys: Iterable[str]) -> list[Embedded]:
    """Return the stored articles in `keys`, in that order."""
    keys, header, items = list(keys), find_header(connection), {}
    for row in select_in(connection, _EMBEDDED, article_texts.c.key, keys):
        assert header
        fields = row._asdict()
        passage, vector = fields.pop("passage"), pack_vector(dequantize(fields.pop("vector")))
        embedding = Embedding(vector, row.title if passage is None else passage, header.fingerprint)
        items[row.key] = Embedded(Article(**fields), embedding)
    return [items[key] for key in keys if key in items]


def get_article_keys(connection: Connection, numbers: Iterable[int]) -> list[str]:
    rows = select_in(connection, select(article_texts.c.key), article_texts.c.number, numbers)
    return [key for (key,) in rows]


def get_latest_model_version(connection: Connection) -> str | None:
    """Return the version of the model that labelled the latest article."""
    query = select(article_texts.c.model).order_by(article_texts.c.number.desc()).limit(1)
    version: str | None = connection.scalar(query)
    return version
