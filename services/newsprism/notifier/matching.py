"""Incremental matching of watches against new articles and story events."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from newsprism.notifier.backfills import exclude_backfills
from newsprism.notifier.deduplication import select_unreported
from newsprism.notifier.messages import describe_error
from newsprism.notifier.routing import route_message
from newsprism.settings.alerts import NO_DESTINATION, WEBHOOK_DESTINATION
from newsprism.storage.alerts import matches as storage
from newsprism.storage.alerts.coverage import find_matching_stories
from newsprism.storage.alerts.destinations import read_default_destination, read_destinations
from newsprism.storage.alerts.history import record_articles
from newsprism.storage.alerts.matches import MatchPosition, StatementError
from newsprism.storage.alerts.watches import ALL_EMERGING, Watch
from newsprism.storage.opening import State
from newsprism.storage.outbox import STORY_EVENTS
from newsprism.storage.projects import read_projects
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.queries.stories import read_stories
from newsprism.text.claims import Claims
from newsprism.usecases.tagging import Tag, tag_watched_names
from newsprism.usecases.watches import list_all_watches

log = logging.getLogger(__name__)

ARTICLES_PER_STEP, STORIES_PER_STEP = 5000, 1000


@dataclass
class _StepResult:
    """The results of one step, each by watch id."""

    articles: dict[str, dict[int, Claims]] = field(default_factory=dict)
    events: dict[str, list[int]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    positions: dict[str, MatchPosition] = field(default_factory=dict)


def queue_matches(state: State, embed: Embed | None, tag: Tag | None = None) -> bool:
    """Match one step of new input, and return whether more remains.

    A failing watch keeps its own position, and catches up later. Matches are stored in the
    transaction that advances the positions, so only the first of concurrent processes stores them.
    """
    tagged_sequence = _tag_step(state, tag)
    with open_reader(state, embed) as reader:
        start, lagging = storage.read_positions(reader.connection)
        latest = storage.read_latest_position(reader.connection)
        latest = MatchPosition(min(latest.article, tagged_sequence), latest.event)
        if start is None or not (lagging or _is_behind(start, latest)):
            return False
        groups, result = defaultdict(list), _StepResult()
        for watch in _list_active_watches(reader):
            groups[lagging.get(watch.id, start)].append(watch)
        for position, group in groups.items():
            _match_group(reader, group, position, _find_step_end(reader, position, latest), result)
        end = _find_step_end(reader, start, latest)
    with state.database.write() as connection:
        if storage.read_positions(connection) == (start, lagging):
            lagging = {id: position for id, position in result.positions.items() if position != end}
            storage.write_positions(connection, end, lagging)
            items = {}
            for id, start_sequence in storage.read_start_sequences(connection).items():
                claims, events = result.articles.get(id, {}), result.events.get(id, ())
                record_articles(connection, id, claims)
                items[id] = [*claims, *(event for event in events if event > start_sequence)]
            storage.store_matches(connection, items, result.errors)
    healthy = (position for id, position in result.positions.items() if id not in result.errors)
    return any(_is_behind(position, latest) for position in (end, *healthy))


def _tag_step(state: State, tag: Tag | None) -> int:
    """Tag the watched names in the next step's articles, and return the last sequence seen.

    A failure of the encoder must not delay alerts, so it is only logged.
    """
    with open_reader(state) as reader:
        start, _ = storage.read_positions(reader.connection)
        latest = storage.read_latest_position(reader.connection)
        if not (tag and start and start.article < latest.article):
            return latest.article
        watches = _list_active_watches(reader)
    try:
        tag_watched_names(
            state,
            tag,
            [watch.build_filter(copies=True) for watch in watches],
            start.article,
            min(latest.article, start.article + ARTICLES_PER_STEP),
            [watch.project for watch in watches],
        )
    except Exception as error:
        log.warning("tagging of watched names failed", extra={"reason": describe_error(error)})
    return latest.article


def _list_active_watches(reader: Reader) -> list[Watch]:
    """Return the watches that can alert, with `ALL_EMERGING` unless another one replaces it."""
    watches, projects = list_all_watches(reader), read_projects(reader.connection)
    first = read_default_destination(reader.connection)
    is_replaced = any(
        watch.emerging and watch.destination in (None, WEBHOOK_DESTINATION)
        for watch in watches
        if watch.project == ALL_EMERGING.project
    )
    if not is_replaced and WEBHOOK_DESTINATION in read_destinations(reader.connection):
        watches.append(ALL_EMERGING)
    return [
        watch
        for watch in watches
        if not (watch.is_invalid or watch.muted)
        and route_message(watch, projects[watch.project], first) not in (None, NO_DESTINATION)
    ]


def _is_behind(position: MatchPosition, latest: MatchPosition) -> bool:
    return position.article < latest.article or position.event < latest.event


def _read_emerging_events(reader: Reader, after: int) -> dict[int, str]:
    """Return the story ids of one step's `emerging` events, by sequence. No other type alerts."""
    events = STORY_EVENTS.read_after(reader.connection, after, ["emerging"], STORIES_PER_STEP)
    return {sequence: str(event.story) for sequence, event in events}


def _find_step_end(reader: Reader, start: MatchPosition, latest: MatchPosition) -> MatchPosition:
    events = _read_emerging_events(reader, start.event)
    return MatchPosition(
        max(start.article, min(latest.article, start.article + ARTICLES_PER_STEP)),
        max(events) if len(events) == STORIES_PER_STEP else latest.event,
    )


def _match_group(
    reader: Reader,
    group: Sequence[Watch],
    start: MatchPosition,
    end: MatchPosition,
    result: _StepResult,
) -> None:
    """Add the matches of `group` to `result`. On an error, bisect `group` to isolate the watch."""
    try:
        events = _match_stories(reader, [watch for watch in group if watch.emerging], start)
        articles = _match_articles(reader, [w for w in group if not w.emerging], start, end)
    except StatementError:  # The transaction is aborted, so no watch can continue.
        raise
    except Exception as error:
        if middle := len(group) // 2:
            _match_group(reader, group[:middle], start, end, result)
            _match_group(reader, group[middle:], start, end, result)
            return
        (watch,), reason = group, describe_error(error)
        result.errors[watch.id], result.positions[watch.id] = reason, start
        if reason != watch.problem:
            log.warning("matching failed for a watch", extra={"watch": watch.id, "reason": reason})
    else:
        result.events |= events
        result.articles |= articles
        result.positions |= {watch.id: end for watch in group}


def _match_articles(
    reader: Reader, group: Sequence[Watch], start: MatchPosition, end: MatchPosition
) -> dict[str, dict[int, Claims]]:
    """Return the unreported matches. A copy or an edit may be the first to mention a subject."""
    if not group:
        return {}
    filters = [watch.build_filter(copies=True) for watch in group]
    projects = [watch.project for watch in group]
    matched = match_new_articles(reader, filters, start.article, end.article, projects)
    arrivals = storage.read_arrivals(reader.connection, "number", set().union(*matched))
    sequences = {row.number: row.sequence for row in arrivals}
    start_sequences = storage.read_start_sequences(reader.connection)
    matches = [
        (watch, [number for number in numbers if sequences[number] > start_sequences[watch.id]])
        for watch, numbers in zip(group, matched, strict=True)
    ]
    recent = {row.number for row in exclude_backfills(reader, arrivals)}
    return select_unreported(reader, matches, recent)


def _match_stories(
    reader: Reader, group: Sequence[Watch], start: MatchPosition
) -> dict[str, list[int]]:
    """Return the sequence numbers of the matching `emerging` events, by watch id.

    A story matches if any of its articles does. A muted topic does not suppress a query.
    """
    if not group:
        return {}
    stories = {
        sequence: story
        for sequence, story_id in _read_emerging_events(reader, start.event).items()
        for story in read_stories(reader, [story_id])
    }
    story_ids = {story.id for story in stories.values()}
    arrivals = storage.read_arrivals(reader.connection, "story", story_ids)
    recent_ids = {row.story for row in exclude_backfills(reader, arrivals)}
    matches = {}
    for watch in group:
        matched_ids = find_matching_stories(
            reader.for_project(watch.project), watch.build_filter(copies=True), recent_ids
        )
        matches[watch.id] = [
            sequence
            for sequence, story in stories.items()
            if story.id in matched_ids and (watch.query or not story.muted)
        ]
    return matches
