"""Labelling files and feeds in the background.

A console started with inputs owns its state. Any other locks a state directory only while it has
articles to label, and otherwise leaves it to `run` and `serve`. With a database server, it would
take the tracker's lease, so it sends the articles to Kafka instead.
"""

import logging
import queue
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress

from newsprism.console.dependencies import ConsoleDependencies, Sink
from newsprism.core.events import Article
from newsprism.errors import NewsprismError, Unavailable
from newsprism.intake import Rejected, follow_feeds
from newsprism.storage.feeds import DatabaseFeedStore
from newsprism.usecases.uploads import Item, Result, Upload, UploadQueue

log = logging.getLogger(__name__)

CHUNK_SIZE = 64  # articles per lock acquisition, which bounds the wait of a posted article
RETRY_SECONDS = 5.0
IDLE_SECONDS = 5.0  # A state that the console does not own is unlocked after this idle time.


class Ingestion:
    """Thread-safe. `process_uploads` and `follow_feeds` each need a thread of their own."""

    def __init__(self, dependencies: ConsoleDependencies, uploads: UploadQueue) -> None:
        self.owns_state = False
        self.blocking_error: str | None = None  # why labelling is being retried
        self._dependencies = dependencies
        self._uploads = uploads
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._sink: Sink | None = None
        self._last_used_at = 0.0
        self._is_closed = False

    @property
    def is_loading(self) -> bool:
        uploads = self._uploads.list_recent()
        return any(upload.status in ("waiting", "loading") for upload in uploads)

    def acquire_state(self) -> None:
        """Own the state until `close`, or raise if another process has locked it."""
        with self._lock:
            self.owns_state = True
            self._open_sink()

    def store(self, articles: Sequence[Article]) -> Sequence[Result]:
        with self._lock:
            try:
                return self._open_sink()(articles)
            finally:
                self._last_used_at = time.monotonic()

    def process_uploads(self, stop: threading.Event) -> None:
        """Label the queued uploads in order, until `stop` is set."""
        while not stop.is_set():
            with suppress(queue.Empty):
                self._load_upload(*self._uploads.pending.get(timeout=1), stop)
            with self._lock:
                if not self.owns_state and time.monotonic() > self._last_used_at + IDLE_SECONDS:
                    self._close_sink()

    def follow_feeds(self, inputs: Sequence[str], stop: threading.Event) -> None:
        """Poll the feeds in `inputs` and those of the Feeds page, until `stop` is set."""
        settings = self._dependencies.settings
        store = DatabaseFeedStore(self._dependencies.open_state(create=False).database)
        batches = follow_feeds(
            inputs,
            settings,
            store,
            stop,
            console_feeds=True,
            allow_private=settings.allow_private_feeds,
        )
        for batch in batches:
            self._label_batch(batch, Upload("feeds"), stop, retryable_error=NewsprismError)
            if stop.is_set():  # Requesting the next batch would mark this one as seen.
                return

    def close(self) -> None:
        """Wait for the current chunk, and release the state."""
        with self._lock:
            self._is_closed = True
            self._close_sink()

    def _load_upload(self, upload: Upload, items: Iterable[Item], stop: threading.Event) -> None:
        upload.status = "loading"
        # A failure would delete the file, and nobody may be present to upload it again.
        retryable_error = NewsprismError if upload.resumed else Unavailable
        try:
            for batch in self._dependencies.iter_batches(items):
                self._label_batch(batch, upload, stop, retryable_error)
                if stop.is_set():  # The batch may be incomplete, so it is repeated on resumption.
                    return
                if batch:
                    self._save_progress(upload)
        except Exception as error:  # A failed upload must not stop the console.
            if stop.is_set():
                return
            is_expected = isinstance(error, NewsprismError | OSError)
            reason = str(error) if is_expected else "internal error; see the console's log"
            upload.problems, upload.status = [reason, *upload.problems], "failed"
            log.error("an upload failed", extra={"reason": reason}, exc_info=not is_expected)
        else:
            upload.status = "failed" if upload.rejected and not upload.accepted else "done"
            log.info("an upload finished", extra={"articles": upload.accepted})
        self._save_progress(upload)

    def _save_progress(self, upload: Upload) -> None:
        try:
            self._uploads.save_progress(upload)
        except NewsprismError as error:  # A resumption then repeats rows, which is harmless.
            log.warning("cannot save an upload's progress", extra={"reason": str(error)})

    def _label_batch(
        self,
        batch: Sequence[Item],
        upload: Upload,
        stop: threading.Event,
        retryable_error: type[Exception],
    ) -> None:
        upload.count_results(item for item in batch if isinstance(item, Rejected))
        articles = [item for item in batch if isinstance(item, Article)]
        while articles and not stop.is_set():
            try:
                upload.count_results(self.store(articles[:CHUNK_SIZE]))
                del articles[:CHUNK_SIZE]
                self.blocking_error = None
            except (retryable_error, OSError) as error:
                if self.blocking_error != str(error):
                    log.warning("labelling failed; retrying", extra={"reason": str(error)})
                self.blocking_error = str(error)
                stop.wait(RETRY_SECONDS)

    def _open_sink(self) -> Sink:
        if self._is_closed:
            raise Unavailable("the console is shutting down")
        if self._sink is None:
            dependencies = self._dependencies
            uses_kafka = dependencies.settings.database_url and not self.owns_state
            open_sink = dependencies.open_producer if uses_kafka else dependencies.open_pipeline
            self._sink = self._resources.enter_context(open_sink())
        return self._sink

    def _close_sink(self) -> None:
        self._sink = None
        self._resources.close()
