"""The Watches page, and each watch's Atom feed."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, redirect, render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.console.sessions import build_feed_url
from newsprism.errors import BadRecord
from newsprism.rendering.alerts.atom import render_feed
from newsprism.rendering.alerts.delivery import describe_delivery, is_failing
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.stories import list_stories
from newsprism.storage.queries.views import ArticleView, Page, Story
from newsprism.usecases import watches as usecases
from newsprism.usecases.destinations import get_delivery_status
from newsprism.usecases.watch_feeds import list_feed_entries
from newsprism.usecases.watch_setup import is_ambiguous

router = APIRouter()

DEFAULT_DAYS = 30

Checkbox = Annotated[bool, Form()]


@router.get("/watches")
@requires("view")
def show_watches(
    request: Request, backend: Backend, selection: SelectionParameters, skip: Skip, id: str = ""
) -> Response:
    with backend.read() as reader:
        saved = usecases.list_watches(reader)
        watch = usecases.get_watch(reader, id) if id else next(iter(saved), None)
        period = Period.from_selection(reader, selection, backend.zone, default_days=DEFAULT_DAYS)
        matches: Page[Story] | Page[ArticleView] | None = None
        problem = feed = None
        filter = period.filter
        if watch:
            feed = build_feed_url(reader, backend.settings.token, watch.id)
            filter = watch.build_filter(period.filter)
            try:
                matches = (
                    list_stories(reader, filter, emerging=True, skip=skip, limit=PAGE_SIZE)
                    if watch.emerging
                    else list_articles(reader, filter, skip=skip, limit=PAGE_SIZE)
                )
            except BadRecord as error:  # The page must still offer to remove an invalid watch.
                problem = str(error)
        query = watch.query if watch and not watch.is_invalid else None
        return render_page(
            request,
            reader,
            "watches.html",
            period=period,
            watches=saved,
            watch=watch,
            matches=matches,
            filter=filter,
            words=reader.list_patterns(filter) if matches else (),
            problem=problem,
            feed=feed,
            by_meaning=bool(query and reader.parse_query(query).by_meaning),
            delivery=get_delivery_status(reader),
            describe_delivery=describe_delivery,
            is_failing=is_failing,
        )


@router.post("/watches")
@requires("edit")
def add_watch(
    backend: Backend,
    query: Text = "",
    topic: Text = "",
    destination: Text = "",
    emerging: Checkbox = False,
    role: Text = "",
) -> Response:
    watch = usecases.add_watch(
        backend.database, query, topic, emerging=emerging, destination=destination, role=role
    )
    with backend.read() as reader:
        if is_ambiguous(reader, watch):
            return redirect(f"/watches/{watch.id}/setup", done="watch")
    return redirect("/watches", id=watch.id, done="watch")


@router.post("/watches/{id}")
@requires("edit")
def update_watch(
    backend: Backend,
    id: str,
    name: Text = "",
    destination: Text = "",
    strictness: Annotated[float | None, Form()] = None,
    query: Text = "",
    role: Text = "",
) -> Response:
    watch = usecases.update_watch(
        backend.database,
        id,
        name=name,
        strictness=strictness,
        destination=destination,
        query=query or None,
        role=role or None,
    )
    return redirect("/watches", id=watch.id, done="rewatch")


@router.post("/watches/{id}/remove")
@requires("edit")
def remove_watch(backend: Backend, id: str) -> Response:
    usecases.remove_watch(backend.readable_state.database, id)
    return redirect("/watches", done="unwatch")


@router.get("/watches/{id}/feed.atom")
@requires("view")
def get_feed(request: Request, backend: Backend, id: str, key: str = "") -> Response:
    """Return a watch's Atom feed. The security middleware has already verified `key`."""
    console_url = backend.settings.console_url or str(request.base_url).rstrip("/")
    with backend.read() as reader:
        watch = usecases.get_watch(reader, id)
        feed = render_feed(
            watch, list_feed_entries(reader, watch), console_url, backend.dependencies.translate
        )
    return Response(feed, media_type="application/atom+xml")
