"""Detects emerging stories, and builds the evidence for their alerts."""

from collections.abc import Sequence

from newsprism.clustering.member import Member
from newsprism.clustering.records import Source, StoryRecord
from newsprism.core.events import Evidence, Report, timestamp_to_datetime
from newsprism.settings import StorySettings

# A rate is taken over at least this many seconds, so that one busy minute cannot inflate it.
MIN_RATE_SECONDS = 900


def find_emergence_time(sources: Sequence[Source], settings: StorySettings) -> int | None:
    """Return the end of the latest window in which enough independent sources reported."""
    times = sorted(source.time for source in sources)
    windows = zip(times, times[settings.emerging_sources - 1 :], strict=False)
    ends = (last for first, last in windows if last - first <= settings.emerging_hours * 3600)
    return max(ends, default=None)


def build_evidence(
    story: StoryRecord, first: Member, source: str | None, url: str | None
) -> Evidence:
    """Return the evidence for `story`. `source` and `url` belong to `first`, its first report."""
    duration = max(MIN_RATE_SECONDS, story.last - first.time)
    return Evidence(
        first_report=Report(
            first.id, first.headline, source, url, timestamp_to_datetime(first.time)
        ),
        sources=[source.name for source in story.sources],
        languages=list(story.languages),
        articles_per_hour=round(story.size * 3600 / duration, 2),
    )
