"""Discovering, adding, listing and removing feeds."""

from collections.abc import Sequence
from dataclasses import replace

from newsprism.core.access import require_permission
from newsprism.errors import BadRecord, InvalidInput, NotFound
from newsprism.intake import discovery
from newsprism.intake.subscriptions import Subscription, parse_feed_list
from newsprism.settings import Settings
from newsprism.storage import feeds
from newsprism.storage.database import Connection, Database
from newsprism.storage.feeds import Feed
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.changes import begin_change

_STATUSES_BY_SEVERITY = "failing", "paused", "silent", "waiting", "ok"


class FeedNotFoundError(NotFound):
    def __init__(self, id: str) -> None:
        super().__init__(f"no feed has the id {id!r}")
        self.id = id


def discover_feeds(url: str, settings: Settings) -> list[Subscription]:
    """Return the feed at `url`, or else the feeds and the news sitemap of its site."""
    require_permission("administer")
    return discovery.discover_feeds(url, settings, settings.allow_private_feeds)


def read_feed_list(content: bytes) -> tuple[list[Subscription], list[str]]:
    """Return the feeds in `content` (OPML, or one URL per line), and each invalid entry's error."""
    errors: list[str] = []
    try:
        return parse_feed_list(content, on_rejected=lambda entry: errors.append(str(entry))), errors
    except BadRecord as error:
        raise InvalidInput(f"the feed list cannot be imported: {error}") from None


def add_feeds(
    database: Database, subscriptions: Sequence[Subscription], full_text: bool | None = None
) -> int:
    """Add `subscriptions`, and return how many are new. Polls check for private addresses.

    Unless it is None, `full_text` sets the switch of each.
    """
    if full_text is not None:
        subscriptions = [replace(feed, full_text=full_text) for feed in subscriptions]
    if not subscriptions:
        raise InvalidInput("at least one feed is required")
    with begin_change(database, "administer") as change:
        if count := feeds.add_feeds(change.connection, subscriptions):
            change.record("added a feed" if count == 1 else f"added {count:,} feeds")
        return count


def list_feeds(reader: Reader, failing_first: bool = False) -> list[Feed]:
    """Return the feeds by title or, if `failing_first`, by the severity of their status."""
    listed_feeds = feeds.list_feeds(reader.connection)
    if failing_first:
        listed_feeds.sort(key=lambda feed: _STATUSES_BY_SEVERITY.index(feed.status))
    return listed_feeds


def set_full_text(database: Database, id: str, full_text: bool | None) -> Feed:
    """Switch full text for the later entries of the feed `id`. None restores the default."""
    with begin_change(database, "administer") as change:
        feed = _get_feed(change.connection, id)
        feeds.set_full_text(change.connection, id, full_text)
        change.record(f"switched full text for the feed {feed.title or id}")
        return _get_feed(change.connection, id)


def remove_feed(database: Database, id: str) -> Feed:
    """Remove the feed `id` and return it. Its articles stay."""
    with begin_change(database, "administer") as change:
        feed = _get_feed(change.connection, id)
        feeds.remove_feed(change.connection, id)
        change.record(f"removed the feed {feed.title or id}")
        return feed


def _get_feed(connection: Connection, id: str) -> Feed:
    for feed in feeds.list_feeds(connection):
        if feed.id == id:
            return feed
    raise FeedNotFoundError(id)
