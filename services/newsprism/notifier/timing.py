"""Retry delays and claim expiry, in seconds. The clock paces sending but never selects content."""

from newsprism.core.backoff import compute_backoff

MIN_RETRY_DELAY, MAX_RETRY_DELAY = 5.0, 900.0
CLAIM_TIMEOUT = 120.0  # Longer than the timeout of any single request.
RECIPIENT_TIMEOUT = 3 * 86_400.0  # Retries for a recipient end this long after the first delivery.


def compute_retry_delay(previous_failures: int) -> float:
    return compute_backoff(previous_failures, MIN_RETRY_DELAY, MAX_RETRY_DELAY)


def is_within(seconds: float, timestamp: float | None, now: float) -> bool:
    """Return whether `now` is within `seconds` of `timestamp`.

    The difference is absolute, so setting the clock back does not prolong a delay.
    """
    return timestamp is not None and abs(now - timestamp) < seconds
