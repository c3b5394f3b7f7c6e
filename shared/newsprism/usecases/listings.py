"""Use cases that list and show topics and stories."""

from dataclasses import replace
from typing import NamedTuple

from newsprism.storage.queries import stories as story_queries
from newsprism.storage.queries import topics as topic_queries
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.counts import FacetCounts, count_by_facets
from newsprism.storage.queries.lookup import Facet
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.topics import TopicStatus
from newsprism.storage.queries.views import ArticleView, Page, Story, Topic
from newsprism.storage.schema.reading import MIN_SIZE
from newsprism.usecases.filter_queries import format_field_query
from newsprism.usecases.selection import Selection

FACETS: tuple[Facet, ...] = "source", "language", "country"


class TopicDetails(NamedTuple):
    topic: Topic  # Its count is that of all its articles.
    articles: Page[ArticleView]  # latest first
    facet_counts: dict[Facet, FacetCounts]


class StoryDetails(NamedTuple):
    story: Story
    keyphrases: list[str]
    articles: Page[ArticleView]  # earliest first


def list_topics(
    reader: Reader,
    selection: Selection,
    *,
    status: TopicStatus | None = None,
    include_muted: bool = False,
    only_muted: bool = False,
    min_size: int = MIN_SIZE,
    skip: int = 0,
    limit: int | None = None,
) -> Page[Topic]:
    """List the topics of the selected articles, largest first.

    Discovered topics with fewer than `min_size` articles are omitted, and so are muted topics
    unless `include_muted` or `only_muted` is set.
    """
    return topic_queries.list_topics(
        reader,
        replace(selection.resolve(reader), muted=include_muted),
        status=status,
        only_muted=only_muted,
        min_size=min_size,
        skip=skip,
        limit=limit,
    )


def get_topic(reader: Reader, id_or_name: str, selection: Selection) -> Topic:
    """Return a topic with its count of selected articles."""
    return topic_queries.get_topic(reader, id_or_name, selection.resolve(reader))


def show_topic(
    reader: Reader,
    id_or_name: str,
    selection: Selection,
    *,
    skip: int = 0,
    limit: int = 20,
    facet_limit: int = 10,
) -> TopicDetails:
    """Return a topic with a page of its selected articles, and their counts by `FACETS`."""
    topic = topic_queries.get_topic(reader, id_or_name)
    filter = restrict_to_topic(selection, topic.id).resolve(reader)
    articles = list_articles(reader, filter, skip=skip, limit=limit)
    return TopicDetails(topic, articles, count_by_facets(reader, filter, FACETS, limit=facet_limit))


def restrict_to_topic(selection: Selection, topic_id: str) -> Selection:
    """Intersect `selection` with a topic. Values of `topics` are ORed, so this may need a query."""
    filter = selection.filter
    if filter.topics in ((), (topic_id,)):
        return selection.replace_filter(topics=(topic_id,))
    query = format_field_query("topic", topic_id)
    return selection.replace_filter(queries=tuple(dict.fromkeys((*filter.queries, query))))


def list_stories(
    reader: Reader,
    selection: Selection,
    *,
    emerging: bool = False,
    include_muted: bool = False,
    skip: int = 0,
    limit: int = 20,
) -> Page[Story]:
    """List the stories of the selected articles, in descending order of independent sources.

    Articles of muted topics count only with `include_muted`, or if `selection` names topics.
    """
    filter = selection.resolve(reader)
    filter = replace(filter, muted=include_muted or bool(filter.topics))
    return story_queries.list_stories(reader, filter, emerging=emerging, skip=skip, limit=limit)


def get_story(reader: Reader, id: str, selection: Selection) -> Story:
    """Return a story with the aggregates of its selected articles."""
    return story_queries.get_story(reader, id, selection.resolve(reader))


def show_story(
    reader: Reader, id: str, selection: Selection, language: str, *, skip: int = 0, limit: int = 200
) -> StoryDetails:
    """Return a story with its keyphrases in `language`, and a page of its selected articles."""
    filter = selection.replace_filter(stories=(id,)).resolve(reader)
    return StoryDetails(
        story_queries.get_story(reader, id, filter),
        story_queries.extract_story_keyphrases(reader, id, language),
        list_articles(reader, filter, skip=skip, limit=limit, order="earliest"),
    )
