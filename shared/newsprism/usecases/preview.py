"""Labelling an article without storing it."""

from collections.abc import Container, Iterable
from typing import Any

from msgspec.structs import replace

from newsprism.core.events import Article, Event, Labeled
from newsprism.core.stage import Stage
from newsprism.models import ModelRepository
from newsprism.storage.clustering_stage import ClusteringStage
from newsprism.storage.clusters import STORIES, TOPICS
from newsprism.storage.embedded import get_latest_model_version
from newsprism.storage.opening import State
from newsprism.storage.queries.reader import Reader

TypedStage = tuple[Container[type[Event]], Stage[Any]]  # a stage after its input types


def preview_article(state: State, stages: Iterable[TypedStage], article: Article) -> Labeled:
    """Pass `article` through `stages`, and roll back those that have state.

    A topic or a story that the article would create has an empty id.
    """
    events: list[Event] = [article]
    for input_types, stage in stages:
        if type(events[0]) in input_types:
            run = stage.preview if isinstance(stage, ClusteringStage) else stage.process
            events = list(run(events))
    labeled = events[0]
    assert isinstance(labeled, Labeled)
    topic, story = labeled.topics[0], labeled.story
    with state.database.read() as connection:
        if labeled.status == "new" and not TOPICS.get(connection, [topic.id]):
            labeled = replace(labeled, topics=[replace(topic, id="")])
        if not STORIES.get(connection, [story.id]):
            labeled = replace(labeled, story=replace(story, id=""))
    return labeled


def has_model_mismatch(reader: Reader, models: ModelRepository) -> bool:
    """Return whether the latest stored article was labelled by no version in `models`."""
    versions = {None, *(summary.version for summary in models.list_versions())}
    return get_latest_model_version(reader.connection) not in versions
