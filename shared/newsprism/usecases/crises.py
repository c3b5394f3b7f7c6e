"""Use cases for crisis alerts: enabling them for a watch, and listing the detected crises."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from msgspec import Struct

from newsprism.core.access import require_permission
from newsprism.core.crises import WINDOW_SECONDS, CrisisKind
from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import BadRecord
from newsprism.storage.alerts import crises as storage
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.database import Database
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.queries.views import Story, check_range
from newsprism.storage.statements import AnyRow
from newsprism.usecases.changes import begin_change
from newsprism.usecases.destinations import resolve_destination
from newsprism.usecases.watches import get_watch, list_watches

DEFAULT_LIMIT = 20


class CrisisAlert(Struct):
    watch: str
    name: str
    enabled: bool
    destination: str | None  # None selects the watch's own destination.


class Crisis(Struct):
    """An episode, with the counts of the window from `since` to `until` that started it."""

    number: int
    watch: str
    name: str
    kind: CrisisKind
    since: datetime
    until: datetime
    last_surge_at: datetime
    articles: int
    negative: int
    expected_articles: float
    expected_negative: float
    story: Story | None = None  # It has the most sources among the articles that `kind` counts.


def enable_crisis_alert(
    database: Database, id_or_name: str, destination: str | None = None
) -> CrisisAlert:
    """Enable the watch's crisis alert, which goes to `destination` or else to the watch's own."""
    with begin_change(database, "edit") as change:
        watch = get_watch(change.reader, id_or_name)
        destination = resolve_destination(change.reader, destination or "")
        storage.write_crisis_alert(change.connection, change.project, watch.ids, destination)
        change.record(f"enabled the crisis alert of the watch {watch.name}")
    return CrisisAlert(watch.id, watch.name, True, destination)


def disable_crisis_alert(database: Database, id_or_name: str) -> CrisisAlert:
    """Disable the watch's crisis alert. Its past crises stay."""
    with begin_change(database, "edit") as change:
        watch = get_watch(change.reader, id_or_name)
        if storage.delete_crisis_alerts(change.connection, watch.ids):
            change.record(f"disabled the crisis alert of the watch {watch.name}")
    return CrisisAlert(watch.id, watch.name, False, None)


def list_crisis_alerts(reader: Reader) -> list[CrisisAlert]:
    """Return the setting of each of the project's watches."""
    require_permission("view")
    rows, alerts = storage.read_crisis_alerts(reader.connection, project=reader.project), []
    for watch in list_watches(reader):
        row = next((rows[id] for id in watch.ids if id in rows), None)
        destination = row.destination if row else None
        alerts.append(CrisisAlert(watch.id, watch.name, row is not None, destination))
    return alerts


def list_crises(reader: Reader, limit: int = DEFAULT_LIMIT) -> list[Crisis]:
    """Return the project's latest crises, each with its story."""
    require_permission("view")
    check_range(0, limit)
    watches = {id: watch for watch in list_watches(reader) for id in watch.ids}
    rows = storage.read_crises(reader.connection, limit, project=reader.project)
    return [load_crisis(reader, watches[row.watch], row)[0] for row in rows]


def load_crisis(
    reader: Reader, watch: Watch, row: AnyRow, story_limit: int = 1
) -> tuple[Crisis, Sequence[Story], Filter]:
    """Return the crisis in `row`, its top stories, and the filter of the articles behind it."""
    since, until = (timestamp_to_datetime(row.time - offset) for offset in (WINDOW_SECONDS, 0))
    filter = watch.build_filter(Filter(since=since, until=until, up_to_number=row.up_to_number))
    if row.kind == "negative":
        filter = replace(filter, tones=("negative",))
    stories: Sequence[Story] = ()
    with suppress(BadRecord):  # The watch's query has become invalid.
        stories = list_top_stories(reader, filter, limit=story_limit)
    crisis = Crisis(
        number=row.number,
        watch=watch.id,
        name=watch.name,
        kind=row.kind,
        since=since,
        until=until,
        last_surge_at=timestamp_to_datetime(row.last_surge_at),
        articles=row.articles,
        negative=row.negative,
        expected_articles=round(row.expected_articles, 2),
        expected_negative=round(row.expected_negative, 2),
        story=next(iter(stories), None),
    )
    return crisis, stories, filter
