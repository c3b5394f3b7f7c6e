"""The policy for errors that a stage raises on a batch. Both runners apply it.

| Error                                         | Cause         | Result                       |
|-----------------------------------------------|---------------|------------------------------|
| `BadRecord`                                   | Record        | Rejected                     |
| `Unavailable`, `OSError`                      | System        | Raised; a retry may succeed  |
| `ImportError`, another `NewsprismError`       | Configuration | Raised                       |
| Any other, while a control record succeeds    | Record        | Rejected, up to a rate limit |
| Any other, and the control record fails too   | System        | `SystemFault`                |
"""

import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeGuard, TypeVar

from newsprism.errors import BadRecord, NewsprismError, Unavailable
from newsprism.settings.common import FAILURE_WINDOW, FailureSettings

Record = TypeVar("Record")
Result = TypeVar("Result")

TRANSIENT_ERRORS = (Unavailable, OSError)


class SystemFault(NewsprismError):
    """A stage fails regardless of its input, so processing must stop."""


@dataclass(frozen=True)
class Failure(Generic[Record]):
    """A rejected record, with the error that it caused."""

    record: Record
    error: Exception

    @property
    def reason(self) -> str:
        """The full error description, which may quote the article."""
        if isinstance(self.error, BadRecord):
            return str(self.error)
        return f"{describe_error(self.error)}: {self.error}"


class FailurePolicy(Generic[Record]):
    """Processes batches, and attributes each error to a record or to the system."""

    def __init__(self, name: str, settings: FailureSettings) -> None:
        self._name = name  # the subject of error messages, such as "the gate"
        self._max_failures = settings.max_failures
        self._control: Sequence[Record] = ()  # the last successful record, if any
        self._records_seen = 0
        self._failure_positions: deque[int] = deque()  # values of `_records_seen`

    def run(
        self, batch: Sequence[Record], process: Callable[[Sequence[Record]], Sequence[Result]]
    ) -> list[Result | Failure[Record]]:
        """Return the results of `process` in order, with a `Failure` for each rejected record.

        `process` first receives `batch` itself. After an error it receives slices of `batch`, and a
        control record from an earlier call, so it must be idempotent.
        """
        outcomes = list(self._bisect(batch, process))
        unexpected = [outcome for outcome in outcomes if _is_unexpected(outcome)]
        if unexpected:
            self._check_control(unexpected, process)
            outcomes = [
                retried for outcome in outcomes for retried in self._retry(outcome, process)
            ]
            self._check_rate([outcome for outcome in outcomes if _is_unexpected(outcome)])
        if any(isinstance(outcome, Failure) for outcome in outcomes):
            # The empty batch collects stored events that only a discarded call returned. If it
            # fails, one of those events is at fault, and no record may be rejected for it.
            outcomes += process(batch[:0])
        self._records_seen += len(batch)
        return outcomes

    def _bisect(
        self, batch: Sequence[Record], process: Callable[[Sequence[Record]], Sequence[Result]]
    ) -> Iterator[Result | Failure[Record]]:
        """Split a failing `batch` recursively until each failing record is isolated."""
        try:
            results = process(batch)
        except Exception as error:
            if not batch or not is_record_error(error):
                raise
            if len(batch) == 1:
                yield Failure(batch[0], error)
                return
        else:
            self._control = batch[-1:] or self._control
            yield from results
            return
        middle = len(batch) // 2
        yield from self._bisect(batch[:middle], process)
        yield from self._bisect(batch[middle:], process)

    def _check_control(
        self, unexpected: Sequence[Failure[Record]], process: Callable[[Sequence[Record]], object]
    ) -> None:
        """Raise unless `process` succeeds on the control record."""
        errors = [failure.error for failure in unexpected]
        try:
            process(self._control)
        except Exception as error:
            if not is_record_error(error):
                raise
            cause = _describe_common_cause([*errors, error])
            raise SystemFault(f"{self._name} fails on any input: {cause}") from error
        if not self._control:
            # A few failures are inconclusive, because a later record may still succeed.
            error_type = SystemFault if len(unexpected) > self._max_failures else Unavailable
            cause = _describe_common_cause(errors)
            raise error_type(
                f"{self._name} has failed on every record so far: {cause}"
            ) from errors[0]

    def _retry(
        self,
        outcome: Result | Failure[Record],
        process: Callable[[Sequence[Record]], Sequence[Result]],
    ) -> Iterator[Result | Failure[Record]]:
        """Retry an unexpected failure once, in case the system recovered before the control."""
        if _is_unexpected(outcome):
            yield from self._bisect([outcome.record], process)
        else:
            yield outcome

    def _check_rate(self, failures: Sequence[Failure[Record]]) -> None:
        """Raise `SystemFault` if over `max_failures` of the last `FAILURE_WINDOW` records failed.

        This detects a system fault that does not affect the control record, such as one that only
        affects records that are not yet stored.
        """
        while (
            self._failure_positions
            and self._failure_positions[0] <= self._records_seen - FAILURE_WINDOW
        ):
            self._failure_positions.popleft()
        count = len(self._failure_positions) + len(failures)
        if failures and count > self._max_failures:
            cause = _describe_common_cause([failure.error for failure in failures])
            raise SystemFault(
                f"{self._name} has failed on {count} of its last {FAILURE_WINDOW:,} records: "
                f"{cause}. If those records are invalid, raise --max-failures to reject them"
            ) from failures[0].error
        self._failure_positions.extend([self._records_seen] * len(failures))


def is_record_error(error: Exception) -> bool:
    """Return whether `error` can be specific to one record, unlike a full disk."""
    is_systemic = isinstance(error, NewsprismError | OSError | ImportError)
    return isinstance(error, BadRecord) or not is_systemic


def describe_error(error: Exception) -> str:
    """Describe `error` for a log, omitting an unexpected error's message, which may quote text."""
    if isinstance(error, BadRecord):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).name} line {frame.lineno}"


def summarize_error(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _is_unexpected(outcome: object) -> TypeGuard[Failure[Any]]:
    return isinstance(outcome, Failure) and not isinstance(outcome.error, BadRecord)


def _describe_common_cause(errors: Sequence[Exception]) -> str:
    """Describe `errors`. Include the message only if all share it, so that it quotes no record."""
    message = summarize_error(errors[0])
    is_shared = len(errors) > 1 and len({str(error) for error in errors}) == 1
    return describe_error(errors[0]) + (f": {message}" if is_shared and message else "")
