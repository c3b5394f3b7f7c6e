"""A circuit breaker, which suspends calls to a failing backend."""

import time
from collections.abc import Callable

from newsprism.core.backoff import compute_backoff

INITIAL_DELAY, MAX_DELAY = 30.0, 900.0  # seconds


class CircuitBreaker:
    """A breaker that opens on failure, for a delay that doubles with each consecutive failure."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._open_until = clock()
        self.delay, self._failure_count = 0.0, 0

    @property
    def is_open(self) -> bool:
        return self._clock() < self._open_until

    def record_failure(self) -> None:
        self.delay = compute_backoff(self._failure_count, INITIAL_DELAY, MAX_DELAY)
        self._failure_count += 1
        self._open_until = self._clock() + self.delay

    def record_success(self) -> None:
        self.delay, self._failure_count = 0.0, 0
