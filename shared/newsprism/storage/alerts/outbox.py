"""The message queue, and the matches assigned to each message.

A message is stored before it is sent and deleted afterwards, so delivery is at least once.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import uuid4

import msgspec
from sqlalchemy import Connection, delete, func, select, update

from newsprism.storage import counters
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.schema import events, stories
from newsprism.storage.schema.watches import (
    briefings,
    destinations,
    messages,
    watch_matches,
    watches,
)
from newsprism.storage.statements import AnyRow, batched, select_in, upsert_rows

MAX_CONSECUTIVE_ATTEMPTS = 3  # After this many failures, a message sorts behind the others.

_UNASSIGNED = select(watch_matches).where(watch_matches.c.message.is_(None))


class RecipientProgress(msgspec.Struct):
    """The delivery state of one message for one recipient."""

    parts_sent: int = 0
    is_done: bool = False
    rejection: str | None = None  # The permanent error, if any.


Progress = dict[str, RecipientProgress]  # By recipient id.


class QueuedMessage(msgspec.Struct):
    """A row of `messages`."""

    number: int
    id: str
    watch: str | None
    briefing: str | None
    failures: int
    parts_sent: int
    claimed_at: float | None
    progress: str | None
    delivered_at: float | None
    deferred_at: float | None
    crisis: int | None

    def decode_progress(self, recipient_ids: Collection[str]) -> Progress:
        stored = msgspec.json.decode(self.progress or "{}", type=Progress)
        return {id: stored.get(id) or RecipientProgress(self.parts_sent) for id in recipient_ids}


def list_messages(connection: Connection) -> list[QueuedMessage]:
    """Return the queued messages in sending order."""
    order = messages.c.failures // MAX_CONSECUTIVE_ATTEMPTS, messages.c.number
    rows = connection.execute(select(messages).order_by(*order))
    return [QueuedMessage(**row._asdict()) for row in rows]


def insert_message(connection: Connection, **owner: str | int) -> int:
    """Insert a message for `watch=ID` (and `crisis=N`) or `briefing=ID`, and return its number."""
    (number,) = counters.allocate(connection, "messages")
    row = {"number": number, "id": uuid4().hex, "failures": 0, "parts_sent": 0}
    connection.execute(messages.insert(), row | owner)
    return number


def read_pending_watches(connection: Connection) -> dict[str, float | None]:
    """Return `alerted_at` by id, for watches with unassigned matches and no unsent message."""
    matched = _UNASSIGNED.with_only_columns(watch_matches.c.watch)
    unsent = select(messages.c.watch).where(
        messages.c.watch.is_not(None),
        messages.c.crisis.is_(None),
        messages.c.delivered_at.is_(None),
    )
    query = select(watches.c.id, watches.c.alerted_at).where(
        watches.c.id.in_(matched), watches.c.id.not_in(unsent)
    )
    return {row.id: row.alerted_at for row in connection.execute(query)}


def queue_alerts(
    connection: Connection, watch: Watch, peer_ids: Collection[str], batch_size: int
) -> None:
    """Assign the unassigned matches of `watch` to new messages of at most `batch_size` items.

    The same items of the watches in `peer_ids` join those messages, so that each is sent once.
    """
    matches = watch_matches.c
    query = select(matches.item).where(matches.watch.in_(watch.ids), matches.message.is_(None))
    if watch.emerging:
        weight = select(stories.c.source_count).join(events, events.c.subject == stories.c.id)
        weight = weight.where(events.c.channel == "stories", events.c.sequence == matches.item)
        query = query.order_by(weight.scalar_subquery().desc())
    items = dict.fromkeys(connection.scalars(query.order_by(matches.item)))
    for batch in batched(items, batch_size):
        number = insert_message(connection, watch=watch.id)
        rows = select_in(connection, _UNASSIGNED, matches.item, batch)
        assigned = [row._asdict() | {"message": number} for row in rows if row.watch in peer_ids]
        upsert_rows(connection, watch_matches, assigned)


def read_message_items(connection: Connection, message: QueuedMessage) -> dict[int, list[str]]:
    """Return the ids of the matching watches for each item of `message`, in item order."""
    query = select(watch_matches).where(watch_matches.c.message == message.number)
    watch_ids = defaultdict(list)
    for row in connection.execute(query.order_by("item", "watch")):
        watch_ids[row.item].append(row.watch)
    return watch_ids


def count_waiting(connection: Connection, project: str) -> Sequence[AnyRow]:
    """Return (id, destination, count) of each watch or briefing with undelivered items."""
    matches = (
        select(watches.c.id, watches.c.destination, func.count())
        .join(watch_matches, watch_matches.c.watch == watches.c.id)
        .where(watches.c.project == project)
        .group_by(watches.c.id)
    )
    issues = (
        select(briefings.c.id, briefings.c.destination, func.count())
        .join(messages, messages.c.briefing == briefings.c.id)
        .where(briefings.c.project == project)
        .group_by(briefings.c.id)
    )
    return connection.execute(matches.union_all(issues)).all()


def read_alert_times(connection: Connection, project: str, since: float) -> dict[str, float]:
    """Return `alerted_at` by id, for the watches that alerted after `since`."""
    query = select(watches.c.id, watches.c.alerted_at).where(watches.c.alerted_at > since)
    query = query.where(watches.c.project == project)
    return {row.id: row.alerted_at for row in connection.execute(query)}


def claim_message(
    connection: Connection, message: QueuedMessage, progress: Progress, now: float
) -> bool:
    """Acquire or renew the claim on `message`, and store `progress`.

    Return False if another process has changed the row since `message` was read or claimed.
    """
    statement = update(messages).where(
        messages.c.number == message.number,
        messages.c.failures == message.failures,
        messages.c.claimed_at.is_not_distinct_from(message.claimed_at),
    )
    message.claimed_at = now
    statement = statement.values(claimed_at=now, progress=msgspec.json.encode(progress).decode())
    return connection.execute(statement).rowcount == 1


def release_message(connection: Connection, message: QueuedMessage, **values: object) -> None:
    """Release the claim on `message`, count a failure, and set the columns in `values`."""
    statement = update(messages).where(messages.c.number == message.number)
    connection.execute(statement.values(claimed_at=None, failures=message.failures + 1, **values))


def delete_message(connection: Connection, message: QueuedMessage) -> None:
    connection.execute(delete(watch_matches).where(watch_matches.c.message == message.number))
    connection.execute(delete(messages).where(messages.c.number == message.number))


def record_delivery(
    connection: Connection, message: QueuedMessage, destination: str, now: float
) -> None:
    """Record that `message` has reached its first recipient."""
    matched = select(watch_matches.c.watch).where(watch_matches.c.message == message.number)
    delivered_count = {"delivered": destinations.c.delivered + 1}
    for table, condition, values in (
        (watches, watches.c.id == message.watch, {} if message.crisis else {"alerted_at": now}),
        (watches, watches.c.id.in_(matched), {}),
        (briefings, briefings.c.id == message.briefing, {}),
        (messages, messages.c.number == message.number, {}),
        (destinations, destinations.c.name == destination, delivered_count),
    ):
        connection.execute(update(table).where(condition).values(delivered_at=now, **values))


def set_delivery_error(connection: Connection, message: QueuedMessage, error: str | None) -> None:
    """Set `delivery_error` on the watch or briefing that owns `message`."""
    table, id = (briefings, message.briefing) if message.briefing else (watches, message.watch)
    connection.execute(update(table).where(table.c.id == id).values(delivery_error=error))


def reset_progress(connection: Connection, briefing_id: str) -> None:
    """Restart delivery of the briefing's queued issue."""
    statement = update(messages).where(messages.c.briefing == briefing_id)
    connection.execute(statement.values(parts_sent=0, progress=None, deferred_at=None))


def cancel_alerts(connection: Connection, watch_ids: Sequence[str], keep_matches: bool) -> None:
    """Delete the queued messages of `watch_ids` except crises, and unassign or delete matches."""
    is_own_message = messages.c.watch.in_(watch_ids) & messages.c.crisis.is_(None)
    is_own_match = watch_matches.c.watch.in_(watch_ids)
    in_own_message = watch_matches.c.message.in_(select(messages.c.number).where(is_own_message))
    connection.execute(
        update(watch_matches).where(in_own_message | is_own_match).values(message=None)
    )
    connection.execute(delete(messages).where(is_own_message))
    if not keep_matches:
        connection.execute(delete(watch_matches).where(is_own_match))
