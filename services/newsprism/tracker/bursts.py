"""Detects when a topic's hourly volume rises far above its own average."""

from collections.abc import Callable

import msgspec

from newsprism.core.bursts import HISTORY_HOURS, MIN_ARTICLES, MIN_HISTORY_HOURS, Baseline
from newsprism.core.events import Classified, StoryEvent, compute_digest, timestamp_to_datetime

MIN_TOPIC_SIZE = 10  # A discovered topic is monitored once it has this many articles.
COOLDOWN_HOURS = 12  # minimum interval between two bursts of a topic


class HourlyCounts(msgspec.Struct):
    """One topic's articles per hour. Hours are counted from the epoch."""

    since: int  # first monitored hour
    counts: dict[int, int] = {}
    burst: int | None = None  # hour of the last burst

    def add(self, hour: int) -> float | None:
        """Count an article in `hour`, and return the mean hourly count if that causes a burst."""
        if hour not in self.counts:
            oldest = max([hour, *self.counts]) - HISTORY_HOURS
            self.counts = {key: count for key, count in self.counts.items() if key >= oldest}
        count = self.counts[hour] = self.counts.get(hour, 0) + 1
        if count < MIN_ARTICLES or (self.burst is not None and hour < self.burst + COOLDOWN_HOURS):
            return None
        start = max(self.since, max(self.counts) - HISTORY_HOURS)
        if hour - start < MIN_HISTORY_HOURS:
            return None
        past_counts = [total for key, total in self.counts.items() if start <= key < hour]
        baseline = Baseline.from_counts(past_counts, hour - start)
        if not baseline.is_burst(count):
            return None
        self.burst = hour
        return baseline.mean


class BurstDetector:
    """Updates the topics' hourly counts during one batch."""

    def __init__(self, load_counts: Callable[[str], HourlyCounts | None]) -> None:
        self.modified: dict[str, HourlyCounts] = {}  # the counts to store, by property name
        self._load_counts = load_counts

    def count_article(self, item: Classified, time: int) -> StoryEvent | None:
        """Count `item` for its best topic, and return the burst that it causes, if any."""
        if item.status == "new" and item.topic_size < MIN_TOPIC_SIZE:
            return None
        topic, hour = item.topics[0], time // 3600
        name = f"volume:{compute_digest('volume', topic.id)}"
        if name not in self.modified:
            self.modified[name] = self._load_counts(name) or HourlyCounts(hour)
        volume = self.modified[name]
        if (expected_count := volume.add(hour)) is None:
            return None
        return StoryEvent(
            id=compute_digest("burst", topic.id, hour),
            type="burst",
            story=None,
            name=topic.name,
            size=volume.counts[hour],
            time=timestamp_to_datetime(time),
            topic=topic.id,
            expected=round(expected_count, 2),
        )
