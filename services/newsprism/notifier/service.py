"""The notifier's loop: match watches, queue due messages and send them.

All of its state is in the database, so a restart loses nothing and replicas send no duplicates.
"""

import logging
import time
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import NamedTuple

from newsprism.core.access import Actor, act_as
from newsprism.errors import NewsprismError
from newsprism.notifier.composer import Composer
from newsprism.notifier.crises import queue_crises
from newsprism.notifier.delivery import DeliveryAttempt
from newsprism.notifier.destinations import create_destinations
from newsprism.notifier.matching import queue_matches
from newsprism.notifier.messages import Message, describe_error
from newsprism.notifier.routing import Router
from newsprism.notifier.timing import CLAIM_TIMEOUT, MIN_RETRY_DELAY, compute_retry_delay, is_within
from newsprism.settings import Settings
from newsprism.storage import properties
from newsprism.storage.alerts.destinations import (
    COOLDOWN_PROPERTY,
    read_destinations,
    register_destinations,
)
from newsprism.storage.alerts.matches import MATCHING_FAILURE, start_matching
from newsprism.storage.alerts.outbox import QueuedMessage
from newsprism.storage.opening import State
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.storage.queries.semantic import Embed
from newsprism.usecases.briefings import Briefing
from newsprism.usecases.reported_articles import Translate
from newsprism.usecases.tagging import Tag

log = logging.getLogger(__name__)

# In seconds.
POLL_INTERVAL = 2.0
TIME_SLICE = 10.0  # The sending time of one destination before the next one is served.
HEARTBEAT_INTERVAL = 60.0
MAX_MATCHING_INTERVAL = 60.0
CRISIS_INTERVAL = 60.0

# Matching sleeps `SLEEP_FACTOR` times its duration. Much of its cost is independent of the
# number of new articles, so fewer and larger steps are cheaper on a busy stream.
SLEEP_FACTOR = 30


class DeliveryCounts(NamedTuple):
    sent: int
    waiting: int  # Messages that await a retry.


class Notifier:
    """Call `on_progress` after each unit of work, for a liveness probe."""

    def __init__(
        self,
        state: State,
        settings: Settings,
        embed: Embed | None,
        translate: Translate | None = None,
        clock: Callable[[], float] = time.time,
        on_progress: Callable[[], None] = lambda: None,
        tag: Tag | None = None,
    ) -> None:
        self._state, self._embed, self._tag = state, embed, tag
        self._clock, self._on_progress = clock, on_progress
        self._destinations = create_destinations(settings)
        self._composer = Composer(settings, translate)
        self._cooldown = 60 * settings.cooldown_minutes
        self._registered_at: float | None = None
        self._sent_count = 0

    def register(self) -> None:
        """Store a heartbeat. Articles stored before the first heartbeat ever raise no alert."""
        now = self._clock()
        if not is_within(HEARTBEAT_INTERVAL, self._registered_at, now):
            services = {name: target.service for name, target in self._destinations.items()}
            with self._state.database.write() as connection:
                start_matching(connection)
                register_destinations(connection, services, now)
                properties.write(connection, COOLDOWN_PROPERTY, self._cooldown)
            self._registered_at = now

    def run(self, stop: Event) -> None:
        """Loop until `stop` is set. Errors are logged and retried."""
        delay, next_match_at, next_crisis_step_at = POLL_INTERVAL, 0.0, 0.0
        while not stop.wait(delay):
            self._on_progress()
            try:
                self.register()
                if (started_at := time.monotonic()) >= next_match_at:
                    next_match_at = started_at + MAX_MATCHING_INTERVAL  # Applies on an error.
                    self._match_watches(stop)
                    interval = SLEEP_FACTOR * (time.monotonic() - started_at)
                    next_match_at = time.monotonic() + min(interval, MAX_MATCHING_INTERVAL)
                if time.monotonic() >= next_crisis_step_at:
                    next_crisis_step_at = time.monotonic() + CRISIS_INTERVAL
                    self._detect_crises()
                delay = 0 if self._send_due_messages(stop) else POLL_INTERVAL
            except Exception as error:
                extra = {"reason": describe_error(error)}
                is_bug = not isinstance(error, NewsprismError | OSError)
                log.warning("notifier iteration failed; retrying", extra=extra, exc_info=is_bug)
                delay = MIN_RETRY_DELAY

    def run_once(self) -> DeliveryCounts:
        """Match all new input, and send every message that is due."""
        self.register()
        previous_count, stop = self._sent_count, Event()
        try:
            self._match_watches(stop)
            while self._detect_crises():
                self._on_progress()
        finally:
            while self._send_due_messages(stop):
                pass
        with open_reader(self._state) as reader:
            router = Router(reader, self._destinations)
            waiting = sum(len(router.list_queue(name)) for name in self._destinations)
        return DeliveryCounts(self._sent_count - previous_count, waiting)

    def _match_watches(self, stop: Event) -> None:
        """Match until no input remains. Store an error for the delivery status."""
        try:
            while queue_matches(self._state, self._embed, self._tag) and not stop.is_set():
                self._on_progress()
        except Exception as error:
            with self._state.database.write() as connection:
                properties.write(connection, MATCHING_FAILURE, describe_error(error))
            raise

    def _detect_crises(self) -> bool:
        create_router = partial(Router, destinations=self._destinations)
        return queue_crises(self._state, self._embed, create_router, self._clock())

    def _send_due_messages(self, stop: Event) -> bool:
        """Give each destination one time slice, and return whether any has more to send."""
        now = self._clock()
        with open_reader(self._state) as reader:
            is_due = Router(reader, self._destinations).list_due(self._cooldown, now)
        if is_due:  # Another process may queue them first, so the write transaction checks again.
            with self._state.database.write() as connection:
                Router(Reader(connection), self._destinations).queue_due(self._cooldown, now)
        has_more = [self._send_queue(name, stop) for name in self._destinations]
        return any(has_more)

    def _send_queue(self, name: str, stop: Event) -> bool:
        """Send the messages for destination `name`, and return whether its time slice ran out."""
        with open_reader(self._state) as reader:
            row = read_destinations(reader.connection).get(name)
            if row and is_within(row.retry_seconds, row.failed_at, self._clock()):
                return False
            router = Router(reader, self._destinations, only=name)
            queue = router.list_queue(name)
        if any(is_within(CLAIM_TIMEOUT, queued.claimed_at, self._clock()) for queued in queue):
            return False  # Another process is sending to this destination.
        database, destination = self._state.database, self._destinations[name]
        deadline = time.monotonic() + TIME_SLICE
        for queued in queue:
            self._on_progress()
            retry_delay = compute_retry_delay(queued.failures - 1)
            if stop.is_set() or is_within(retry_delay, queued.deferred_at, self._clock()):
                continue
            attempt = DeliveryAttempt(database, name, destination, queued, self._clock)
            can_continue = attempt.run(partial(self._compose_message, queued, router))
            self._sent_count += attempt.is_first_delivery
            if not can_continue or time.monotonic() > deadline:
                return can_continue
        return False

    def _compose_message(self, queued: QueuedMessage, router: Router) -> Message | None:
        owner = router.get_owner(queued)
        with act_as(Actor(project=owner.project)), open_reader(self._state, self._embed) as reader:
            if isinstance(owner, Briefing):
                return self._composer.compose_issue(reader, queued, owner)
            if queued.crisis:
                return self._composer.compose_crisis(reader, queued, owner)
            return self._composer.compose_alert(reader, queued, owner, router.watches)
