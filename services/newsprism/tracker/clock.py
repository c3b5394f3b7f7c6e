"""Stream time, estimated from article dates and robust to wrong dates and backfills."""

import msgspec

from newsprism.core.events import Article

WINDOW_SIZE = 31  # articles
# An undated article that arrives this soon after a dated one is capped at stream time.
UNDATED_GRACE_SECONDS = 3600


class Clock(msgspec.Struct):
    """A watermark: the running maximum of the upper quartile of recent dates.

    A few future dates do not advance it, and many past dates do not stall it.
    """

    recent: list[int] = []
    furthest: int = 0  # stream time
    dated_at: float = 0.0  # arrival time of the last dated article
    furthest_dated: int = 0  # stream time by publication dates alone

    @property
    def median(self) -> int:
        """The median of recent dates, which lags stream time during a backfill."""
        return sorted(self.recent)[len(self.recent) // 2]

    def advance(self, article: Article) -> int:
        """Update the clock with `article`, and return the article's effective time."""
        time, is_dated = int(article.time), article.is_dated
        if is_dated:
            self.dated_at = article.received_at
        elif article.received_at - self.dated_at < UNDATED_GRACE_SECONDS:
            time = min(time, self.furthest)
        self.recent = [*self.recent[1 - WINDOW_SIZE :], time]
        quartile = min(sorted(self.recent)[3 * len(self.recent) // 4], int(article.received_at))
        self.furthest = max(self.furthest, quartile)
        if is_dated:
            self.furthest_dated = max(self.furthest_dated, min(quartile, time))
        return time

    def has_passed(self, time: int, margin: float) -> bool:
        """Return whether stream time exceeds `time` + `margin`, with no backfill near `time`."""
        is_later = self.furthest > time + margin
        return is_later and all(abs(recent_time - time) > margin for recent_time in self.recent)

    def is_stale(self, time: int, margin: float) -> bool:
        """Return whether `time` is more than `margin` seconds before the dated stream time."""
        return time < self.furthest_dated - margin
