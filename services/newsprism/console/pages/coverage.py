"""The data of the topic volume charts, which several pages show."""

from collections.abc import Sequence
from typing import NamedTuple

from newsprism.console.axes import Axis
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import Topic
from newsprism.storage.queries.volumes import compute_topic_volumes

RANKING_LENGTH = 8  # values per facet in a page's sidebar


class TopicVolume(NamedTuple):
    topic: Topic
    counts: list[int]


def list_topic_volumes(
    reader: Reader, topics: Sequence[Topic], filter: Filter, axis: Axis
) -> list[TopicVolume]:
    counts = compute_topic_volumes(reader, filter, [topic.id for topic in topics], axis.edges)
    return [TopicVolume(topic, counts[topic.id]) for topic in topics]
