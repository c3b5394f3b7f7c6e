"""Exponential backoff."""

_MAX_DOUBLINGS = 64  # prevents a float overflow after a long outage


def compute_backoff(retry_count: int, initial: float, maximum: float) -> float:
    """Return a delay in seconds: `initial` doubled `retry_count` times, at most `maximum`."""
    return min(initial * 2.0 ** min(retry_count, _MAX_DOUBLINGS), maximum)
