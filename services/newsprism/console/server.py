"""The console's web server, and its background threads for ingestion, alerts and indexing."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

import uvicorn

from newsprism.console.application import create_app
from newsprism.console.backend import ConsoleBackend
from newsprism.console.dependencies import ConsoleDependencies
from newsprism.console.ingestion import RETRY_SECONDS
from newsprism.console.security_middleware import check_exposure
from newsprism.core.listeners import create_listener, get_listener_url
from newsprism.errors import NewsprismError, NoState, Unavailable
from newsprism.intake import parse_article, read_articles
from newsprism.intake.reader import check_inputs
from newsprism.intake.subscriptions import resolve_feed_input
from newsprism.settings.console import is_loopback
from newsprism.storage.opening import State
from newsprism.storage.users import has_users

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 15  # grace period for requests and deliveries in progress
STATE_POLL_SECONDS = 1.0
INDEX_SYNC_SECONDS = 10.0
TRANSLATION_RETRY_SECONDS = 5.0


class ConsoleServer(ExitStack):
    """The constructor validates the settings and the inputs, so errors precede `serve`."""

    def __init__(
        self, dependencies: ConsoleDependencies, inputs: Sequence[str], ingest: bool
    ) -> None:
        super().__init__()
        settings = dependencies.settings
        needs_users = not (settings.token or is_loopback(settings.host))
        check_exposure(settings, needs_users and _has_users(dependencies))
        self._sends_alerts = dependencies.sends_alerts
        names = check_inputs(inputs, settings)
        self._feed_inputs = [
            name for name in names if resolve_feed_input(name, settings) is not None
        ]
        files = [name for name in names if name not in self._feed_inputs]
        self._stop, self._errors = threading.Event(), list[Exception]()
        with ExitStack() as stack:
            self._listener = stack.enter_context(create_listener(settings.host, settings.port))
            self.backend = stack.enter_context(ConsoleBackend(dependencies))
            if inputs or ingest:
                self.backend.find_state()  # An existing state names the encoder to load.
                self.backend.ingestion.acquire_state()
            if files:
                self.backend.uploads.submit_items(", ".join(files), read_articles(files, settings))
            self._warm_up()
            self.push(stack.pop_all())
        config = uvicorn.Config(
            create_app(self.backend),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        self.uvicorn = uvicorn.Server(config)

    @property
    def url(self) -> str:
        return get_listener_url(self._listener)

    def serve(self) -> None:
        """Serve until a signal arrives or a background task fails."""
        self._start_thread(lambda: self.backend.ingestion.process_uploads(self._stop))
        self._start_thread(self._resume_uploads)
        self._start_thread(self._follow_feeds)
        for task in (self._send_alerts, self._sync_index, self._retry_translations):
            self.callback(self._start_thread(task).join, SHUTDOWN_SECONDS)
        try:
            self.uvicorn.run([self._listener])
        finally:
            self._stop.set()
        if self._errors:
            raise self._errors[0]

    def _warm_up(self) -> None:
        """Load the encoder and the model, so that the first request does not wait for them.

        Reading the state also registers the destinations.
        """
        try:
            if self.backend.has_encoder():
                self.backend.label(parse_article({"title": "Good morning"}, 0), store=False)
                self.backend.register_known_topics()
        except Unavailable as error:
            log.warning("the database is unavailable at startup", extra={"reason": str(error)})

    def _resume_uploads(self) -> None:
        while self._wait_for_state():
            with suppress(Unavailable):
                return self.backend.uploads.resume()
            self._stop.wait(RETRY_SECONDS)

    def _follow_feeds(self) -> None:
        while self._wait_for_state():
            try:
                self.backend.ingestion.follow_feeds(self._feed_inputs, self._stop)
            except Unavailable as error:
                log.warning("feed polling failed; retrying", extra={"reason": str(error)})
                self._stop.wait(RETRY_SECONDS)

    def _send_alerts(self) -> None:
        if self._sends_alerts and (state := self._wait_for_state()):
            self.backend.dependencies.create_notifier(state).run(self._stop)

    def _sync_index(self) -> None:
        """Sync the vector index periodically, so that a semantic search has little backlog."""
        while (state := self._wait_for_state()) and not self._stop.wait(INDEX_SYNC_SECONDS):
            try:
                state.article_index.sync()
            except NoState:
                continue
            except (NewsprismError, OSError) as error:
                log.warning("vector index sync failed; retrying", extra={"reason": str(error)})

    def _retry_translations(self) -> None:
        while self._wait_for_state() and not self._stop.wait(TRANSLATION_RETRY_SECONDS):
            try:
                self.backend.dependencies.retry_translations()
            except NewsprismError as error:  # The model cannot be loaded.
                log.warning("translations are not retried", extra={"reason": str(error)})
                return

    def _wait_for_state(self) -> State | None:
        """Wait until the state exists and return it, or return None if the console stops first."""
        while not self._stop.is_set():
            with suppress(Unavailable):
                if state := self.backend.find_state():
                    return state
            self._stop.wait(STATE_POLL_SECONDS)
        return None

    def _start_thread(self, task: Callable[[], None]) -> threading.Thread:
        """Run `task` in a thread. If it fails, the console stops with its error."""

        def run() -> None:
            try:
                task()
            except Exception as error:
                if not self._stop.is_set():
                    self._errors.append(error)
                    self.uvicorn.should_exit = True

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread


def _has_users(dependencies: ConsoleDependencies) -> bool:
    with suppress(NoState), dependencies.open_state(create=False).database.read() as connection:
        return has_users(connection)
    return False
