"""The records of pages that are to be read, and of the attempts to read them."""

from dataclasses import dataclass

import msgspec

from newsprism.core.events import Article, compute_digest
from newsprism.intake.subscriptions import is_url


class PageJob(msgspec.Struct, frozen=True):
    """The page of one feed entry. Times are seconds since the epoch."""

    id: str
    feed_id: str
    url: str
    article_time: float
    private_host: str | None = None  # the feed's host and port, if it has a private address
    attempt_count: int = 0
    due_time: float = 0.0


class PendingPage(msgspec.Struct, frozen=True):
    job: PageJob
    article: Article  # as the feed gave it


@dataclass(frozen=True)
class PageOutcome:
    """The result of one attempt. With `will_retry`, `job` holds the time of the next."""

    job: PageJob
    error: str | None = None
    will_retry: bool = False


def create_pending_page(item: object, feed_id: str, private_host: str | None) -> PendingPage | None:
    """Return the page of `item`, or None unless it is a feed entry with an http(s) link."""
    if not (isinstance(item, Article) and item.from_feed and item.url and is_url(item.url)):
        return None
    id = compute_digest(feed_id, item.key)
    return PendingPage(PageJob(id, feed_id, item.url, item.time, private_host), item)
