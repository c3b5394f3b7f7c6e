"""Re-ranking of stories, so that one running story does not fill the top of a list."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.storage.queries.articles import select_article_numbers
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.semantic import centre_vectors
from newsprism.storage.queries.views import Story
from newsprism.storage.vectors import read_vectors

CENTROID_SAMPLE_SIZE = 12  # latest articles from which a story's centroid is computed
MIN_RELATED_COSINE = 0.7  # between the centred centroids of two parts of one running story


def diversify_stories(reader: Reader, stories: Sequence[Story]) -> list[Story]:
    """Return `stories` with each one that resembles a higher-ranked one moved to the end."""
    if len(stories) < 3:
        return list(stories)
    centroids = _compute_centroids(reader, stories)
    is_repeat = (np.tril(centroids @ centroids.T, -1) >= MIN_RELATED_COSINE).any(axis=1)
    return [stories[index] for index in np.argsort(is_repeat, kind="stable")]


def _compute_centroids(reader: Reader, stories: Sequence[Story]) -> Floats:
    samples = [
        set(select_article_numbers(reader, Filter(stories=(id,)), "latest", CENTROID_SAMPLE_SIZE))
        for id in (story.id for story in stories)
    ]
    numbers, vectors = read_vectors(reader.connection, chain(*samples), reader.profile.dimensions)
    membership = np.array([[number in sample for number in numbers] for sample in samples])
    return normalize_vectors(membership @ centre_vectors(vectors, reader.profile))
