"""Which topics are listed under which names, and the order of the front page's stories."""

import numpy as np
import pytest
from sqlalchemy import update

from newsprism.console.rendering import starts_with_section
from newsprism.core.arrays import unpack_vector
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.queries.story_diversity import diversify_stories
from newsprism.storage.queries.topics import get_topic, list_top_topics, list_topics
from newsprism.storage.schema import topics
from tests.clustering.synthetic import PROFILE, ArticleFactory, Stages
from tests.harness.synthetic import store_articles


@pytest.fixture
def stages(make_storage_options):
    with Stages(**make_storage_options()) as stages:
        yield stages


def create_topics(stages, *names):
    """Create one discovered topic for each name, in descending order of size."""
    news = ArticleFactory()
    for index in range(len(names)):
        stages.discover(news.create_articles(news.create_subject(), 3 + len(names) - index))
    with open_reader(stages.state) as reader:
        ids = [topic.id for topic in list_top_topics(reader)]
    with stages.state.database.write() as connection:
        for id, name in zip(ids, names, strict=True):
            connection.execute(update(topics).where(topics.c.id == id).values(name=name))
    return ids


def test_topic_named_after_section_is_unlisted_but_reachable(stages):
    generic_id, _ = create_topics(stages, "Business", "Veltra")
    with open_reader(stages.state) as reader:
        page = list_topics(reader)
        assert ([topic.name for topic in page.items], page.total) == (["Veltra"], 1)
        assert list_top_topics(reader) == page.items
        assert get_topic(reader, generic_id).articles == 5
        assert len(list_top_topics(reader, min_size=1)) == 2
    with stages.state.database.write() as connection:
        connection.execute(update(topics).where(topics.c.id == generic_id).values(curated=True))
    with open_reader(stages.state) as reader:
        assert [topic.name for topic in list_top_topics(reader)] == ["Business", "Veltra"]


def test_duplicate_topic_name_is_qualified_by_largest_story(stages):
    _, second_id = create_topics(stages, "Veltra", "veltra")
    with open_reader(stages.state) as reader:
        story = list_top_stories(reader, Filter(topics=(second_id,)))[0]
        names = [topic.name for topic in list_topics(reader).items]
    assert names == ["Veltra", f"veltra: {story.name}"]


def test_second_story_of_running_story_moves_to_end(stages):
    news = ArticleFactory()
    strike, flood = news.create_subject(), news.create_subject()
    stories = [("strike", strike, 5), ("talks", strike, 4), ("flood", flood, 3)]
    items = [
        item
        for id, subject, count in stories
        for item in news.create_articles(subject, count, meta={"story": id})
    ]
    vectors = np.stack([unpack_vector(item.embedding.vector) for item in items])
    store_articles(stages.state, [item.article for item in items], vectors, PROFILE)
    with open_reader(stages.state) as reader:
        ranked = diversify_stories(reader, list_top_stories(reader))
    assert [story.id for story in ranked] == ["strike", "flood", "talks"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Politics", True), ("Politics: Ukraine, Europe", True), ("Politics of water", False)],
)
def test_breadcrumb_omits_section_that_topic_name_repeats(name, expected):
    assert starts_with_section(name, "politics and government") is expected
