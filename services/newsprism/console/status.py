"""The status summary that every page displays and polls."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from newsprism.console.backend import ConsoleBackend
from newsprism.rendering.alerts.documents import format_count
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.feeds import list_feeds
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.briefings import Briefing, list_briefings
from newsprism.usecases.destinations import get_delivery_status
from newsprism.usecases.watches import list_watches

_PROBLEM_LABELS = {"failing": "failing", "silent": "silent", "paused": "not followed"}


class Status(Struct):
    summary: str  # Empty if there are no feeds and no file is loading.
    healthy: bool
    loading: bool
    feeds: dict[str, int]  # Feed counts by status.
    last_number: int  # The number of the latest article.
    new_articles: int  # The number of articles after the requested `after`.
    alert_warnings: dict[str, str]  # Failure summaries, by the path of the page with the details.


def read_status(backend: ConsoleBackend, reader: Reader, after: int | None = None) -> Status:
    ingestion = backend.ingestion
    feeds = Counter[str](feed.status for feed in list_feeds(reader.connection))
    problems = [f"{feeds[key]:,} {label}" for key, label in _PROBLEM_LABELS.items() if feeds[key]]
    if ingestion.blocking_error:
        summary = "Labelling is held up"
    elif problems:
        summary = f"{format_count(feeds.total(), 'feed')}: {', '.join(problems)}"
    elif ingestion.is_loading:
        summary = "Loading articles"
    else:
        summary = f"Following {format_count(feeds.total(), 'feed')}" if feeds else ""
    return Status(
        summary=summary,
        healthy=not (problems or ingestion.blocking_error),
        loading=ingestion.is_loading,
        feeds=dict(feeds),
        last_number=reader.last_number,
        new_articles=0 if after is None else count_articles(reader, Filter(after_number=after)),
        alert_warnings=_read_alert_warnings(reader),
    )


def _read_alert_warnings(reader: Reader) -> dict[str, str]:
    destinations = get_delivery_status(reader).destinations
    failing = ", ".join(row.name for row in destinations if row.status == "failing")
    watch_count = _count_failing(list_watches(reader))
    briefing_count = _count_failing(list_briefings(reader))
    warnings = {}
    if failing:
        warnings["/watches"] = f"Delivery to {failing} is failing"
    elif watch_count:
        warnings["/watches"] = f"{format_count(watch_count, 'watch', 'watches')} failing"
    if briefing_count:
        warnings["/digest"] = f"{format_count(briefing_count, 'briefing')} failing"
    return warnings


def _count_failing(owners: Iterable[Watch | Briefing]) -> int:
    return sum(bool(owner.problem or owner.delivery_error) for owner in owners)
