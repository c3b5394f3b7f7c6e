"""The search page, the facet counts page and the article page."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from newsprism.console.choices import get_facet_names
from newsprism.console.neighbours import find_nearest_neighbours
from newsprism.console.pages.responses import PAGE_SIZE, Skip, render_page
from newsprism.console.parameters import Backend, SelectionParameters, Values
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.errors import BadRecord, NotFound
from newsprism.storage.queries.articles import Order, count_articles
from newsprism.storage.queries.counts import count_by_facet
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.lookup import Facet
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.tones import resolve_subject_ids
from newsprism.storage.queries.topic_resolution import resolve_topic
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.parser import parse_query
from newsprism.usecases import reviews
from newsprism.usecases.entities import explain_article_tones, explain_tones
from newsprism.usecases.filter_queries import format_filter_query
from newsprism.usecases.search import search_articles, show_article

router = APIRouter()

_DROPDOWN_FACETS: tuple[Facet, ...] = "section", "language", "country"
_FORM_FIELDS = "q", "topic", "source", *_DROPDOWN_FACETS  # The form shows each one's first value.


class SyntaxErrorLocation(NamedTuple):
    query: str
    before: str
    character: str
    after: str


@router.get("/search")
@requires("read")
def render_search(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    order: Order = "relevance",
) -> Response:
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone, default_days=0)
        parameters, queries = request.query_params, period.filter.queries
        context: dict[str, Any] = {
            "period": period,
            "options": {facet: get_facet_names(reader, facet) for facet in _DROPDOWN_FACETS},
            "order": order,
            "topic_field": _get_topic_field(reader, period.filter),
            "form_values": [
                parameters.getlist(key)[0] for key in _FORM_FIELDS if key in parameters
            ],
            "syntax_error": locate_syntax_error(queries),
        }
        try:
            result = search_articles(
                reader, period.selection, skip=skip, limit=PAGE_SIZE, order=order
            )
        except BadRecord as error:  # Render the form again, so that the user can correct it.
            status = 404 if isinstance(error, NotFound) else 422
            return render_page(request, reader, "search.html", status, **context, error=str(error))
        numbers = [view.number for view in result.page.items]
        has_subject = period.filter.tones or resolve_subject_ids(reader, period.filter)
        all_time = replace(period.filter, since=None, until=None)
        is_period_empty = period.is_limited and not result.page.total
        return render_page(
            request,
            reader,
            "search.html",
            **context,
            error=None,
            results=result.page,
            explanations=result.explanations,
            verdicts=explain_tones(reader, period.selection, numbers) if has_subject else {},
            combined_queries=_combine_queries(reader, period.filter),
            words=reader.list_patterns(period.filter),
            by_meaning=any(reader.parse_query(query).by_meaning for query in queries),
            all_time_count=count_articles(reader, all_time) if is_period_empty else 0,
        )


@router.get("/counts")
@requires("read")
def render_counts(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    by: Facet = "source",
) -> Response:
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone, default_days=0)
        results = count_by_facet(reader, period.filter, by, skip=skip, limit=PAGE_SIZE)
        return render_page(request, reader, "counts.html", period=period, by=by, results=results)


@router.get("/articles/{key}")
@requires("read")
def render_article(
    request: Request, backend: Backend, key: str, q: Annotated[Values, Query()] = None
) -> Response:
    """Mark the matches of `q` or, without it, of the watches that the article matches."""
    backend.register_known_topics()
    with backend.read() as reader:
        view, story, watches = show_article(reader, key)
        queries = Filter.parse(query=q).queries or tuple(f"watch:{w.id}" for w in watches)
        neighbours = find_nearest_neighbours(backend, reader, view.article.topics[0].id, [view])
        return render_page(
            request,
            reader,
            "article.html",
            view=view,
            story=story,
            watches=watches,
            annotations=reviews.get_annotations(reader, key),
            excluding_watches=reviews.list_excluding_watches(reader, view.number),
            words=reader.list_patterns(Filter(queries=queries)),
            neighbours=neighbours,
            verdicts=explain_article_tones(reader, key),
        )


def locate_syntax_error(queries: tuple[str, ...]) -> SyntaxErrorLocation | None:
    """Split the first invalid query into the text before, at and after its syntax error."""
    for text in queries:
        try:
            parse_query(text)
        except QuerySyntaxError as error:
            before, after = text[: error.position], text[error.position :]
            return SyntaxErrorLocation(text, before[-80:], after[:1] or " ", after[1:80])
    return None


def _combine_queries(reader: Reader, filter: Filter) -> dict[str, str]:
    """Return one query for each linked page, with the filters that the page cannot take itself."""
    subjects = Filter(queries=filter.queries, topics=filter.topics, sections=filter.sections)
    return {
        "watch": format_filter_query(reader, filter),
        "digest": format_filter_query(reader, subjects),
        "trends": format_filter_query(reader, Filter(queries=filter.queries)),
    }


def _get_topic_field(reader: Reader, filter: Filter) -> str:
    """Return the first topic of `filter` by name, if that name resolves back to the topic."""
    if not filter.topics:
        return ""
    with suppress(NotFound):
        topic = resolve_topic(reader.connection, filter.topics[0])
        if resolve_topic(reader.connection, topic.name).id == topic.id:
            return topic.name
    return filter.topics[0]
