"""The `crisis_alerts` and `crises` tables, and the detector's input."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, select, update

from newsprism.core.crises import CrisisKind, Episode, Match, Surge
from newsprism.storage import counters
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.tones import read_article_tones
from newsprism.storage.schema import articles
from newsprism.storage.schema.crises import crises, crisis_alerts
from newsprism.storage.schema.watches import messages
from newsprism.storage.statements import AnyRow, upsert_rows


def read_crisis_alerts(connection: Connection, **columns: object) -> dict[str, AnyRow]:
    """Return the enabled alerts that have the values in `columns`, by watch id."""
    rows = connection.execute(select(crisis_alerts).filter_by(**columns))
    return {row.watch: row for row in rows}


def write_crisis_alert(
    connection: Connection, project: str, watch_ids: Sequence[str], destination: str | None
) -> None:
    """Enable the alert of the watch with `watch_ids`, and schedule its first check."""
    connection.execute(delete(crisis_alerts).where(crisis_alerts.c.watch.in_(watch_ids)))
    row = {"watch": watch_ids[0], "project": project, "destination": destination}
    upsert_rows(connection, crisis_alerts, [row | {"missing_matches": 0}])


def delete_crisis_alerts(connection: Connection, watch_ids: Sequence[str]) -> int:
    """Disable the alerts of `watch_ids`, cancel their messages, and return how many there were."""
    is_own_message = messages.c.watch.in_(watch_ids), messages.c.crisis.is_not(None)
    connection.execute(delete(messages).where(*is_own_message))
    statement = delete(crisis_alerts).where(crisis_alerts.c.watch.in_(watch_ids))
    return connection.execute(statement).rowcount


def write_missing_matches(connection: Connection, counts: Mapping[str, int]) -> None:
    if counts:
        statement = update(crisis_alerts).where(crisis_alerts.c.watch == bindparam("id"))
        rows = [{"id": id, "missing_matches": count} for id, count in counts.items()]
        connection.execute(statement, rows)


def read_crises(connection: Connection, limit: int, **columns: object) -> Sequence[AnyRow]:
    """Return the latest `limit` crises that have the values in `columns`."""
    query = select(crises).filter_by(**columns).order_by(crises.c.number.desc())
    return connection.execute(query.limit(limit)).all()


def read_last_episode(connection: Connection, watch_id: str) -> tuple[int, Episode | None]:
    """Return the number and the state of the watch's latest crisis, or 0 and None."""
    for row in read_crises(connection, 1, watch=watch_id):
        kind: CrisisKind = row.kind
        return row.number, Episode(kind, row.last_surge_at)
    return 0, None


def insert_crisis(connection: Connection, surge: Surge, time: int, **columns: object) -> int:
    (number,) = counters.allocate(connection, "crises")
    row = surge._asdict() | {"number": number, "time": time, "last_surge_at": time}
    connection.execute(crises.insert(), row | columns)
    return number


def extend_crisis(connection: Connection, number: int, time: int) -> None:
    statement = update(crises).where(crises.c.number == number, crises.c.last_surge_at < time)
    connection.execute(statement.values(last_surge_at=time))


def read_matches(reader: Reader, filter: Filter) -> dict[int, Match]:
    """Return the matches of `filter` by article number."""
    query = select(*articles.c["number", "time", "publisher"])
    rows = reader.connection.execute(query.where(reader.build_condition(filter))).all()
    tones = read_article_tones(reader, filter) if rows else {}
    return {
        number: Match(time, publisher, tones[number].label if number in tones else None)
        for number, time, publisher in rows
    }
