"""Background requests for feeds and pages, for a caller without an event loop."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from anyio.from_thread import BlockingPortal

from newsprism.core.events import Article
from newsprism.core.redaction import redact_url
from newsprism.errors import BadRecord
from newsprism.intake.fetch import Fetcher, start_event_loop
from newsprism.intake.page_jobs import PageJob, create_pending_page
from newsprism.intake.page_queue import PageQueue
from newsprism.intake.page_reader import Page, PageReader
from newsprism.intake.page_text import add_page_text
from newsprism.intake.responses import Response
from newsprism.intake.rows import Rejected
from newsprism.intake.subscriptions import Subscription
from newsprism.settings.intake import ReadSettings

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_BUFFERED_ENTRIES = 10_000  # Reading an input pauses while this many wait for their pages.
POLL_SECONDS = 1.0

Item = Article | Rejected


class FetchSession:
    """Requests that share each host's pace."""

    def __init__(self, portal: BlockingPortal, fetcher: Fetcher, page_reader: PageReader) -> None:
        self._portal, self._fetcher, self._page_reader = portal, fetcher, page_reader
        self._activity = threading.Event()

    def start_feed(
        self, url: str, conditions: dict[str, str], allow_private: bool
    ) -> Future[Response]:
        future = self._portal.start_task_soon(self._fetcher.fetch, url, conditions, allow_private)
        return self._track(future)

    def start_page(self, job: PageJob) -> Future[Page]:
        read = self._page_reader.read
        return self._track(self._portal.start_task_soon(read, job.url, job.private_host))

    def finish(self, result: T) -> Future[T]:
        """Return a finished future, which counts as a completion."""
        future = self._track(Future[T]())
        future.set_result(result)
        return future

    def wait_for_completion(self, timeout: float | None = None) -> None:
        """Return once any request has finished since the last call, or after `timeout` seconds."""
        self._activity.wait(timeout)
        self._activity.clear()

    def _track(self, future: Future[T]) -> Future[T]:
        future.add_done_callback(lambda _: self._activity.set())
        return future


@contextmanager
def open_session(settings: ReadSettings) -> Iterator[FetchSession]:
    """Yield a session. Cancel its requests and stop its worker processes on exit."""
    fetcher = Fetcher(settings.feed_timeout, host_interval=settings.host_interval)
    page_reader = PageReader(fetcher)
    with start_event_loop() as portal:
        portal.start_task_soon(page_reader.close_on_cancellation)
        yield FetchSession(portal, fetcher, page_reader)


def merge_page(article: Article, page: Page) -> tuple[Article, str | None]:
    """Return `article` with the text of `page`, or unchanged and with the reason."""
    if page.error:
        return article, page.error
    try:
        return add_page_text(article, page.paragraphs, page.has_paywall), None
    except BadRecord as error:
        return article, str(error)


def read_once(
    local_items: Iterable[Item], feeds: Sequence[Subscription], settings: ReadSettings
) -> Iterator[Item]:
    """Yield `local_items` and the entries of `feeds`. Each waits only for its own page, if any."""
    with open_session(settings) as session:
        buffer = _EntryBuffer(session)
        for item in local_items:
            yield from buffer.add(item, settings.full_text, None)
            while len(buffer) >= MAX_BUFFERED_ENTRIES:
                yield from buffer.pop_finished()
                session.wait_for_completion(POLL_SECONDS)
        by_url = {feed.url: feed for feed in feeds}
        requests = {session.start_feed(url, {}, True): feed for url, feed in by_url.items()}
        while requests or len(buffer):
            for future in [future for future in requests if future.done()]:
                response, feed = future.result(), requests.pop(future)
                full_text = feed.reads_full_text(settings)
                for item in response.parse_articles(settings, feed.country):
                    yield from buffer.add(item, full_text, response.private_host)
            yield from buffer.pop_finished()
            if requests or len(buffer):
                session.wait_for_completion()


class _EntryBuffer:
    """The entries that wait for their pages."""

    def __init__(self, session: FetchSession) -> None:
        self._queue = PageQueue(session.start_page)
        self._entries: dict[str, list[Article]] = {}  # by job id; an input may repeat an entry

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, item: Item, full_text: bool, private_host: str | None) -> Iterator[Item]:
        """Yield `item` now, unless its page is to be read."""
        page = create_pending_page(item, private_host or "", private_host) if full_text else None
        if page is None:
            yield item
            return
        if page.job.id not in self._entries:
            self._queue.add(page.job)
        self._entries.setdefault(page.job.id, []).append(page.article)

    def pop_finished(self) -> Iterator[Article]:
        for future, job in self._queue.list_finished():
            self._queue.remove_finished(future)
            for entry in self._entries.pop(job.id):
                article, error = merge_page(entry, future.result())
                if error:
                    details = {"url": redact_url(job.url), "reason": error}
                    log.warning("a page was not read; its teaser is kept", extra=details)
                yield article
        self._queue.start_due_jobs()
