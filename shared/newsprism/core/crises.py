"""The crisis detector: pure functions of a watch's article counts over time."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from newsprism.core.bursts import HISTORY_HOURS, MIN_ARTICLES, MIN_HISTORY_HOURS, Baseline
from newsprism.core.events import ToneLabel

WINDOW_HOURS = 6
WINDOW_SECONDS = WINDOW_HOURS * 3600
HISTORY_WINDOWS = HISTORY_HOURS // WINDOW_HOURS
MIN_HISTORY_WINDOWS = MIN_HISTORY_HOURS // WINDOW_HOURS - 1  # The current window adds one.
MIN_HISTORY_RATIO = 2  # of the other articles in the history to those in the current window
MIN_NEGATIVE_ARTICLES = 4  # Less than `MIN_ARTICLES`, because tagging misses some negative ones.
MIN_PUBLISHERS = 3  # One outlet's series of articles is no crisis.
MIN_RATIO = 3.0  # of a count to its expected value
EPISODE_GAP_SECONDS = 86_400  # An episode ends after this long without a surge, so not overnight.

CrisisKind = Literal["volume", "negative"]


class Match(NamedTuple):
    time: int
    publisher: str
    tone: ToneLabel | None


class WindowCounts(NamedTuple):
    articles: int = 0  # the watch's matches
    negative: int = 0
    rated: int = 0  # the matches that have any tone
    others: int = 0  # the stored originals that do not match
    publishers: int = 0  # of the matches


class Surge(NamedTuple):
    kind: CrisisKind
    articles: int
    negative: int
    expected_articles: float
    expected_negative: float


class Episode(NamedTuple):
    kind: CrisisKind
    last_surge_at: int


def list_window_edges(until: int) -> list[int]:
    """Return the ascending bounds of the history's windows and of the window before `until`."""
    return [until - index * WINDOW_SECONDS for index in range(HISTORY_WINDOWS + 1, -1, -1)]


def count_windows(
    matches: Iterable[Match], totals: Sequence[int], until: int
) -> list[WindowCounts]:
    """Bin `matches` by `list_window_edges`. `totals` counts all the originals."""
    since = until - len(totals) * WINDOW_SECONDS
    bins: list[list[Match]] = [[] for _ in totals]
    for match in matches:
        if since <= match.time < until:
            bins[(match.time - since) // WINDOW_SECONDS].append(match)
    return [
        WindowCounts(
            articles=len(window),
            negative=sum(match.tone == "negative" for match in window),
            rated=sum(match.tone is not None for match in window),
            others=total - len(window),
            publishers=len({match.publisher for match in window}),
        )
        for window, total in zip(bins, totals, strict=True)
    ]


def detect_surge(windows: Sequence[WindowCounts]) -> Surge | None:
    """Return the surge in the last of `windows`, if the earlier ones are enough history.

    A window without any stored article was not monitored. One whose matches all lack a tone may
    not have been tagged, so it is no history of the negative volume.
    """
    *earlier, current = windows
    history = [window for window in earlier if window.articles or window.others]
    rated = [window for window in history if window.rated or not window.articles]
    is_high, expected = _compare_count("articles", history, current, MIN_ARTICLES)
    is_negative, expected_negative = _compare_count(
        "negative", rated, current, MIN_NEGATIVE_ARTICLES
    )
    if not (is_high or is_negative) or current.publishers < MIN_PUBLISHERS:
        return None
    is_negative = is_negative or 2 * current.negative >= current.articles
    kind: CrisisKind = "negative" if is_negative else "volume"
    return Surge(kind, current.articles, current.negative, expected, expected_negative)


def is_new_episode(previous: Episode | None, surge: Surge, time: int) -> bool:
    """Return whether `surge` raises an alert. The first negative surge starts its own episode."""
    if previous is None or time - previous.last_surge_at > EPISODE_GAP_SECONDS:
        return True
    return (previous.kind, surge.kind) == ("volume", "negative")


def count_missing_matches(current: WindowCounts) -> int:
    """Return the number of new matches before which another check is unnecessary."""
    return max(1, min(MIN_ARTICLES - current.articles, MIN_NEGATIVE_ARTICLES - current.negative))


def _compare_count(
    field: str, history: Sequence[WindowCounts], current: WindowCounts, minimum: int
) -> tuple[bool, float]:
    """Return whether `field` of `current` is far above `history`, and its expected value."""
    other_count = sum(window.others for window in history)
    if len(history) < MIN_HISTORY_WINDOWS or other_count < MIN_HISTORY_RATIO * current.others:
        return False, 0.0
    # More news overall, from the time of day or from added feeds, raises the expected count.
    scale = max(1.0, current.others * len(history) / max(other_count, 1))
    counts = [getattr(window, field) for window in history]
    # A history without a match bounds the rate, but does not make it zero.
    baseline = Baseline.from_counts(counts if any(counts) else [1], len(history))
    count, expected = getattr(current, field), baseline.mean * scale
    return count >= max(minimum, MIN_RATIO * expected) and baseline.is_burst(
        count / scale
    ), expected
