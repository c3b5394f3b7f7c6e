"""Embedding the stored articles again with another encoder."""

from collections.abc import Iterator
from tempfile import TemporaryFile

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, func, select, update

from newsprism.core.arrays import quantize
from newsprism.encoding.base import Encoder
from newsprism.errors import Conflict
from newsprism.storage import articles, counters, properties
from newsprism.storage.clusters import STORIES, TOPICS
from newsprism.storage.header import Header, read_header, write_header
from newsprism.storage.maintenance.replacement import drop_leases, replace_state
from newsprism.storage.opening import State
from newsprism.storage.schema import article_texts, vectors
from newsprism.storage.statements import batched
from newsprism.storage.vectors import store_vectors

BATCH_SIZE = 512  # articles


def replace_vectors(state: State, encoder: Encoder) -> int:
    """Re-embed every article, and return the article count.

    The new vectors are staged in a temporary file, and replace the old ones in one transaction.
    """
    with TemporaryFile(dir=state.settings.state) as staging:
        with state.database.read() as connection:
            version = _read_version(connection)
            for batch in batched(_read_passages(connection), BATCH_SIZE):
                keys, passages = zip(*batch, strict=True)
                embedded = zip(keys, map(quantize, encoder.encode(passages)), strict=True)
                staging.write(msgspec.json.Encoder().encode_lines(embedded))
        staging.seek(0)
        decode = msgspec.json.Decoder(tuple[str, bytes]).decode
        with replace_state(state) as (connection, staged_model):
            if _read_version(connection) != version:
                raise Conflict("the state changed during the reindex: stop the services and retry")
            for lines in batched(staging, BATCH_SIZE):
                store_vectors(connection, dict(map(decode, lines)))
            old = read_header(connection)
            write_header(connection, replace(Header.from_profile(encoder.profile), id=old.id))
            for tables in (TOPICS, STORIES):
                connection.execute(update(tables.clusters).values(summary=None))
            properties.remove(connection, "reach")  # Its weights belong to the old vectors.
            drop_leases(connection)
            if staged_model and old.fingerprint != encoder.profile.fingerprint:
                staged_model.mkdir()
            return articles.count_articles(connection)


def _read_version(connection: Connection) -> tuple[object, ...]:
    names = articles.COUNTER, TOPICS.name
    return read_header(connection).epoch, *(counters.read(connection, name) for name in names)


def _read_passages(connection: Connection) -> Iterator[tuple[str, str]]:
    """Yield each vector's key and passage, or the headline if only the clusterer has stored it."""
    query = select(vectors.c.key, func.coalesce(*article_texts.c["passage", "title"])).outerjoin(
        article_texts, article_texts.c.key == vectors.c.key
    )
    for key, passage in connection.execute(query, execution_options={"yield_per": BATCH_SIZE}):
        if passage is not None:
            yield key, passage
        elif pending := TOPICS.read_memberships(connection, [key]):
            yield key, pending[key].member.headline
