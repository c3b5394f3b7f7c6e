"""Endpoints for the review queue, annotations, and the setup of a watch."""

from typing import Annotated

from fastapi import Query, Request
from msgspec import Struct
from pydantic import Field

from newsprism.console.api.articles import ArticleEntry, create_article_entry
from newsprism.console.api.endpoints import Body, Endpoints, Limit, Listing
from newsprism.console.parameters import Backend, Number, SelectionParameters
from newsprism.console.permissions import requires
from newsprism.storage.queries.views import Count
from newsprism.storage.reviews import Annotations, Note
from newsprism.usecases import reviews, watch_setup
from newsprism.usecases.review_queue import QueueMatch, QueueStatus, list_queue
from newsprism.usecases.watch_setup import MAX_QUESTIONS, QUESTION_COUNT, AliasSuggestion

api = Endpoints("Review")


class AnnotationChange(Body):
    articles: list[str] = Field(description="Keys or ids; at most 1,000")
    reviewed: bool | None = None
    add_tags: list[str] = []
    remove_tags: list[str] = []
    note: str | None = None
    watch: str | None = Field(None, description="The id or name of the watch for `relevance`")
    relevance: reviews.Relevance | None = Field(None, description="unset withdraws a verdict")


class ReviewEntry(Struct):
    entry: ArticleEntry
    watches: list[QueueMatch]
    annotations: Annotations


@api("GET", "/review")
@requires("read")
def list_review_queue(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    watch: str = "",
    status: QueueStatus = "unreviewed",
    limit: Limit = 20,
    skip: Number = 0,
) -> Listing[ReviewEntry]:
    """List the matches of one watch or of all, by default the unreviewed ones of 7 days."""
    with backend.read() as reader:
        page = list_queue(reader, selection, watch=watch, status=status, skip=skip, limit=limit)
    entries = [
        ReviewEntry(create_article_entry(item.view), item.watches, item.annotations)
        for item in page.items
    ]
    return Listing.from_page(request, page, entries)


@api("POST", "/review")
@requires("edit")
def annotate_articles(backend: Backend, body: AnnotationChange) -> dict[str, Annotations]:
    """Mark articles as reviewed, tag them, add a note, or judge their relevance to a watch."""
    return reviews.annotate_articles(backend.readable_state.database, **body.model_dump())


@api("GET", "/articles/{key}/annotations")
@requires("read")
def get_annotations(backend: Backend, key: str) -> Annotations:
    """Return an article's reviewed mark, tags, notes and verdicts in this project."""
    with backend.read() as reader:
        return reviews.get_annotations(reader, key)


@api("GET", "/tags")
@requires("read")
def list_tags(backend: Backend) -> list[Count]:
    """List the project's tags with their article counts."""
    with backend.read() as reader:
        return reviews.list_tags(reader)


@api("DELETE", "/notes/{id}")
@requires("edit")
def remove_note(backend: Backend, id: str) -> Note:
    """Remove a note."""
    return reviews.remove_note(backend.readable_state.database, id)


@api("GET", "/watches/{id}/suggestions")
@requires("read")
def suggest_aliases(backend: Backend, id: str) -> list[AliasSuggestion]:
    """Suggest aliases for a watch, from the entities."""
    with backend.read() as reader:
        return watch_setup.suggest_aliases(reader, id)


@api("GET", "/watches/{id}/questions")
@requires("read")
def list_watch_questions(
    backend: Backend, id: str, limit: Annotated[int, Query(ge=1, le=MAX_QUESTIONS)] = QUESTION_COUNT
) -> list[ArticleEntry]:
    """List the matches whose verdicts, given to POST /api/review, teach a watch the most."""
    with backend.read() as reader:
        return list(map(create_article_entry, watch_setup.list_questions(reader, id, limit)))
