"""Feeds and the console's status."""

from datetime import datetime
from typing import Annotated

import msgspec
from fastapi import Query, Response
from pydantic import Field

from newsprism.console.api.endpoints import (
    ANY_FILE,
    Body,
    Endpoints,
    RawBody,
    build_attachment_header,
)
from newsprism.console.parameters import MAX_INTEGER, Backend
from newsprism.console.permissions import requires
from newsprism.console.status import Status, read_status
from newsprism.intake.subscriptions import AddedBy, Subscription, to_opml
from newsprism.storage.feeds import FeedStatus
from newsprism.usecases import feeds

api = Endpoints("Feeds")

FULL_TEXT_DESCRIPTION = "Whether to read each new entry's page; null follows --full-text"


class FeedHealth(msgspec.Struct):
    """A feed. `display_url` has no password or query."""

    id: str
    display_url: str
    title: str | None
    country: str | None
    added_by: AddedBy
    status: FeedStatus
    last_success_at: datetime | None
    last_article_at: datetime | None
    last_error_at: datetime | None
    last_error: str | None
    failures: int
    articles: int
    articles_this_week: int
    full_text: bool | None  # Null means that the console's --full-text decides.
    pages_read: int
    pages_failed: int
    pages_pending: int
    last_page_error: str | None


class Added(msgspec.Struct):
    added: int
    rejected: list[str] = []  # the error of each invalid entry in a list


class FeedUrl(Body):
    url: str = Field(description="The URL of a feed or, for discovery, of a site")


class NewFeed(FeedUrl):
    full_text: bool | None = Field(None, description=FULL_TEXT_DESCRIPTION)


class FeedChanges(Body):
    full_text: bool | None = Field(description=FULL_TEXT_DESCRIPTION)


@api("GET", "/feeds")
@requires("administer")
def list_feeds(backend: Backend) -> list[FeedHealth]:
    """List the feeds, with the health of each."""
    with backend.read() as reader:
        return msgspec.convert(feeds.list_feeds(reader), list[FeedHealth], from_attributes=True)


@api("POST", "/feeds/discover")
@requires("administer")
def discover_feeds(backend: Backend, body: FeedUrl) -> list[Subscription]:
    """Return the feed at `url`, or else the feeds and the news sitemap of its site."""
    return feeds.discover_feeds(body.url, backend.settings)


@api("POST", "/feeds")
@requires("administer")
def add_feed(backend: Backend, body: NewFeed) -> Added:
    """Follow a feed. For a site's URL, its first feed, or else its news sitemap, is followed."""
    subscriptions = feeds.discover_feeds(body.url, backend.settings)[:1]
    return Added(feeds.add_feeds(backend.database, subscriptions, body.full_text))


@api("POST", "/feeds/opml", requestBody=ANY_FILE)
@requires("administer")
def import_feeds(backend: Backend, content: RawBody) -> Added:
    """Follow the feeds in the body, which is OPML or has one URL per line."""
    subscriptions, errors = feeds.read_feed_list(content)
    return Added(feeds.add_feeds(backend.database, subscriptions), errors)


@api("GET", "/feeds/opml")
@requires("administer")
def export_feeds(backend: Backend) -> Response:
    """Export the feeds as an OPML file, with their full URLs."""
    with backend.read() as reader:
        document = to_opml(feeds.list_feeds(reader))
    return Response(
        document, headers=build_attachment_header("feeds.opml"), media_type="text/x-opml"
    )


@api("PATCH", "/feeds/{id}")
@requires("administer")
def update_feed(backend: Backend, id: str, body: FeedChanges) -> FeedHealth:
    """Switch full text on or off for a feed's later entries."""
    feed = feeds.set_full_text(backend.readable_state.database, id, body.full_text)
    return msgspec.convert(feed, FeedHealth, from_attributes=True)


@api("DELETE", "/feeds/{id}")
@requires("administer")
def remove_feed(backend: Backend, id: str) -> FeedHealth:
    """Stop following a feed. Its articles stay."""
    feed = feeds.remove_feed(backend.readable_state.database, id)
    return msgspec.convert(feed, FeedHealth, from_attributes=True)


@api("GET", "/status")
@requires("read")
def get_status(
    backend: Backend,
    after: Annotated[
        int | None, Query(ge=0, le=MAX_INTEGER, description="An earlier response's last_number")
    ] = None,
) -> Status:
    """Return the console's status, and the number of new articles."""
    with backend.read() as reader:
        return read_status(backend, reader, after)
