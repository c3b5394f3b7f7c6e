"""The Stories and Topics sheets of a workbook, which aggregate its own articles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from statistics import mode
from typing import Any, NamedTuple

from newsprism.core.events import Labeled

Sheet = tuple[list[str], Iterator[list[Any]]]

_AGGREGATE_COLUMNS = ["articles", "sources", "first", "last"]


class _Report(NamedTuple):
    publisher: str | None  # None for a copy, which is no independent source
    time: datetime | None
    section: str | None
    topic: str
    story: str
    url: str | None


class Summaries:
    def __init__(self) -> None:
        self._stories: dict[str, list[_Report]] = defaultdict(list)
        self._topics: dict[str, list[_Report]] = defaultdict(list)
        self._story_names: dict[str, str] = {}
        self._topic_names: dict[str, str] = {}

    def add(self, article: Labeled, publisher: str | None) -> None:
        report = _Report(
            None if article.duplicate_of else publisher or article.source,
            article.published_at,
            article.section.name if article.section else None,
            article.topics[0].name,
            article.story.id,
            article.url,
        )
        self._stories[article.story.id].append(report)
        self._story_names[article.story.id] = article.story.name
        for topic in article.topics:
            self._topics[topic.id].append(report)
            self._topic_names[topic.id] = topic.name

    def build_story_sheet(self) -> Sheet:
        """Return the stories by independent sources, each with the URL of an original."""
        ranking = sorted(
            self._stories.items(), key=lambda item: (-_count_sources(item[1]), -len(item[1]))
        )
        rows = (
            [
                self._story_names[id],
                _find_mode(report.section for report in reports),
                _find_mode(report.topic for report in reports),
                *_compute_aggregates(reports),
                next((report.url for report in reports if report.url and report.publisher), None),
                id,
            ]
            for id, reports in ranking
        )
        return ["story", "section", "topic", *_AGGREGATE_COLUMNS, "url", "story_id"], rows

    def build_topic_sheet(self) -> Sheet:
        rows = (
            [
                self._topic_names[id],
                _find_mode(report.section for report in reports),
                len({report.story for report in reports}),
                *_compute_aggregates(reports),
                id,
            ]
            for id, reports in sorted(self._topics.items(), key=lambda item: -len(item[1]))
        )
        return ["topic", "section", "stories", *_AGGREGATE_COLUMNS, "topic_id"], rows


def _compute_aggregates(reports: list[_Report]) -> list[Any]:
    times = [report.time for report in reports if report.time]
    first, last = min(times, default=None), max(times, default=None)
    return [len(reports), _count_sources(reports), first, last]


def _count_sources(reports: list[_Report]) -> int:
    return len({report.publisher for report in reports} - {None})


def _find_mode(values: Iterable[str | None]) -> str | None:
    return mode([value for value in values if value] or [None])
