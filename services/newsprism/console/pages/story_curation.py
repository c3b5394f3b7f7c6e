"""The forms that rename, merge and split stories, and move articles between them."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from newsprism.console.pages.responses import Text, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.storage.curation.history import Decision
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.stories import get_story
from newsprism.usecases.curation import stories
from newsprism.usecases.curation.story_candidates import list_target_stories
from newsprism.usecases.search import show_article

router = APIRouter()

MAX_LISTED_ARTICLES = 500  # The list has one page, so that no selection is lost.

SearchText = Annotated[str, Query(max_length=200)]


@router.post("/stories/{id}/rename")
@requires("curate")
def rename_story(backend: Backend, id: str, name: Text = "") -> Response:
    return _redirect_to_story(stories.rename_story(backend.curator, id, name))


@router.get("/stories/{id}/merge")
@requires("curate")
def show_story_merge_form(
    request: Request, backend: Backend, id: str, text: SearchText = ""
) -> Response:
    with backend.read() as reader:
        targets = list_target_stories(backend.readable_state, reader, id, text)
        values = {"story": get_story(reader, id), "view": None, "text": text, "targets": targets}
        return render_page(request, reader, "story_target.html", 200, **values)


@router.post("/stories/{id}/merge")
@requires("curate")
def merge_stories(backend: Backend, id: str, into: Text) -> Response:
    return _redirect_to_story(stories.merge_stories(backend.curator, id, into))


@router.get("/stories/{id}/split")
@requires("curate")
def show_split_form(request: Request, backend: Backend, id: str, text: SearchText = "") -> Response:
    with backend.read() as reader:
        story = get_story(reader, id)
        filter = Filter(stories=(story.id,), queries=(text,) if text.strip() else (), copies=False)
        results = list_articles(reader, filter, limit=MAX_LISTED_ARTICLES, order="earliest")
        return render_page(
            request, reader, "story_split.html", story=story, text=text, results=results
        )


@router.post("/stories/{id}/split")
@requires("curate")
def split_story(
    backend: Backend, id: str, articles: Annotated[tuple[str, ...], Form()] = (), name: Text = ""
) -> Response:
    return _redirect_to_story(stories.split_story(backend.curator, id, articles, name))


@router.get("/articles/{key}/story")
@requires("curate")
def show_move_form(request: Request, backend: Backend, key: str, text: SearchText = "") -> Response:
    with backend.read() as reader:
        view, story, _ = show_article(reader, key)
        targets = list_target_stories(backend.readable_state, reader, story.id, text, view.number)
        values = {"story": story, "view": view, "text": text, "targets": targets}
        return render_page(request, reader, "story_target.html", 200, **values)


@router.post("/articles/{key}/story")
@requires("curate")
def move_article(backend: Backend, key: str, into: Text) -> Response:
    decision = stories.move_article(backend.curator, key, into)
    return redirect(f"/articles/{decision.subject}", decision=decision.number)


def _redirect_to_story(decision: Decision) -> Response:
    return redirect(f"/stories/{decision.subject}", decision=decision.number)
