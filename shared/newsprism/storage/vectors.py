"""Storing the articles' embeddings, and nearest-neighbour search among them.

Vectors are stored in SQL under the article's `key`. Index points have the article's `number` as
their id, and are synced in order of `sequence`, which an edit renews. They are centred by
subtracting the encoder's mean vector, and hits are rescored with the vectors in SQL.
"""

from collections.abc import Callable, Iterable, Mapping

from sqlalchemy import Connection, select

from newsprism.core.arrays import Floats, dequantize_all, normalize_vectors
from newsprism.storage.collection import Collection, Point, Search
from newsprism.storage.database import Database
from newsprism.storage.header import Header, read_header
from newsprism.storage.index import VectorIndex
from newsprism.storage.schema import article_texts, articles, vectors
from newsprism.storage.statements import select_in, upsert_rows

_WITH_VECTORS = article_texts.join(vectors, vectors.c.key == article_texts.c.key)


def store_vectors(connection: Connection, by_key: Mapping[str, bytes]) -> None:
    rows = [{"key": key, "vector": vector} for key, vector in by_key.items()]
    upsert_rows(connection, vectors, rows)


def read_vectors(
    connection: Connection, numbers: Iterable[int], dimensions: int
) -> tuple[list[int], Floats]:
    """Return the stored articles' numbers among `numbers`, and a matrix of their unit vectors."""
    query = select(article_texts.c.number, vectors.c.vector).select_from(_WITH_VECTORS)
    rows = select_in(connection, query, article_texts.c.number, numbers)
    return [row.number for row in rows], dequantize_all([row.vector for row in rows], dimensions)


class ArticleIndex(VectorIndex):
    def __init__(self, database: Database, open_collection: Callable[[], Collection]) -> None:
        super().__init__(database, open_collection, articles.c.sequence, _read_points)

    def find_nearest(
        self, vector: Floats, limit: int, since: float | None = None, until: float | None = None
    ) -> list[tuple[int, float]]:
        """Return the nearest articles' numbers and centred cosines, in descending order."""
        with self._database.read() as connection:
            centre = read_header(connection).build_profile().centre
        direction = normalize_vectors(vector - centre)
        (hits,) = self.search([Search(direction, since, until)], limit)
        with self._database.read() as connection:
            numbers, matrix = read_vectors(connection, (hit.id for hit in hits), len(centre))
        scored = zip(
            numbers, (normalize_vectors(matrix - centre) @ direction).tolist(), strict=True
        )
        return sorted(scored, key=lambda hit: (-hit[1], hit[0]))


def _read_points(connection: Connection, header: Header, sequences: range) -> list[Point]:
    rows = connection.execute(
        select(articles.c.number, articles.c.time, vectors.c.vector)
        .select_from(articles.join(_WITH_VECTORS, article_texts.c.number == articles.c.number))
        .where(articles.c.sequence.between(sequences[0], sequences[-1]))
    ).all()
    centre = header.build_profile().centre
    centred = normalize_vectors(dequantize_all([row.vector for row in rows], len(centre)) - centre)
    return [
        Point(row.number, vector, row.time, row.time)
        for row, vector in zip(rows, centred, strict=True)
    ]
