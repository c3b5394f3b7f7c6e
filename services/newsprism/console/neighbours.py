"""Explaining a label by its nearest neighbours."""

from collections.abc import Sequence

from msgspec import Struct

from newsprism.console.backend import ConsoleBackend
from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.encoding.articles import stack_vectors
from newsprism.models.model import Model
from newsprism.storage.queries.articles import read_articles, select_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import ArticleView
from newsprism.storage.vectors import read_vectors

NEIGHBOUR_COUNT = 3
MEMBER_SAMPLE_SIZE = 500  # Neighbours are searched among this many of a topic's latest articles.


class NeighbourView(Struct):
    headline: str
    similarity: float
    key: str | None = None  # None for an example in the model


def find_nearest_neighbours(
    backend: ConsoleBackend, reader: Reader, topic: str, articles: Sequence[ArticleView]
) -> list[NeighbourView]:
    """Return the model's examples of `topic` that are nearest to the centroid of `articles`.

    A discovered topic has no examples, so its own nearest members are returned.
    """
    if not articles:
        return []
    profile, article_numbers = reader.profile, [view.number for view in articles]
    centroid = normalize_vectors(
        read_vectors(reader.connection, article_numbers, profile.dimensions)[1].mean(axis=0)
    )
    model = backend.dependencies.models.load_current()
    if model.summary.fingerprint == profile.fingerprint and (
        examples := find_nearest_examples(model, centroid, topic)
    ):
        return examples

    members = select_articles(reader, Filter(topics=(topic,)), "latest", MEMBER_SAMPLE_SIZE).numbers
    if not (members := [number for number in members if [number] != article_numbers]):
        return []
    numbers, vectors = read_vectors(reader.connection, members, profile.dimensions)
    cosines = dict(zip(numbers, (vectors @ centroid).tolist(), strict=True))
    nearest = sorted(cosines, key=cosines.__getitem__, reverse=True)[:NEIGHBOUR_COUNT]
    return [
        NeighbourView(view.headline, round(cosines[view.number], 3), view.article.key)
        for view in read_articles(reader, nearest)
    ]


def find_nearest_examples(model: Model, vector: Floats, topic: str) -> list[NeighbourView]:
    """Return the exemplars of `topic` in `model` that are nearest to the unit `vector`."""
    examples = [example for example in model.exemplars.examples if topic in example.labels]
    if not examples:
        return []
    cosines = stack_vectors([example.item for example in examples]) @ vector
    rows = (-cosines).argsort()[:NEIGHBOUR_COUNT]
    return [NeighbourView(examples[row].headline, round(float(cosines[row]), 3)) for row in rows]
