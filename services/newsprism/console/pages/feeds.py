"""The Feeds page, which lists and adds feeds."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile

from newsprism.console.backend import ConsoleBackend
from newsprism.console.http_status import get_http_status
from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, Texts, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.errors import NewsprismError
from newsprism.intake.records import MAX_SOURCE_LENGTH
from newsprism.intake.subscriptions import Subscription
from newsprism.storage.queries.views import Page
from newsprism.text.cleaning import clean_line
from newsprism.usecases import feeds

router = APIRouter()

FullText = Annotated[bool | None, Form()]  # An unticked box leaves the default in place.


@router.get("/feeds")
@requires("administer")
def show_feeds(request: Request, backend: Backend, skip: Skip) -> Response:
    return _render_feeds(request, backend, skip)


@router.post("/feeds")
@requires("administer")
def add_feed(
    request: Request, backend: Backend, address: Text, full_text: FullText = None
) -> Response:
    """Add the feed at `address`, or show a choice if the site advertises several."""
    try:
        discovered = feeds.discover_feeds(address, backend.settings)
    except NewsprismError as error:
        status = get_http_status(error)
        return _render_feeds(request, backend, status=status, url=address, error=str(error))
    if len(discovered) > 1:
        return _render_feeds(
            request, backend, url=address, discovered=discovered, full_text=full_text
        )
    return _add_feeds(backend, discovered, full_text)


@router.post("/feeds/chosen")
@requires("administer")
def add_selected_feeds(
    backend: Backend,
    url: Texts = (),
    offered_url: Texts = (),
    offered_title: Texts = (),
    full_text: FullText = None,
) -> Response:
    """Add the feeds in `url`, under the titles with which they were offered."""
    titles = dict(zip(offered_url, offered_title, strict=False))
    subscriptions = [
        Subscription(item, clean_line(titles.get(item, ""), MAX_SOURCE_LENGTH) or None)
        for item in url
    ]
    return _add_feeds(backend, subscriptions, full_text)


@router.post("/feeds/import")
@requires("administer")
def import_feeds(request: Request, backend: Backend, file: UploadFile) -> Response:
    subscriptions, errors = feeds.read_feed_list(file.file.read())
    if not errors:
        return _add_feeds(backend, subscriptions)
    added_count = feeds.add_feeds(backend.database, subscriptions)
    return _render_feeds(request, backend, added_count=added_count, import_errors=errors)


@router.post("/feeds/{id}/full-text")
@requires("administer")
def set_full_text(backend: Backend, id: str, full_text: Annotated[bool, Form()]) -> Response:
    feeds.set_full_text(backend.readable_state.database, id, full_text)
    return redirect("/feeds", done="full-text-on" if full_text else "full-text-off")


@router.post("/feeds/{id}/remove")
@requires("administer")
def remove_feed(backend: Backend, id: str) -> Response:
    feeds.remove_feed(backend.readable_state.database, id)
    return redirect("/feeds", done="unsubscribe")


def _add_feeds(
    backend: ConsoleBackend, subscriptions: Sequence[Subscription], full_text: bool | None = None
) -> Response:
    added_count = feeds.add_feeds(backend.database, subscriptions, full_text)
    return redirect("/feeds", done="subscribe" if added_count else "subscribed", count=added_count)


def _render_feeds(
    request: Request, backend: ConsoleBackend, skip: int = 0, status: int = 200, **values: Any
) -> Response:
    with backend.read() as reader:
        all_feeds = feeds.list_feeds(reader, failing_first=True)
        page = Page(all_feeds[skip : skip + PAGE_SIZE], len(all_feeds), skip, 0)
        defaults = {"page": page, "url": "", "error": None, "discovered": [], "full_text": None}
        return render_page(request, reader, "feeds.html", status, **defaults | values)
