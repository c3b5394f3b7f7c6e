"""Continuous feed polling. Each feed has its own schedule and delivers each article once."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from msgspec import structs

from newsprism.core.backoff import compute_backoff
from newsprism.core.events import Article, compute_digest
from newsprism.errors import NewsprismError, Unavailable
from newsprism.intake.page_jobs import PageJob, PageOutcome
from newsprism.intake.positions import FeedStore, Poll, Position
from newsprism.intake.reader import check_inputs
from newsprism.intake.rows import Rejected
from newsprism.intake.subscriptions import Subscription, resolve_feed_input
from newsprism.settings import IntakeSettings

if TYPE_CHECKING:
    from newsprism.intake.responses import Response
    from newsprism.intake.sessions import FetchSession

log = logging.getLogger(__name__)

Batch = list[Article | Rejected]

TARGET_BATCH_SIZE = 500  # No further feed is added to a batch that has this many articles.
IDLE_SECONDS = 1.0  # The interval between empty batches, and between subscription refreshes.
MAX_BACKOFF_SECONDS = 3600.0
POLL_JITTER = 0.05  # A poll interval varies by up to this fraction, so that feeds drift apart.


def follow_feeds(
    inputs: Sequence[str],
    settings: IntakeSettings,
    store: FeedStore,
    stop: threading.Event,
    *,
    console_feeds: bool = False,
    allow_private: bool = False,
) -> Iterator[Batch]:
    """Yield batches of unseen articles, and an empty batch each idle second, until `stop` is set.

    A batch is recorded in `store` as seen only when the next one is requested. With
    `console_feeds`, also follow the feeds that console users add to `store`. Those may have a
    private address only with `allow_private`. With full text, an entry is yielded again once its
    page has been read.
    """
    subscriptions: list[Subscription] = []
    for name in check_inputs(inputs, settings):
        if (listed := resolve_feed_input(name, settings)) is None:
            raise NewsprismError(f"{name}: --follow takes feed URLs, lists of them and OPML files")
        subscriptions += listed
    store.register(subscriptions)
    urls = {subscription.url for subscription in subscriptions}
    return _Follower(urls, settings, store, console_feeds, allow_private).iter_batches(stop)


@dataclass
class _FollowedFeed:
    subscription: Subscription
    position: Position
    next_poll_time: float = 0.0  # In `time.monotonic` seconds.
    interval: float = 0.0
    pending: Future[Response] | None = None
    title: str | None = None  # Cached, because extracting it parses the feed again.

    def process_response(self, response: Response, settings: IntakeSettings) -> tuple[Batch, Poll]:
        """Return the unseen items in `response` and the poll record, and schedule the next poll."""
        items = list(response.parse_articles(settings, self.subscription.country))
        errors = [
            item.reason for item in items if isinstance(item, Rejected) and item.is_whole_input
        ]
        items_by_digest = {_compute_entry_digest(item): item for item in items}
        articles = {key: item for key, item in items_by_digest.items() if isinstance(item, Article)}
        seen = set(self.position.seen)
        if response.content is not None:
            # A malformed feed is reported at every poll, and fetched in full at the next.
            entries = list(articles if errors else items_by_digest)
            self.position = self.position.advance(entries, {} if errors else response.conditions)
        delay = self._schedule_next_poll(settings.poll_seconds, bool(errors), response.retry_after)
        now = time.time()
        times = [item.time for key, item in articles.items() if item.is_dated or key not in seen]
        self.title = self.subscription.title or self.title or response.parse_title()
        poll = Poll(
            self.subscription.url,
            self.position,
            now,
            now + delay,
            error=errors[0] if errors else None,
            title=self.title,
            article_count=len(articles.keys() - seen),
            latest_article_time=min(now, max(times)) if times else None,
        )
        return [item for key, item in items_by_digest.items() if key not in seen], poll

    def _schedule_next_poll(self, interval: float, has_failed: bool, retry_after: float) -> float:
        """Return the delay in seconds until the next poll, with exponential backoff on failure."""
        backoff = compute_backoff(1, max(self.interval, interval), MAX_BACKOFF_SECONDS)
        self.interval = max(interval, backoff) if has_failed else interval
        delay = max(self.interval * random.uniform(1 - POLL_JITTER, 1 + POLL_JITTER), retry_after)
        self.next_poll_time, self.pending = time.monotonic() + delay, None
        return delay


@dataclass
class _Follower:
    _operator_urls: set[str]
    _settings: IntakeSettings
    _store: FeedStore
    _console_feeds: bool
    _allow_private: bool
    _feeds: dict[str, _FollowedFeed] = field(default_factory=dict)  # by id
    _next_refresh_time: float = 0.0
    _has_backlog: bool = False  # The last batch may have left finished requests.
    _unsaved_polls: list[Poll] = field(default_factory=list)
    _unsaved_outcomes: list[PageOutcome] = field(default_factory=list)

    def iter_batches(self, stop: threading.Event) -> Iterator[Batch]:
        from newsprism.intake.page_following import PageFollower
        from newsprism.intake.sessions import open_session

        with open_session(self._settings) as session:
            retry_seconds = self._settings.poll_seconds
            self._pages = PageFollower(session, self._store, retry_seconds, self._authorize_page)
            while not stop.is_set():
                self._refresh_subscriptions()
                if not (self._unsaved_polls or self._unsaved_outcomes):
                    self._start_due_polls(session)
                    self._pages.queue.start_due_jobs()
                session.wait_for_completion(self._compute_wait_seconds())
                yield self._collect_responses() + self._collect_pages()
                self._save_progress()

    def _refresh_subscriptions(self) -> None:
        """Start following the feeds that were added to the store, and drop the removed ones."""
        if time.monotonic() < self._next_refresh_time:
            return
        self._next_refresh_time = time.monotonic() + min(IDLE_SECONDS, self._settings.poll_seconds)
        try:
            followed = filter(self._should_follow, self._store.list_subscriptions())
            listed = {subscription.id: subscription for subscription in followed}
            added = {
                id: _FollowedFeed(subscription, self._store.get_position(subscription.url))
                for id, subscription in listed.items()
                if id not in self._feeds
            }
            for job in self._store.list_page_jobs(list(added)) if added else ():
                self._pages.queue.add(job)
        except Unavailable as error:
            log.warning("the list of feeds can't be read", extra={"reason": str(error)})
            return
        self._feeds = {id: added.get(id) or self._feeds[id] for id in listed}
        for id, feed in self._feeds.items():
            feed.subscription = listed[id]

    def _should_follow(self, subscription: Subscription) -> bool:
        is_from_console = self._console_feeds and subscription.added_by == "console"
        return is_from_console or subscription.url in self._operator_urls

    def _may_be_private(self, subscription: Subscription) -> bool:
        return self._allow_private or subscription.url in self._operator_urls

    def _authorize_page(self, job: PageJob) -> PageJob | None:
        """Apply the current settings of the feed to `job`, which an earlier run may have stored."""
        feed = self._feeds.get(job.feed_id)
        if not (feed and feed.subscription.reads_full_text(self._settings)):
            return None
        is_private = self._may_be_private(feed.subscription)
        return job if is_private else structs.replace(job, private_host=None)

    def _start_due_polls(self, session: FetchSession) -> None:
        now = time.monotonic()
        for feed in self._feeds.values():
            if feed.pending is None and feed.next_poll_time <= now:
                url, allow_private = feed.subscription.url, self._may_be_private(feed.subscription)
                feed.pending = session.start_feed(url, feed.position.conditions, allow_private)

    def _compute_wait_seconds(self) -> float:
        """Return the time until a poll or a refresh is due, or 0 if a result is waiting."""
        if self._unsaved_polls or self._unsaved_outcomes:
            return IDLE_SECONDS
        if self._has_backlog:
            return 0.0
        poll_times = [feed.next_poll_time for feed in self._feeds.values() if feed.pending is None]
        return max(0.0, min([self._next_refresh_time, *poll_times]) - time.monotonic())

    def _collect_responses(self) -> Batch:
        batch: Batch = []
        for id, feed in self._feeds.items():
            if feed.pending and feed.pending.done() and len(batch) < TARGET_BATCH_SIZE:
                response = feed.pending.result()
                new_items, poll = feed.process_response(response, self._settings)
                if feed.subscription.reads_full_text(self._settings):
                    pages = self._pages.create_pages(new_items, id, response.private_host)
                    poll = replace(poll, pages=pages)
                batch += new_items
                self._unsaved_polls.append(poll)
        self._has_backlog = len(batch) >= TARGET_BATCH_SIZE
        # The oldest article comes first, so that a story starts with its first report.
        return sorted(batch, key=lambda item: item.time if isinstance(item, Article) else 0)

    def _collect_pages(self) -> Batch:
        try:
            articles, outcomes = self._pages.collect()
        except Unavailable as error:
            log.warning("pending pages can't be read", extra={"reason": str(error)})
            return []
        self._unsaved_outcomes += outcomes
        self._has_backlog |= bool(outcomes)
        return list(articles)

    def _save_progress(self) -> None:
        """Persist the polls and page outcomes. Until that succeeds, no request starts."""
        polls, outcomes = self._unsaved_polls, self._unsaved_outcomes
        try:
            if polls or outcomes:
                self._store.save(polls, outcomes)
        except Unavailable as error:
            log.warning("feed positions can't be saved", extra={"reason": str(error)})
            return
        self._unsaved_polls, self._unsaved_outcomes = [], []
        retries = [outcome.job for outcome in outcomes if outcome.will_retry]
        for job in [*retries, *(page.job for poll in polls for page in poll.pages)]:
            self._pages.queue.add(job)


def _compute_entry_digest(item: Article | Rejected) -> str:
    """Return a digest of the key and text of `item`. It excludes the date, which may drift."""
    parts = (item.key, item.title, item.body) if isinstance(item, Article) else (str(item),)
    return compute_digest(*parts)[:16]
