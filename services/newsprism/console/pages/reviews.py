"""The review queue, the forms that annotate articles, and the page that sets up a watch."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, Texts, redirect, render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.errors import InvalidInput
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import Filter
from newsprism.usecases import review_queue, reviews, watch_setup
from newsprism.usecases.review_queue import QueueStatus
from newsprism.usecases.watches import get_watch, list_article_watches, update_watch

router = APIRouter()

RETURN_PATHS = "/review", "/articles/", "/watches"

# Browsers count a line break as one character, and submit it as two.
NoteText = Annotated[str, Form(max_length=2 * reviews.MAX_NOTE_LENGTH)]
ReturnUrl = Annotated[str, Form(max_length=20_000)]


@router.get("/review")
@requires("read")
def render_queue(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    skip: Skip,
    watch: str = "",
    status: QueueStatus = "unreviewed",
) -> Response:
    with backend.read() as reader:
        period = Period.from_selection(reader, selection, backend.zone, review_queue.DEFAULT_DAYS)
        return render_page(
            request,
            reader,
            "review.html",
            period=period,
            queue_status=status,
            queue=review_queue.list_queue(
                reader, period.selection, watch=watch, status=status, skip=skip, limit=PAGE_SIZE
            ),
            watch=get_watch(reader, watch) if watch else None,
            watches=list_article_watches(reader),
            tags=reviews.list_tags(reader),
            list_patterns=lambda id: reader.list_patterns(Filter(queries=(f"watch:{id}",))),
        )


@router.post("/review")
@requires("edit")
def annotate_articles(
    backend: Backend,
    article: Texts = (),
    operation: Text = "",
    tags: Text = "",
    note: NoteText = "",
    back: ReturnUrl = "",
) -> Response:
    options = _parse_operation(operation) or {"add_tags": [tags], "note": note}
    reviews.annotate_articles(backend.readable_state.database, article, **options)
    return _redirect_back(back)


@router.post("/notes/{id}/remove")
@requires("edit")
def remove_note(backend: Backend, id: str, back: ReturnUrl = "") -> Response:
    reviews.remove_note(backend.readable_state.database, id)
    return _redirect_back(back)


@router.get("/watches/{id}/setup")
@requires("read")
def render_setup(request: Request, backend: Backend, id: str) -> Response:
    with backend.read() as reader:
        watch = get_watch(reader, id)
        excluded = Filter(queries=(f"irrelevant:{watch.id}",), copies=False)
        return render_page(
            request,
            reader,
            "watch_setup.html",
            watch=watch,
            questions=watch_setup.list_questions(reader, id),
            suggestions=watch_setup.suggest_aliases(reader, id),
            match_count=count_articles(reader, watch.build_filter()),
            excluded_count=count_articles(reader, excluded),
            words=reader.list_patterns(watch.build_filter()),
        )


@router.post("/watches/{id}/answers")
@requires("edit")
def store_answers(backend: Backend, id: str, relevant: Texts = (), asked: Texts = ()) -> Response:
    """Mark the articles in `relevant` as such, and the others in `asked` as not relevant."""
    irrelevant = [key for key in asked if key not in relevant]
    watch = reviews.answer_questions(backend.readable_state.database, id, relevant, irrelevant)
    return redirect(f"/watches/{watch.id}/setup", done="saved")


@router.post("/watches/{id}/aliases")
@requires("edit")
def store_aliases(backend: Backend, id: str, alias: Texts = (), other: Text = "") -> Response:
    watch = update_watch(backend.readable_state.database, id, aliases=[*alias, *other.splitlines()])
    return redirect(f"/watches/{watch.id}/setup", done="saved")


def _parse_operation(operation: str) -> dict[str, Any]:
    """Return the options of `annotate_articles` for a button's value, such as "untag:NAME"."""
    name, _, argument = operation.partition(":")
    match name:
        case "":
            return {}
        case "reviewed" | "unreviewed":
            return {"reviewed": name == "reviewed"}
        case "relevant" | "irrelevant" | "unset":
            return {"relevance": name, "watch": argument}
        case "untag":
            return {"remove_tags": [argument]}
    raise InvalidInput(f"unknown operation {name[:50]!r}")


def _redirect_back(url: str) -> Response:
    return RedirectResponse(url if url.startswith(RETURN_PATHS) else "/review", 303)
