"""The tracker's work between batches: retention, and syncing the vector indexes."""

import logging
import time
from contextlib import closing, suppress

from sqlalchemy import Connection, delete, select

from newsprism.clustering.engine import MIN_NAMING_SIZE
from newsprism.errors import NewsprismError
from newsprism.storage import counters, fulltext
from newsprism.storage.articles import COUNTER
from newsprism.storage.collection import IndexInUse
from newsprism.storage.index import SYNC_PAGE_SIZE, VectorIndex
from newsprism.storage.maintenance.deletion import (
    ARTICLES_PER_TRANSACTION,
    delete_articles,
    list_untracked_members,
)
from newsprism.storage.opening import State
from newsprism.storage.outbox import ENTITY_EVENTS, STORY_EVENTS, TOPIC_EVENTS
from newsprism.storage.schema import article_texts, articles, topics

log = logging.getLogger(__name__)

EXPIRY_INTERVAL = 3600  # seconds
SYNC_INTERVAL, RETRY_INTERVAL = 2, 60  # seconds between syncs, and after a failed one
MAX_SYNC_PAGES = 4  # per sync, so that a backlog does not block the pipeline


class Housekeeping:
    def __init__(self, state: State, story_index: VectorIndex) -> None:
        self._state = state
        self._story_index = story_index
        self._next_expiry = self._next_sync = 0.0
        self._page_count = self._count_pages()

    def run(self) -> None:
        """Run the tasks that are due. An index may lag, so a failed sync is only logged."""
        days, now = self._state.settings.retention_days, time.monotonic()
        if days and now >= self._next_expiry:
            expire_articles(self._state, time.time() - days * 86_400)
            self._next_expiry = now + EXPIRY_INTERVAL
        if now < self._next_sync:
            return
        try:
            self._sync_indexes()
        except NewsprismError as error:
            log.warning("vector index sync failed", extra={"reason": str(error)})
            self._next_sync = time.monotonic() + RETRY_INTERVAL
        else:
            self._next_sync = time.monotonic() + SYNC_INTERVAL

    def _sync_indexes(self) -> None:
        """Sync an embedded index only by whole pages, because a search syncs the remainder."""
        if self._state.settings.qdrant_url:
            for index in (self._state.article_index, self._state.topic_index, self._story_index):
                index.sync(max_pages=MAX_SYNC_PAGES)
        elif (page_count := self._count_pages()) != self._page_count:
            self._page_count = page_count
            with closing(self._state.borrow_article_index()) as index, suppress(IndexInUse):
                index.sync(max_pages=MAX_SYNC_PAGES)

    def _count_pages(self) -> int:
        with self._state.database.read() as connection:
            return counters.read(connection, COUNTER) // SYNC_PAGE_SIZE


def expire_articles(state: State, cutoff: float) -> int:
    """Delete the articles that were received before `cutoff`, and return their count."""
    oldest = (
        select(article_texts.c.key, article_texts.c.received_at)
        .join(articles, article_texts.c.number == articles.c.number)
        .order_by(articles.c.sequence)
        .limit(ARTICLES_PER_TRANSACTION)
    )
    count = 0
    while True:
        with state.database.read() as connection:
            rows = connection.execute(oldest).all()
        if not (keys := [key for key, received_at in rows if received_at < cutoff]):
            break
        delete_articles(state, keys)
        count += len(keys)
    if count:
        with state.database.write() as connection:
            _prune_history(connection, cutoff)
            is_due = _is_sweep_due(connection, count)
        if is_due:
            _sweep_tables(state, cutoff)
        state.database.release_free_pages()
    return count


def _prune_history(connection: Connection, cutoff: float) -> None:
    """Delete the events and the unreferenced merge redirects that are older than `cutoff`."""
    for outbox in (TOPIC_EVENTS, STORY_EVENTS, ENTITY_EVENTS):
        outbox.prune(connection, cutoff)
    never_listed = (topics.c.named_at_size < MIN_NAMING_SIZE) & ~topics.c.curated
    is_target = topics.c.id.in_(select(topics.alias().c.merged_into))
    old_redirect = (topics.c.status == "merged") & (topics.c.last < cutoff)
    connection.execute(delete(topics).where(old_redirect, never_listed, is_target.is_not(True)))


def _is_sweep_due(connection: Connection, deleted_count: int) -> bool:
    """Return whether enough articles have expired to justify scanning whole tables."""
    unswept_count = counters.allocate(connection, "unswept", deleted_count)[-1]
    first = connection.scalar(select(articles.c.sequence).order_by(articles.c.sequence).limit(1))
    return first is None or 4 * unswept_count > counters.read(connection, COUNTER) - first


def _sweep_tables(state: State, cutoff: float) -> None:
    """Delete old articles that never reached the tracker, and the terms of all deleted ones."""
    with state.database.read() as connection:
        keys = [
            member.key
            for member in list_untracked_members(connection)
            if member.received_at < cutoff
        ]
    if keys:
        delete_articles(state, keys)
    with state.database.write() as connection:
        fulltext.purge(connection)
        counters.write(connection, "unswept", 0)
