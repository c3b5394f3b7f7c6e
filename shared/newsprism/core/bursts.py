"""The test for a count far above its own history, for topic bursts and crisis alerts."""

from collections.abc import Collection
from typing import NamedTuple, Self

HISTORY_HOURS, MIN_HISTORY_HOURS = 7 * 24, 24  # window of the baseline
MIN_ARTICLES = 6  # A smaller count is never a burst.
MIN_Z_SCORE = 4.0


class Baseline(NamedTuple):
    """The distribution of the article count per interval."""

    mean: float
    deviation: float

    @classmethod
    def from_counts(cls, counts: Collection[int], interval_count: int) -> Self:
        """Return the baseline of `interval_count` intervals. `counts` may omit the empty ones."""
        mean = sum(counts) / interval_count
        # The variance is at least the mean, as for Poisson counts. The time of day adds to it.
        variance = max(mean, sum(count**2 for count in counts) / interval_count - mean**2)
        return cls(mean, variance**0.5)

    def is_burst(self, count: float) -> bool:
        return count > self.mean + MIN_Z_SCORE * self.deviation
