"""Use cases that search, export and count articles."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from newsprism.storage.alerts.watches import Watch
from newsprism.storage.opening import State
from newsprism.storage.queries.articles import (
    Order,
    add_bodies,
    get_article,
    read_selection,
    select_articles,
)
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.storage.queries.search import Explanation, SearchResult, explain_queries, search
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.queries.stories import get_story
from newsprism.storage.queries.trends import Step, Trends, compute_trends
from newsprism.storage.queries.views import ArticleView, Story
from newsprism.usecases.selection import Selection
from newsprism.usecases.watch_matches import WatchMatcher


class ArticleStream(NamedTuple):
    articles: Iterator[ArticleView]
    total: int  # With a query, this counts all matches, whatever the limit.
    explanations: list[Explanation]


class ArticleDetails(NamedTuple):
    view: ArticleView  # with its `body` and `watches`
    story: Story
    watches: list[Watch]  # those that it matches


def search_articles(
    reader: Reader,
    selection: Selection,
    *,
    skip: int = 0,
    limit: int = 20,
    order: Order = "relevance",
    with_body: bool = False,
) -> SearchResult:
    """Return a page of the selected articles, and an explanation of each query."""
    result = search(reader, selection.resolve(reader), skip=skip, limit=limit, order=order)
    _annotate_views(WatchMatcher(reader), with_body, reader, result.page.items)
    return result


def stream_articles(
    state: State,
    selection: Selection,
    embed: Embed,
    *,
    order: Order = "arrival",
    limit: int | None = None,
    with_body: bool = False,
) -> ArticleStream:
    """Select articles now, and read them lazily. An invalid `selection` raises immediately."""
    with open_reader(state, embed) as reader:
        filter = selection.resolve(reader)
        matches = select_articles(reader, filter, order)
        explanations = explain_queries(reader, filter)
        annotate = partial(_annotate_views, WatchMatcher(reader), with_body)
    page = matches._replace(numbers=matches.numbers[:limit])
    articles = read_selection(state, page, annotate, embed)
    return ArticleStream(articles, len(matches.numbers), explanations)


def show_article(reader: Reader, key: str) -> ArticleDetails:
    """Return an article with its whole stored text, its story and the watches that it matches."""
    view = get_article(reader, key)
    add_bodies(reader, [view])
    watches = WatchMatcher(reader).annotate_views(reader, [view])[view.number]
    return ArticleDetails(view, get_story(reader, view.article.story.id), watches)


def compare_queries(
    reader: Reader, queries: Sequence[str], selection: Selection, zone: tzinfo, by: Step = "day"
) -> Trends:
    """Return the trend of each of `queries` within `selection`, in steps of `by` in `zone`."""
    return compute_trends(reader, queries, selection.resolve(reader), by, zone)


def _annotate_views(
    matcher: WatchMatcher, with_body: bool, reader: Reader, views: Sequence[ArticleView]
) -> None:
    matcher.annotate_views(reader, views)
    if with_body:
        add_bodies(reader, views)
