import pytest

from newsprism.core.crises import Episode, Surge, WindowCounts, detect_surge, is_new_episode


def create_window(articles, negative=0, others=1000):
    return WindowCounts(articles, negative, articles, others, publishers=articles)


@pytest.mark.parametrize(
    ("history", "current", "expected_kind"),
    [
        ([create_window(1)] * 8, create_window(6), "volume"),
        ([create_window(0)] * 8, create_window(5), None),
        ([create_window(20)] * 8, create_window(22, negative=4), "negative"),
        ([create_window(20, negative=3)] * 8, create_window(22, negative=6), None),
        ([create_window(100)] * 8, create_window(200), None),
        ([create_window(1, others=0)] * 8, create_window(9, others=0), "volume"),
        ([create_window(1)] * 2, create_window(50), None),
        ([create_window(0, others=10)] * 8, create_window(50), None),
        ([create_window(4)] * 28, create_window(20, others=5000), None),
        ([WindowCounts()] * 25 + [create_window(10)] * 3, create_window(20), None),
        ([create_window(0)] * 8, create_window(9)._replace(publishers=1), None),
        ([WindowCounts(20, 0, 0, 1000)] * 8, create_window(20, negative=8), None),
    ],
    ids=[
        "volume",
        "too-few-articles",
        "negative-at-usual-volume",
        "usual-negative-volume",
        "below-ratio",
        "single-subject-stream",
        "short-history",
        "sparse-history",
        "added-feeds",
        "outage",
        "single-publisher",
        "untagged-history",
    ],
)
def test_surge_detection(history, current, expected_kind):
    surge = detect_surge([*history, current])
    assert (surge and surge.kind) == expected_kind


def test_episode_restarts_only_after_a_gap_or_on_turning_negative():
    volume, negative = (Surge(kind, 9, 0, 1, 0) for kind in ("volume", "negative"))
    assert not is_new_episode(Episode("volume", 0), volume, 80_000)
    assert not is_new_episode(Episode("negative", 0), volume, 80_000)
    assert not is_new_episode(Episode("negative", 0), negative, 80_000)
    assert is_new_episode(Episode("volume", 0), negative, 60)
    assert is_new_episode(Episode("volume", 0), volume, 90_000)
