"""The review queue: the matches of a project's watches that nobody has reviewed yet."""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

from msgspec import Struct

from newsprism.core.access import require_permission
from newsprism.errors import InvalidInput
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.queries.articles import read_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import ArticleView, Page, check_range
from newsprism.storage.reviews import Annotations, read_annotations, read_match_times
from newsprism.usecases.selection import Selection
from newsprism.usecases.watches import get_watch, list_article_watches

DEFAULT_DAYS = 7  # A weekend or a short absence leaves no article outside the queue.

QueueStatus = Literal["unreviewed", "reviewed", "irrelevant"]


class QueueMatch(Struct):
    id: str
    name: str
    is_relevant: bool | None  # the verdict on the article or a copy; None if there is none


class QueueEntry(Struct):
    view: ArticleView
    watches: list[QueueMatch]  # those that match it or, if it is irrelevant, exclude it
    annotations: Annotations


def list_queue(
    reader: Reader,
    selection: Selection,
    *,
    watch: str | None = None,
    status: QueueStatus = "unreviewed",
    skip: int = 0,
    limit: int = 20,
) -> Page[QueueEntry]:
    """Return the matches with `status` of `watch`, or of all article watches, the latest first."""
    require_permission("read")
    check_range(skip, limit)
    base = selection.resolve(reader, DEFAULT_DAYS)
    times: dict[int, int] = {}
    matches: dict[int, list[Watch]] = defaultdict(list)
    for item in [get_watch(reader, watch)] if watch else list_article_watches(reader):
        for number, time in read_match_times(reader, _build_filter(item, base, status)).items():
            times[number] = time
            matches[number].append(item)
    numbers = sorted(times, key=lambda number: (times[number], number), reverse=True)
    numbers = numbers[skip : skip + limit]
    annotations = read_annotations(reader, numbers)
    entries = [
        QueueEntry(
            view,
            [
                QueueMatch(item.id, item.name, reader.get_relevance(item.id).verdicts.get(number))
                for item in matches[number]
            ],
            annotations[number],
        )
        for number in numbers
        for view in read_articles(reader, [number], _build_filter(matches[number][0], base, status))
    ]
    return reader.create_page(entries, len(times), skip, base)


def _build_filter(watch: Watch, base: Filter, status: QueueStatus) -> Filter:
    match status:
        case "irrelevant":
            return replace(base, queries=(*base.queries, f"irrelevant:{watch.id}"), copies=False)
        case "reviewed" | "unreviewed":
            mark = "reviewed:yes" if status == "reviewed" else "reviewed:no"
            return watch.build_filter(replace(base, queries=(*base.queries, mark)))
    raise InvalidInput(f"status must be unreviewed, reviewed or irrelevant, not {status!r}")
