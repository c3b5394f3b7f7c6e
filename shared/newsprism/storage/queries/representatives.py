"""Selection of the articles that best represent a topic, a story or any other filter."""

from collections.abc import Sequence
from itertools import chain

from sqlalchemy import select

from newsprism.core.arrays import Floats
from newsprism.storage.queries.articles import read_articles, select_article_numbers
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import build_in_condition
from newsprism.storage.queries.views import ArticleView
from newsprism.storage.schema import articles
from newsprism.storage.statements import AnyRow
from newsprism.storage.vectors import read_vectors

SAMPLE_SIZE = 60  # latest articles among which representatives are selected


def select_representative_articles(
    reader: Reader, filter: Filter = EMPTY_FILTER, limit: int = 3
) -> list[ArticleView]:
    """Return the original articles nearest to the centroid of the matches of `filter`.

    A publisher repeats only if there are fewer than `limit` publishers.
    """
    return select_representatives_per_group(reader, filter, [filter], limit)[0]


def select_representatives_per_group(
    reader: Reader, filter: Filter, groups: Sequence[Filter], limit: int
) -> list[list[ArticleView]]:
    """Return `select_representative_articles` for each of `groups`, which subdivide `filter`."""
    samples = [select_article_numbers(reader, group, "latest", SAMPLE_SIZE) for group in groups]
    if not any(samples):
        return [[] for _ in groups]
    connection = reader.connection
    numbers, vectors = read_vectors(connection, set(chain(*samples)), reader.profile.dimensions)
    indexes = {number: index for index, number in enumerate(numbers)}
    query = select(*articles.c["number", "time", "publisher", "duplicate_of"])
    query = query.where(build_in_condition(connection, articles.c.number, numbers))
    rows = {row.number: row for row in connection.execute(query)}
    rankings = []
    for sample in samples:
        members = sorted(indexes.keys() & sample)
        member_rows = [rows[number] for number in members]
        member_vectors = vectors[[indexes[number] for number in members]]
        rankings.append(_rank_originals(member_rows, member_vectors)[:limit] if members else [])
    views = {view.number: view for view in read_articles(reader, [*chain(*rankings)], filter)}
    return [[views[number] for number in ranking] for ranking in rankings]


def _rank_originals(rows: list[AnyRow], vectors: Floats) -> list[int]:
    """Return the originals' numbers by centroid similarity, each publisher's best one first."""
    similarities = (vectors @ vectors.mean(axis=0)).round(4).tolist()
    scores = {row.number: score for row, score in zip(rows, similarities, strict=True)}
    originals = [row for row in rows if row.duplicate_of is None] or rows[:1]
    ranking = sorted(originals, key=lambda row: (-scores[row.number], row.time, row.number))
    best_by_publisher = {row.publisher: row for row in reversed(ranking)}
    ranking.sort(key=lambda row: best_by_publisher[row.publisher] is not row)
    return [row.number for row in ranking]
