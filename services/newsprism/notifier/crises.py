"""Incremental crisis detection. A watch's history is read only when it has enough new matches."""

import logging
from collections.abc import Callable, Mapping, Sequence

from newsprism.core.crises import (
    MIN_NEGATIVE_ARTICLES,
    WINDOW_SECONDS,
    Surge,
    count_missing_matches,
    count_windows,
    detect_surge,
    is_new_episode,
    list_window_edges,
)
from newsprism.core.events import timestamp_to_datetime
from newsprism.notifier.backfills import exclude_backfills
from newsprism.notifier.matching import ARTICLES_PER_STEP
from newsprism.notifier.messages import describe_error
from newsprism.notifier.routing import Router
from newsprism.settings.alerts import NO_DESTINATION
from newsprism.storage import properties
from newsprism.storage.alerts import crises as storage
from newsprism.storage.alerts.matches import StatementError, read_arrivals
from newsprism.storage.alerts.outbox import insert_message
from newsprism.storage.alerts.watches import Watch, read_last_sequence
from newsprism.storage.database import Connection
from newsprism.storage.opening import State
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.periods import get_default_period_end
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.queries.volumes import compute_volume
from newsprism.usecases.briefing_issues import BACKFILL_AGE

log = logging.getLogger(__name__)

MAX_CHECKS_PER_STEP = 50  # The watches with the most new matches are checked first.
_POSITION = "crises:position"  # The sequence number of the last article that was matched.


def queue_crises(
    state: State, embed: Embed | None, create_router: Callable[[Reader], Router], now: float
) -> bool:
    """Run one step of bounded cost, queue its alerts, and return whether more checks are due."""
    with open_reader(state, embed) as reader:
        alerts = storage.read_crisis_alerts(reader.connection)
        start = properties.read(reader.connection, _POSITION, int)
        end = read_last_sequence(reader.connection)
        if all(row.missing_matches > 0 and start == end for row in alerts.values()):
            return False
        until = int(get_default_period_end(reader).timestamp())
        if until < now - BACKFILL_AGE:
            return False
        router = create_router(reader)
        watches = {id: router.route_crisis(id) for id in alerts}
        match_counts = _count_new_matches(reader, watches, start or 0, end)
        missing = {id: alerts[id].missing_matches - match_counts.get(id, 0) for id in watches}
        due_ids = sorted((id for id in missing if missing[id] <= 0), key=missing.__getitem__)
        totals = _count_originals(reader, until) if due_ids else []
        surges = {}
        for id in due_ids[:MAX_CHECKS_PER_STEP]:
            surge, missing[id] = _check_watch(reader, watches[id], totals, until)
            if surge:
                surges[id] = surge, router.get_destination(watches[id])
        last_number = reader.last_number
    with state.database.write() as connection:
        if properties.read(connection, _POSITION, int) != start:
            return False  # Another process has run this step.
        properties.write(connection, _POSITION, end)
        changed = {
            id: count for id, count in missing.items() if count != alerts[id].missing_matches
        }
        storage.write_missing_matches(connection, changed)
        for id, (surge, destination) in surges.items():
            number = _record_surge(connection, id, surge, until, last_number)
            if number and destination not in (None, NO_DESTINATION):
                insert_message(connection, watch=id, crisis=number)
    return len(due_ids) > MAX_CHECKS_PER_STEP


def _count_new_matches(
    reader: Reader, watches: Mapping[str, Watch], start: int, end: int
) -> dict[str, int]:
    """Count the matches after `start`. If they can't be counted, make every watch due."""
    active = {id: watch for id, watch in watches.items() if not (watch.is_invalid or watch.muted)}
    if start >= end:
        return {}
    if end - start <= ARTICLES_PER_STEP:
        filters = [watch.build_filter() for watch in active.values()]
        projects = [watch.project for watch in active.values()]
        try:
            matches = match_new_articles(reader, filters, start, end, projects)
            return dict(zip(active, map(len, matches), strict=True))
        except StatementError:
            raise
        except Exception as error:
            log.warning("crisis matching failed", extra={"reason": describe_error(error)})
    return dict.fromkeys(active, MIN_NEGATIVE_ARTICLES)


def _count_originals(reader: Reader, until: int) -> list[int]:
    """Count the stored originals in each window."""
    edges = list_window_edges(until)
    return compute_volume(
        reader, Filter(since=timestamp_to_datetime(edges[0]), copies=False), edges
    )


def _check_watch(
    reader: Reader, watch: Watch, totals: Sequence[int], until: int
) -> tuple[Surge | None, int]:
    """Return the watch's surge, if any, and the number of new matches until its next check."""
    if watch.is_invalid or watch.muted:
        return None, 1
    since = timestamp_to_datetime(list_window_edges(until)[0])
    filter = watch.build_filter(Filter(since=since, until=timestamp_to_datetime(until)))
    try:
        matches = storage.read_matches(reader.for_project(watch.project), filter)
    except StatementError:
        raise
    except Exception as error:
        extra = {"watch": watch.id, "reason": describe_error(error)}
        log.warning("crisis check failed for a watch", extra=extra)
        return None, 1
    windows = count_windows(matches.values(), totals, until)
    if detect_surge(windows):  # An undated backfill has the time of its arrival.
        numbers = {number for number in matches if matches[number].time >= until - WINDOW_SECONDS}
        recent = exclude_backfills(reader, read_arrivals(reader.connection, "number", numbers))
        current = count_windows((matches[row.number] for row in recent), totals, until)[-1]
        windows[-1] = current._replace(others=windows[-1].others)
    return detect_surge(windows), count_missing_matches(windows[-1])


def _record_surge(
    connection: Connection, watch_id: str, surge: Surge, time: int, last_number: int
) -> int | None:
    """Extend the watch's episode, or start one and return its number."""
    alert = storage.read_crisis_alerts(connection, watch=watch_id).get(watch_id)
    if alert is None:  # It has been disabled since the check.
        return None
    number, episode = storage.read_last_episode(connection, watch_id)
    if not is_new_episode(episode, surge, time):
        storage.extend_crisis(connection, number, time)
        return None
    return storage.insert_crisis(
        connection, surge, time, watch=watch_id, project=alert.project, up_to_number=last_number
    )
