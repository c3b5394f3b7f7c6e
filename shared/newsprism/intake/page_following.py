"""The pages of followed feeds: a persistent queue, with retries."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from msgspec.structs import replace

from newsprism.core.backoff import compute_backoff
from newsprism.core.events import Article
from newsprism.core.redaction import redact_url
from newsprism.intake.page_jobs import PageJob, PageOutcome, PendingPage, create_pending_page
from newsprism.intake.page_queue import PageQueue
from newsprism.intake.page_reader import Page
from newsprism.intake.positions import FeedStore
from newsprism.intake.sessions import FetchSession, Item, merge_page

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
MAX_RETRY_SECONDS = 3600.0
MAX_PAGES_PER_BATCH = 64  # This bounds the time for which labelling pages delays a headline.


class PageFollower:
    def __init__(
        self,
        session: FetchSession,
        store: FeedStore,
        retry_seconds: float,
        authorize: Callable[[PageJob], PageJob | None],
    ) -> None:
        """`authorize` returns a job as its feed now permits it, or None to cancel the job."""
        self._session, self._store, self._authorize = session, store, authorize
        self._retry_seconds = retry_seconds
        self.queue = PageQueue(self._start_job)

    def create_pages(
        self, items: Sequence[Item], feed_id: str, private_host: str | None
    ) -> list[PendingPage]:
        """Return the pages of the newest `items`, within the capacity of the queue."""
        pages = [
            page for item in items if (page := create_pending_page(item, feed_id, private_host))
        ]
        pages.sort(key=lambda page: -page.job.article_time)
        if len(pages) > (capacity := self.queue.get_capacity(feed_id)):
            details = {"feed": feed_id, "entries": len(pages) - capacity}
            log.warning("the queue of pages is full; entries keep their teasers", extra=details)
        return pages[:capacity]

    def collect(self) -> tuple[list[Article], list[PageOutcome]]:
        """Return the articles whose pages were read, and the outcomes of all finished jobs."""
        if not (finished := self.queue.list_finished()[:MAX_PAGES_PER_BATCH]):
            return [], []
        # The store has each entry's latest edit, and lacks an entry that was forgotten.
        entries = self._store.get_page_entries([job.id for _, job in finished])
        articles, outcomes = [], []
        for future, job in finished:
            self.queue.remove_finished(future)
            if job.id not in entries:
                continue
            page = future.result()
            article, error = merge_page(entries[job.id], page)
            if error:
                details = {"url": redact_url(job.url), "reason": error}
                log.info("a page was not read; its teaser is kept", extra=details)
            else:
                articles.append(article)
            outcomes.append(self._create_outcome(job, page, error))
        return articles, outcomes

    def _start_job(self, job: PageJob) -> Future[Page]:
        if authorized := self._authorize(job):
            return self._session.start_page(authorized)
        return self._session.finish(Page(error="full text was switched off for the feed"))

    def _create_outcome(self, job: PageJob, page: Page, error: str | None) -> PageOutcome:
        if not page.is_temporary or job.attempt_count + 1 >= MAX_ATTEMPTS:
            return PageOutcome(job, error)
        backoff = compute_backoff(job.attempt_count, self._retry_seconds, MAX_RETRY_SECONDS)
        due_time = time.time() + max(backoff, page.retry_after)
        job = replace(job, attempt_count=job.attempt_count + 1, due_time=due_time)
        return PageOutcome(job, error, will_retry=True)
