"""The read position in each followed feed, and the stores that persist it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import msgspec

from newsprism.core.events import Article
from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError
from newsprism.intake.page_jobs import PageJob, PageOutcome, PendingPage
from newsprism.intake.subscriptions import Subscription, compute_feed_id

MAX_PAST_ENTRIES = 1000  # Retained in addition to the feed's current entries.
MAX_UNLISTED_FEEDS = 200  # Positions retained in case their feeds are listed again.


class Position(msgspec.Struct, frozen=True):
    """The entries that a feed has already delivered."""

    conditions: dict[str, str] = {}  # Headers for the next conditional request.
    seen: list[str] = msgspec.field(default=[], name="marks")  # Entry digests, the newest first.

    def advance(self, entries: list[str], conditions: dict[str, str]) -> "Position":
        """Return the position after a poll that returned the entry digests `entries`."""
        current = set(entries)
        past = [entry for entry in self.seen if entry not in current]
        return Position(conditions, entries + past[:MAX_PAST_ENTRIES])


@dataclass(frozen=True)
class Poll:
    """The result of one request for a feed. Times are seconds since the epoch."""

    url: str
    position: Position
    time: float
    next_time: float
    error: str | None = None
    title: str | None = None
    article_count: int = 0  # New and edited articles.
    latest_article_time: float | None = None
    pages: Sequence[PendingPage] = ()  # They are stored atomically with `position`.


class FeedStore(Protocol):
    """Storage for the list of followed feeds, their positions and their pending pages."""

    def register(self, subscriptions: Sequence[Subscription]) -> None:
        """Add the `subscriptions` that the operator passed to this process."""

    def list_subscriptions(self) -> list[Subscription]:
        """Return the current subscriptions."""

    def get_position(self, url: str) -> Position: ...

    def list_page_jobs(self, feed_ids: Sequence[str]) -> list[PageJob]:
        """Return the pending pages of the feeds in `feed_ids`."""

    def get_page_entries(self, job_ids: Sequence[str]) -> dict[str, Article]:
        """Return the feed entry of each of `job_ids` that is still pending."""

    def save(self, polls: Sequence[Poll], outcomes: Sequence[PageOutcome] = ()) -> None:
        """Store `outcomes` and then `polls`, atomically."""


class _PositionsFile(msgspec.Struct):
    format: Literal[1]
    feeds: dict[str, Position]  # Keyed by digest, because a URL may contain an API key.
    pages: dict[str, PendingPage] = {}  # by job id


class FileFeedStore:
    """A `FeedStore` in the JSON file `path`, or only in memory if `path` is None."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        stored = _read_file(path) if path and path.exists() else _PositionsFile(1, {})
        self._positions, self._pages = stored.feeds, stored.pages
        self._subscriptions: list[Subscription] = []

    def register(self, subscriptions: Sequence[Subscription]) -> None:
        self._subscriptions = list(subscriptions)
        listed_ids = {subscription.id for subscription in subscriptions}
        for id in [id for id in self._positions if id not in listed_ids][:-MAX_UNLISTED_FEEDS]:
            del self._positions[id]
        self._pages = {
            id: page for id, page in self._pages.items() if page.job.feed_id in self._positions
        }

    def list_subscriptions(self) -> list[Subscription]:
        return self._subscriptions

    def get_position(self, url: str) -> Position:
        return self._positions.get(compute_feed_id(url), Position())

    def list_page_jobs(self, feed_ids: Sequence[str]) -> list[PageJob]:
        ids = set(feed_ids)
        return [page.job for page in self._pages.values() if page.job.feed_id in ids]

    def get_page_entries(self, job_ids: Sequence[str]) -> dict[str, Article]:
        return {id: self._pages[id].article for id in job_ids if id in self._pages}

    def save(self, polls: Sequence[Poll], outcomes: Sequence[PageOutcome] = ()) -> None:
        for outcome in outcomes:
            if (page := self._pages.pop(outcome.job.id, None)) and outcome.will_retry:
                self._pages[outcome.job.id] = PendingPage(outcome.job, page.article)
        self._pages |= {page.job.id: page for poll in polls for page in poll.pages}
        changed = [poll for poll in polls if poll.position != self.get_position(poll.url)]
        self._positions |= {compute_feed_id(poll.url): poll.position for poll in changed}
        if (changed or outcomes) and self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path) as file:
                file.write(msgspec.json.encode(_PositionsFile(1, self._positions, self._pages)))


def read_positions(path: Path) -> dict[str, Position]:
    """Return the positions in the file `path`, by feed id."""
    return _read_file(path).feeds


def _read_file(path: Path) -> _PositionsFile:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_PositionsFile)
    except msgspec.DecodeError:
        raise NewsprismError(
            f"{path} is corrupt or has an unsupported format: delete it to reread the feeds"
        ) from None
