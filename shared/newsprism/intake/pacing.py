"""Per-host request pacing, which feeds and pages share."""

import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

import anyio

JITTER = 0.1  # An interval is lengthened by a random fraction up to this.
MAX_REQUESTS_PER_HOST = 4
MIN_THROTTLED_INTERVAL, MAX_THROTTLED_INTERVAL = 0.25, 60.0  # seconds
RECOVERY_FACTOR = 0.98  # Each accepted request shortens a throttled interval by this factor.
MAX_PAUSE_SECONDS = 3600.0  # A longer Retry-After applies only to the URL that received it.
MAX_RETRY_AFTER_SECONDS = 86_400.0


class HostPausedError(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"the host's Retry-After forbids requests for {seconds:.0f} more seconds")
        self.seconds = seconds


class HostPacer:
    """The schedule of requests to one host. Use it from one event loop."""

    def __init__(self, interval: float) -> None:
        self._base_interval = self._interval = interval
        self._next_start_time = self._pause_end_time = 0.0  # in `time.monotonic` seconds
        self._lock = anyio.Lock()  # Its waiters start in FIFO order.
        self._semaphore = anyio.Semaphore(MAX_REQUESTS_PER_HOST)

    @property
    def is_idle(self) -> bool:
        """Whether discarding this pacer could not make a request start too early."""
        is_unused = self._semaphore.value == MAX_REQUESTS_PER_HOST
        return is_unused and self._next_start_time < time.monotonic()

    @asynccontextmanager
    async def acquire(self, connections: anyio.Semaphore, max_pause: float) -> AsyncIterator[None]:
        """Wait until a request may start, and hold one of `connections` while it runs.

        Raise `HostPausedError` if a Retry-After has more than `max_pause` seconds left.
        """
        async with self._semaphore:
            async with self._lock:
                while True:
                    if (pause := self._pause_end_time - time.monotonic()) > max_pause:
                        raise HostPausedError(pause)
                    await anyio.sleep(max(0.0, self._next_start_time - time.monotonic()))
                    await connections.acquire()
                    if self._next_start_time <= time.monotonic():
                        break
                    connections.release()  # A response has postponed the start meanwhile.
                self.record_request()
            try:
                yield
            finally:
                connections.release()

    def record_request(self) -> None:
        """Schedule the next request at least one interval from now."""
        self._postpone(self._interval)

    def record_acceptance(self) -> None:
        self._interval = max(self._base_interval, self._interval * RECOVERY_FACTOR)

    def record_throttling(self, retry_after: float) -> None:
        """Double the interval, and pause all requests for `retry_after` seconds."""
        doubled = min(max(2 * self._interval, MIN_THROTTLED_INTERVAL), MAX_THROTTLED_INTERVAL)
        self._interval = max(self._base_interval, doubled)
        pause = min(retry_after, MAX_PAUSE_SECONDS)
        self._pause_end_time = max(self._pause_end_time, time.monotonic() + pause)
        self._next_start_time = max(self._next_start_time, self._pause_end_time)
        self.record_request()

    def _postpone(self, seconds: float) -> None:
        start_time = time.monotonic() + seconds * random.uniform(1, 1 + JITTER)
        self._next_start_time = max(self._next_start_time, start_time)


def parse_retry_after(value: str, response_date: str = "") -> float:
    """Return the seconds in the Retry-After `value`, a number or an HTTP date, or 0 if invalid.

    A date is relative to `response_date`, if valid, because the server's clock may be wrong.
    """
    if value.isascii() and value.replace(".", "", 1).isdecimal():
        seconds = float(value)
    else:
        seconds = (_parse_http_date(value) or 0) - (_parse_http_date(response_date) or time.time())
    return min(max(0.0, seconds), MAX_RETRY_AFTER_SECONDS)


def _parse_http_date(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    return None
