"""Article listing, counting and export."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import func, select

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import InvalidInput, NotFound
from newsprism.storage.articles import read_labeled
from newsprism.storage.opening import State
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.reader import Reader, is_period_filter, open_reader
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.queries.sql import build_in_condition, sanitize_text
from newsprism.storage.queries.views import ArticleView, Page, check_range
from newsprism.storage.schema import article_texts, articles
from newsprism.text.query.excerpts import (
    EXCERPT_LENGTH,
    create_excerpt,
    find_matching_sentence,
    split_whole_sentences,
)
from newsprism.text.query.patterns import Pattern
from newsprism.text.query.syntax import About, iter_leaves

Order = Literal["latest", "earliest", "relevance", "arrival"]

EXPORT_PAGE_SIZE = 1000  # articles per transaction
MAX_HEADLINE_LENGTH = 200  # characters


class ArticleNotFoundError(NotFound):
    def __init__(self, key: str) -> None:
        super().__init__(f"no article has the key {sanitize_text(key)}")
        self.key = key


class SelectedArticles(NamedTuple):
    """Article numbers, with the patterns and semantic scores of the queries that selected them."""

    numbers: Sequence[int]
    patterns: list[Pattern] | None  # None without a query
    scores: dict[int, float]


def list_articles(
    reader: Reader,
    filter: Filter = EMPTY_FILTER,
    *,
    skip: int = 0,
    limit: int = 20,
    order: Order = "latest",
) -> Page[ArticleView]:
    """Return a page of articles. Ties in time are ordered by number, so pages never overlap.

    The `order` "relevance" sorts by semantic score, and equals "latest" without an about: phrase.
    """
    check_range(skip, limit)
    if order == "relevance" and _collect_scores(reader, filter):
        ranking = select_article_numbers(reader, filter, order)
        numbers, total = ranking[skip : skip + limit], len(ranking)
    elif filter.queries:  # Materialise the matches once, for both sorting and counting.
        matches = select(reader.select_timeline(filter)).cte().prefix_with("MATERIALIZED")
        rows, total = reader.fetch_page(select(matches), _build_order(matches, order), skip, limit)
        numbers = [row.number for row in rows]
    else:
        timeline = reader.select_timeline(filter)
        query = select(timeline.c.number).order_by(*_build_order(timeline, order))
        numbers = reader.connection.scalars(query.offset(skip).limit(limit)).all()
        total = count_articles(reader, filter)
    return reader.create_page(read_articles(reader, numbers, filter), total, skip, filter)


def count_articles(reader: Reader, filter: Filter = EMPTY_FILTER) -> int:
    if reader.simplify_filter(filter).muted or not is_period_filter(replace(filter, muted=True)):
        return reader.count_rows(reader.select_timeline(filter))
    # No index covers muting, so subtract the few muted articles from the period's count.
    period = reader.select_timeline(Filter(since=filter.since, until=filter.until))
    excluded = select(articles.c.number).where(reader.build_excluded_condition(filter))
    return reader.count_rows(period) - reader.count_rows(excluded)


def get_article(reader: Reader, key: str) -> ArticleView:
    query = select(article_texts.c.number).where(article_texts.c.key == sanitize_text(key))
    if (number := reader.connection.scalar(query)) is None:
        raise ArticleNotFoundError(key)
    return read_articles(reader, [number])[0]


def read_articles(
    reader: Reader, numbers: Sequence[int], filter: Filter = EMPTY_FILTER
) -> list[ArticleView]:
    """Return the existing articles among `numbers`, in order, with what matched `filter`."""
    return _read_views(reader, _create_selection(reader, numbers, filter))


def export_articles(
    state: State, filter: Filter = EMPTY_FILTER, embed: Embed | None = None
) -> Iterator[ArticleView]:
    """Return an iterator over the current matches of `filter`, which is evaluated eagerly."""
    with open_reader(state, embed) as reader:
        return read_selection(state, select_articles(reader, filter))


def select_articles(
    reader: Reader, filter: Filter, order: Order = "arrival", limit: int | None = None
) -> SelectedArticles:
    """Select the numbers of the articles that match `filter`.

    An unfiltered selection in arrival order is a `range`, which may include deleted numbers. Any
    other takes eight bytes per article.
    """
    if (filter, order, limit) == (EMPTY_FILTER, "arrival", None):
        first_number = reader.connection.scalar(select(func.min(articles.c.number))) or 1
        return SelectedArticles(range(first_number, reader.last_number + 1), None, {})
    return _create_selection(reader, select_article_numbers(reader, filter, order, limit), filter)


def read_selection(
    state: State,
    selection: SelectedArticles,
    annotate: Callable[[Reader, list[ArticleView]], None] = lambda reader, views: None,
    embed: Embed | None = None,
) -> Iterator[ArticleView]:
    """Yield the articles page by page, with no transaction open between pages.

    `annotate` is called in each page's transaction, whose reader has `embed`.
    """
    for start in range(0, len(selection.numbers), EXPORT_PAGE_SIZE):
        numbers = selection.numbers[start : start + EXPORT_PAGE_SIZE]
        with open_reader(state, embed) as reader:
            page = _read_views(reader, selection._replace(numbers=numbers))
            annotate(reader, page)
        yield from page


def add_bodies(reader: Reader, views: Sequence[ArticleView]) -> None:
    """Set the `body` of each of `views`."""
    texts, numbers = article_texts.c, [view.number for view in views]
    query = select(texts.number, texts.body)
    rows = reader.connection.execute(
        query.where(build_in_condition(reader.connection, texts.number, numbers))
    )
    bodies = {row.number: row.body for row in rows}
    for view in views:
        view.body = bodies[view.number]


def select_article_numbers(
    reader: Reader, filter: Filter, order: Order, limit: int | None = None
) -> Sequence[int]:
    timeline = reader.select_timeline(filter)
    query = select(timeline.c.number).order_by(*_build_order(timeline, order))
    if order == "relevance" and (scores := _collect_scores(reader, filter)):
        numbers = reader.connection.scalars(query)
        return sorted(numbers, key=lambda number: -scores.get(number, 0))[:limit]
    query = query.limit(limit).execution_options(stream_results=limit is None)
    return array("q", reader.connection.scalars(query))


def _build_order(timeline: Any, order: Order) -> list[Any]:
    if order not in get_args(Order):
        raise InvalidInput(f"order must be one of {', '.join(get_args(Order))}, not {order!r}")
    if order == "arrival":
        return [timeline.c.number]
    columns = [timeline.c.time, timeline.c.number]
    return columns if order == "earliest" else [column.desc() for column in columns]


def _create_selection(reader: Reader, numbers: Sequence[int], filter: Filter) -> SelectedArticles:
    patterns = reader.list_patterns(filter)
    scores = _collect_scores(reader, filter)
    return SelectedArticles(numbers, patterns if filter.queries else None, scores)


def _collect_scores(reader: Reader, filter: Filter) -> dict[int, float]:
    """Return each article's maximum score over the non-negated about: phrases of `filter`."""
    max_scores: dict[int, float] = {}
    for query in map(reader.parse_query, filter.queries):
        for leaf, is_positive in iter_leaves(query.root):
            if is_positive and isinstance(leaf, About):
                for number, score in reader.get_scores(leaf, filter).by_number.items():
                    max_scores[number] = max(score, max_scores.get(number, 0))
    return max_scores


def _read_views(reader: Reader, selection: SelectedArticles) -> list[ArticleView]:
    numbers, patterns, scores = selection
    texts = article_texts.c
    body = texts.body if patterns else func.substr(texts.body, 1, 4 * EXCERPT_LENGTH)
    query = (
        select(*articles.c["number", "time", "dated", "topic", "publisher"])
        .add_columns(texts.corrected, texts.passage, body.label("body"))
        .join_from(articles, article_texts, articles.c.number == texts.number)
        .where(build_in_condition(reader.connection, articles.c.number, numbers))
    )
    rows_by_number = {row.number: row for row in reader.connection.execute(query)}
    rows = [rows_by_number[number] for number in numbers if number in rows_by_number]
    labeled = read_labeled(reader.connection, [row.number for row in rows])
    views = []
    for row, article in zip(rows, labeled, strict=True):
        headline = article.title or create_excerpt(
            next(iter(split_whole_sentences(row.body)), ""), MAX_HEADLINE_LENGTH
        )
        view = ArticleView(
            article=article,
            number=row.number,
            headline=headline,
            time=timestamp_to_datetime(row.time),
            dated=row.dated,
            publisher=row.publisher,
            excerpt=create_excerpt(row.body),
            passage=row.passage or article.title,
            muted=row.topic in reader.muted_topics,
            corrected=row.corrected,
            score=scores.get(row.number),
        )
        if patterns is not None:
            sentence = find_matching_sentence(article.title, row.body, article.language, patterns)
            view.sentence = sentence or headline
        views.append(view)
    return views
