"""The use case that summarises a period for the front page."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from newsprism.storage.queries.articles import count_articles, read_articles, select_article_numbers
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.queries.story_diversity import diversify_stories
from newsprism.storage.queries.topics import list_top_topics
from newsprism.storage.queries.views import ArticleView, Story, Topic
from newsprism.usecases.selection import Selection

LIST_LENGTH = 8
MIN_TOP_STORIES = 3  # The period's top stories are listed whenever they emerged.
STORY_CANDIDATE_COUNT = 2 * LIST_LENGTH  # top stories from which a diverse list is selected


class FrontPage(NamedTuple):
    article_count: int
    emerging_stories: list[Story]
    other_stories: list[Story]  # the top stories that did not emerge in the period
    is_top_story_emerging: bool
    top_topics: list[Topic]
    new_topics: list[Topic]
    latest_articles: list[ArticleView]


def build_front_page(reader: Reader, selection: Selection, founded_since: datetime) -> FrontPage:
    """Summarise the selected articles. Muted topics count in `article_count`, but are in no list.

    `new_topics` were discovered at or after `founded_since`.
    """
    filter = selection.resolve(reader)
    unmuted = replace(filter, muted=False)
    latest_numbers = select_article_numbers(reader, unmuted, "latest", LIST_LENGTH)
    return FrontPage(
        count_articles(reader, filter),
        *_select_stories(reader, unmuted),
        list_top_topics(reader, unmuted, limit=LIST_LENGTH),
        list_top_topics(reader, unmuted, founded_since=founded_since, limit=LIST_LENGTH),
        read_articles(reader, latest_numbers),
    )


def _select_stories(reader: Reader, filter: Filter) -> tuple[list[Story], list[Story], bool]:
    """Return the emerging stories, the others, and whether the top story is an emerging one."""
    emerging = list_top_stories(reader, filter, emerging=True, limit=STORY_CANDIDATE_COUNT)
    limit = STORY_CANDIDATE_COUNT if len(emerging) < LIST_LENGTH else MIN_TOP_STORIES
    top_stories = list_top_stories(reader, filter, limit=limit)
    emerging_ids = {story.id for story in emerging}
    others = [story for story in top_stories if story.id not in emerging_ids]
    required = [story for story in others if story in top_stories[:MIN_TOP_STORIES]]
    ranking = diversify_stories(reader, emerging + others[len(required) :])
    optional = sorted(ranking, key=lambda story: story.id not in emerging_ids)
    optional = optional[: LIST_LENGTH - len(required)]
    return (
        [story for story in optional if story.id in emerging_ids],
        required + [story for story in optional if story.id not in emerging_ids],
        bool(top_stories) and top_stories[0].id in emerging_ids,
    )
