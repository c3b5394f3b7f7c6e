"""One attempt to deliver a queued message to every recipient of its destination."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from newsprism.errors import Unavailable
from newsprism.notifier.destinations import Destination, describe_failure
from newsprism.notifier.messages import DeliveryError, Message, describe_error
from newsprism.notifier.timing import RECIPIENT_TIMEOUT, compute_retry_delay
from newsprism.storage.alerts import outbox
from newsprism.storage.alerts.briefings import record_sent_stories
from newsprism.storage.alerts.destinations import read_destinations, update_destination
from newsprism.storage.alerts.history import record_stories
from newsprism.storage.database import Database

log = logging.getLogger(__name__)


class _ClaimLostError(Exception):
    """Another process has claimed the message, or it has been deleted."""


class DeliveryAttempt:
    """Send `queued` under a claim, which expires if this process dies or stalls."""

    def __init__(
        self,
        database: Database,
        name: str,
        destination: Destination,
        queued: outbox.QueuedMessage,
        clock: Callable[[], float],
    ) -> None:
        self._database, self._queued, self._clock = database, queued, clock
        self._name, self._destination = name, destination
        self._progress = queued.decode_progress(destination.recipients)
        self.is_first_delivery = False

    def run(self, compose: Callable[[], Message | None]) -> bool:
        """Send the result of `compose`, and return whether the next message may follow."""
        try:
            self._renew_claim()
            if composed := self._prepare_message(compose):
                message, parts = composed
                return self._record_outcome(message, self._send_parts(parts))
            return True
        except _ClaimLostError:
            return False

    def _renew_claim(self) -> None:
        with self._database.write() as connection:
            if not outbox.claim_message(connection, self._queued, self._progress, self._clock()):
                raise _ClaimLostError

    def _prepare_message(
        self, compose: Callable[[], Message | None]
    ) -> tuple[Message, Sequence[Any]] | None:
        """Return the message and its parts. Delete an empty message, and defer a failing one."""
        try:
            if message := compose():
                return message, self._destination.split(message)
        except Unavailable:
            raise
        except Exception as error:
            log.exception("message composition failed")
            with self._database.write() as connection:
                reason = f"the message could not be composed: {describe_error(error)}"
                outbox.set_delivery_error(connection, self._queued, reason)
                outbox.release_message(connection, self._queued, deferred_at=self._clock())
        else:
            with self._database.write() as connection:
                outbox.delete_message(connection, self._queued)
        return None

    def _send_parts(self, parts: Sequence[Any]) -> DeliveryError | None:
        """Send each recipient its remaining `parts`, and return the last retryable error."""
        failure = None
        for id, recipient in self._progress.items():
            try:
                while not recipient.is_done:
                    if recipient.parts_sent < len(parts):
                        self._destination.send(parts[recipient.parts_sent], id)
                    recipient.parts_sent += 1
                    recipient.is_done = recipient.parts_sent >= len(parts)
                    self._renew_claim()
            except DeliveryError as error:
                reason = describe_failure(self._destination, id, error)
                extra = {"destination": self._name, "reason": reason, "scope": error.scope}
                log.warning("delivery failed", extra=extra)
                if error.scope == "permanent" or self._has_timed_out():
                    recipient.is_done, recipient.rejection = True, f"{reason}, not retried"
                else:
                    failure = DeliveryError(reason, error.retry_after, error.scope)
                self._renew_claim()
                if error.scope == "destination":
                    break
        return failure

    def _has_timed_out(self) -> bool:
        delivered_at = self._queued.delivered_at
        return delivered_at is not None and self._clock() - delivered_at > RECIPIENT_TIMEOUT

    def _record_outcome(self, message: Message, failure: DeliveryError | None) -> bool:
        """Store the outcome, and return whether the destination is working."""
        now, queued, recipients = self._clock(), self._queued, self._progress.values()
        is_delivered = any(state.is_done and not state.rejection for state in recipients)
        self.is_first_delivery = is_delivered and queued.delivered_at is None
        with self._database.write() as connection:
            if self.is_first_delivery:
                story_ids = [story.id for story in message.fields.get("stories", ())]
                record_stories(connection, queued.watch or "", story_ids)
                if queued.briefing and (digest := message.fields.get("digest")):
                    record_sent_stories(connection, queued.briefing, digest.list_story_ids())
                outbox.record_delivery(connection, queued, self._name, now)
            if failure and (failure.scope == "destination" or not is_delivered):
                row = read_destinations(connection).get(self._name)
                failure_count = row.failures if row else 0
                outbox.release_message(connection, queued)
                update_destination(
                    connection,
                    self._name,
                    failures=failure_count + 1,
                    failed_at=now,
                    error=str(failure),
                    retry_seconds=max(compute_retry_delay(failure_count), failure.retry_after),
                )
                return False
            errors = [state.rejection for state in recipients if state.rejection]
            error = "; ".join([*errors, str(failure)] if failure else errors) or None
            update_destination(connection, self._name, failures=0, error=error, retry_seconds=0)
            outbox.set_delivery_error(connection, queued, error)
            if all(state.is_done for state in recipients):
                outbox.delete_message(connection, queued)
            else:  # The message has its own backoff, which blocks no other.
                outbox.release_message(connection, queued, deferred_at=now)
        return True
