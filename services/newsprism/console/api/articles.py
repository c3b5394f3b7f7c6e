"""API routes that label, list, search and export articles."""

import json
import time
from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from msgspec import Struct

from newsprism.console.api.downloads import create_download_response
from newsprism.console.api.endpoints import Endpoints, Limit, Listing, RawBody
from newsprism.console.backend import LabelResult
from newsprism.console.neighbours import NeighbourView, find_nearest_neighbours
from newsprism.console.parameters import Backend, Number, SelectionParameters
from newsprism.console.permissions import requires
from newsprism.core.events import Labeled
from newsprism.errors import InvalidInput
from newsprism.intake import decode_article
from newsprism.rendering.articles import write_articles
from newsprism.storage.queries.articles import Order
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.search import Explanation, explain_queries
from newsprism.storage.queries.views import ArticleView
from newsprism.usecases.search import search_articles, show_article, stream_articles
from newsprism.usecases.selection import Selection

api = Endpoints("Articles")

_FIELDS = ("id", "title", "body", "url", "source", "language", "published_at")
_SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in _FIELDS}}

WithBody = Annotated[bool, Query(description="Whether to include the whole stored text")]


class ArticleEntry(Struct):
    """A stored article. With a query, `sentence` is what matched, and `score` is 1 or more."""

    article: Labeled
    headline: str
    time: datetime
    excerpt: str
    score: float | None
    sentence: str | None
    watches: list[str]  # the names of the watches that it matches
    body: str | None  # only with `body=true`


class ExplainedArticle(Struct):
    article: Labeled
    examples: list[NeighbourView]
    body: str
    watches: list[str]


@api("POST", "/label", requestBody={"content": {"application/json": {"schema": _SCHEMA}}})
@requires("read")
def label(backend: Backend, raw: RawBody, store: bool = True) -> LabelResult:
    """Label one article, and store it if this console owns the state and `store` is true."""
    return backend.label(decode_article(raw, time.time(), backend.settings), store)


@api("GET", "/search")
@requires("read")
def search(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    order: Order = "relevance",
    limit: Limit = 20,
    skip: Number = 0,
    body: WithBody = False,
) -> Listing[ArticleEntry]:
    """List the articles that match `q`. The header X-Read-As says how each query was parsed."""
    if not selection.filter.queries:
        raise InvalidInput("the parameter q is required")
    with backend.read() as reader:
        return list_entries(request, reader, selection.resolve(reader), order, skip, limit, body)


@api("GET", "/explain")
@requires("read")
def explain(backend: Backend, selection: SelectionParameters) -> list[Explanation]:
    """Explain how each `q` is parsed, with the stored spellings that it matches."""
    with backend.read() as reader:
        return explain_queries(reader, selection.resolve(reader))


@api("GET", "/articles")
@requires("read")
def articles(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    order: Order = "latest",
    limit: Limit = 20,
    skip: Number = 0,
    body: WithBody = False,
) -> Listing[ArticleEntry]:
    """List the selected articles."""
    with backend.read() as reader:
        return list_entries(request, reader, selection.resolve(reader), order, skip, limit, body)


@api("GET", "/articles/{key}")
@requires("read")
def article(backend: Backend, key: str) -> ExplainedArticle:
    """Return an article with its whole stored text, and the examples that explain its topic."""
    with backend.read() as reader:
        view = show_article(reader, key).view
        examples = find_nearest_neighbours(backend, reader, view.article.topics[0].id, [view])
    return ExplainedArticle(view.article, examples, view.body or "", view.watches or [])


@api("GET", "/export")
@requires("read")
def export(
    backend: Backend,
    selection: SelectionParameters,
    format: Literal["jsonl", "csv", "xlsx"] = "jsonl",
    body: WithBody = False,
) -> Response:
    """Download all the selected articles, as `newsprism export` writes them."""
    state, embed = backend.readable_state, backend.dependencies.embed
    views = stream_articles(state, selection, embed, with_body=body).articles
    write = partial(write_articles, views, format, zone=backend.zone)
    return create_download_response("articles", format, write)


def list_entries(
    request: Request,
    reader: Reader,
    filter: Filter,
    order: Order,
    skip: int,
    limit: int,
    with_body: bool = False,
) -> Listing[ArticleEntry]:
    result = search_articles(
        reader, Selection(filter), skip=skip, limit=limit, order=order, with_body=with_body
    )
    entries = [create_article_entry(view, filter) for view in result.page.items]
    listing = Listing.from_page(request, result.page, entries)
    if descriptions := [explanation.read_as for explanation in result.explanations]:
        listing.headers["X-Read-As"] = json.dumps(descriptions)  # JSON escapes keep it ASCII.
    return listing


def create_article_entry(view: ArticleView, filter: Filter = EMPTY_FILTER) -> ArticleEntry:
    score = view.score or (1.0 if filter.queries else None)
    return ArticleEntry(
        view.article,
        view.headline,
        view.time,
        view.excerpt,
        score,
        view.sentence,
        view.watches or [],
        view.body,
    )
