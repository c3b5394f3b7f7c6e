"""The matcher's positions, inputs and results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.exc import SQLAlchemyError

from newsprism.storage import properties
from newsprism.storage.alerts.watches import ALL_EMERGING, insert_watch, read_last_sequence
from newsprism.storage.outbox import STORY_EVENTS
from newsprism.storage.queries.sql import build_in_condition
from newsprism.storage.schema import article_texts, articles, events
from newsprism.storage.schema.watches import watch_matches, watches
from newsprism.storage.statements import AnyRow, select_in, upsert_rows

StatementError = SQLAlchemyError

MATCHING_FAILURE = "alerts:failure"  # The error of the last matching step.
_POSITION = "alerts:position"
_LAGGING = "alerts:lagging"  # The position of each failed watch, by id.

_ARRIVALS = select(
    *articles.c["number", "sequence", "story", "source", "dated", "time"],
    *article_texts.c["received_at", "from_feed", "meta"],
).join_from(articles, article_texts, article_texts.c.number == articles.c.number)


class MatchPosition(NamedTuple):
    """The sequence numbers of the last article and story event that were matched."""

    article: int
    event: int


def read_latest_position(connection: Connection) -> MatchPosition:
    return MatchPosition(read_last_sequence(connection), STORY_EVENTS.get_last_sequence(connection))


def start_matching(connection: Connection, position: MatchPosition | None = None) -> None:
    """Initialise the shared position, by default to the latest, unless it is already set."""
    if properties.read(connection, _POSITION, MatchPosition) is None:
        position = position or read_latest_position(connection)
        properties.write(connection, _POSITION, position)
        insert_watch(connection, ALL_EMERGING, position.event)


def read_positions(connection: Connection) -> tuple[MatchPosition | None, dict[str, MatchPosition]]:
    """Return the shared position, and the positions of lagging watches by id."""
    lagging = properties.read(connection, _LAGGING, dict[str, MatchPosition])
    return properties.read(connection, _POSITION, MatchPosition), lagging or {}


def write_positions(
    connection: Connection, shared: MatchPosition, lagging: Mapping[str, MatchPosition]
) -> None:
    properties.write(connection, _POSITION, shared)
    properties.write(connection, _LAGGING, lagging)
    properties.remove(connection, MATCHING_FAILURE)


def read_start_sequences(connection: Connection) -> dict[str, int]:
    """Return, by id, the sequence number after which each watch alerts."""
    query = select(watches.c.id, watches.c.position)
    return {row.id: row.position for row in connection.execute(query)}


def read_arrivals(connection: Connection, column: str, values: Iterable[object]) -> list[AnyRow]:
    """Return the arrival metadata of the articles whose `column` is in `values`."""
    condition = build_in_condition(connection, articles.c[column], values)
    return list(connection.execute(_ARRIVALS.where(condition)))


def read_undated_entries(connection: Connection, source: str | None, limit: int) -> list[AnyRow]:
    """Return `number` and `received_at` of the first `limit` undated feed entries of `source`."""
    query = _ARRIVALS.with_only_columns(articles.c.number, article_texts.c.received_at)
    query = query.where(articles.c.source == source, ~articles.c.dated, article_texts.c.from_feed)
    return list(connection.execute(query.order_by(articles.c.number).limit(limit)))


def read_event_stories(connection: Connection, sequences: Collection[int]) -> dict[int, str]:
    """Return the story id of each story event in `sequences`."""
    query = select(events.c.sequence, events.c.subject).where(events.c.channel == "stories")
    rows = select_in(connection, query, events.c.sequence, sequences)
    return {row.sequence: row.subject for row in rows}


def store_matches(
    connection: Connection, items: Mapping[str, Sequence[int]], errors: Mapping[str, str]
) -> None:
    """Queue `items` and set `errors`, both by watch id. Deleted watches are skipped.

    A corrected article that is still queued is unassigned from its partly delivered message.
    """
    rows, changes = [], []
    for id, problem in connection.execute(select(watches.c.id, watches.c.problem)):
        matched = items.get(id, ())
        rows += [{"watch": id, "item": item, "message": None} for item in matched]
        if matched or problem != errors.get(id):
            changes.append({"watch": id, "count": len(matched), "problem": errors.get(id)})
    upsert_rows(connection, watch_matches, rows)
    if changes:
        statement = update(watches).where(watches.c.id == bindparam("watch"))
        match_count = watches.c.matches + bindparam("count")
        connection.execute(statement.values(matches=match_count), changes)
