"""The `watches` table."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, delete, func, select, update

from newsprism.core.access import DEFAULT_PROJECT
from newsprism.settings.alerts import WEBHOOK_DESTINATION
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.watch_references import HAS_REJECTIONS
from newsprism.storage.schema import articles
from newsprism.storage.schema.crises import crises, crisis_alerts
from newsprism.storage.schema.reviews import watch_verdicts
from newsprism.storage.schema.watches import messages, watch_history, watches
from newsprism.storage.statements import AnyRow
from newsprism.text.query.parser import parse_query
from newsprism.text.query.syntax import Field, iter_leaves

Role = Literal["client", "rival"]


class Watch(Struct, kw_only=True):
    id: str
    name: str
    is_named: bool = False  # True if `name` was given, and not derived from the query or topic.
    query: str | None = None
    topic: str | None = None  # The topic's current id, after merges and promotions.
    strictness: float = 1.0  # The minimum score of a semantic match.
    emerging: bool = False  # Alert for emerging stories instead of articles.
    destination: str | None = None  # None selects the default destination.
    muted: bool = False  # True while the topic is muted, which suppresses alerts.
    read_as: str = ""  # A description of the parsed query.
    problem: str | None = None  # The error that prevents matching.
    is_invalid: bool = False  # True if `problem` is in the query or topic, so nothing matches.
    delivered_at: datetime | None = None
    delivery_error: str | None = None  # The error of the last message, for any recipient.
    merged: list[str] = []  # The ids of watches whose topics were merged into `topic`.
    project: str = DEFAULT_PROJECT
    role: Role | None = None
    aliases: list[str] = []  # Alternatives to the first name in `query`.
    has_rejections: bool = False  # True if an article is marked as not relevant to it.

    @property
    def ids(self) -> list[str]:
        return [self.id, *self.merged]

    def build_filter(self, base: Filter = EMPTY_FILTER, copies: bool = False) -> Filter:
        """Return `base` restricted to the articles that match this watch."""
        query = f"watch:{self.id}" if self.aliases or self.has_rejections else self.query
        return replace(
            base,
            queries=(*base.queries, query) if query else base.queries,
            topics=(self.topic,) if self.topic else base.topics,
            strictness=self.strictness,
            copies=copies,
        )


# This built-in, unlisted watch sends every emerging story to the webhook.
ALL_EMERGING = Watch(
    id="emerging", name="Emerging stories", emerging=True, destination=WEBHOOK_DESTINATION
)


def read_watch_rows(
    connection: Connection, project: str | None, **columns: object
) -> Sequence[AnyRow]:
    """Return the user-defined watches that have the values in `columns`, ordered by id.

    A `project` of None selects all projects.
    """
    query = select(watches).where(watches.c.id != ALL_EMERGING.id).filter_by(**columns)
    query = query.add_columns(HAS_REJECTIONS)
    query = query if project is None else query.where(watches.c.project == project)
    return sorted(connection.execute(query), key=lambda row: row.id)


def count_watches(connection: Connection, project: str) -> int:
    query = select(func.count()).where(watches.c.project == project)
    return connection.scalar(query.where(watches.c.id != ALL_EMERGING.id)) or 0


def insert_watch(connection: Connection, watch: Watch, position: int) -> None:
    """Insert `watch`, which alerts for article or story event sequences after `position`."""
    columns = "id", "query", "topic", "strictness", "emerging", "destination", "project"
    values = {column: getattr(watch, column) for column in columns}
    connection.execute(watches.insert().values(**values, position=position, matches=0))


def update_watches(connection: Connection, ids: Sequence[str], **values: object) -> None:
    """Set `values`. A new `query` resets `key`, unless that is set too."""
    if values:
        values = {"key": None} | values if "query" in values else values
        connection.execute(update(watches).where(watches.c.id.in_(ids)).values(values))


def delete_watches(connection: Connection, ids: Sequence[str]) -> None:
    for table in (watch_history, watch_verdicts, crisis_alerts, crises, messages):
        connection.execute(delete(table).where(table.c.watch.in_(ids)))
    connection.execute(delete(watches).where(watches.c.id.in_(ids)))


def read_last_sequence(connection: Connection) -> int:
    """Return the sequence number of the latest new or edited article."""
    return connection.scalar(select(func.max(articles.c.sequence))) or 0


def validate_query(reader: Reader, query: str) -> None:
    """Raise if `query` is malformed or names an unknown watch, topic, section or country."""
    for leaf, _ in iter_leaves(reader.watches.expand_query(parse_query(query)).root):
        if isinstance(leaf, Field) and leaf.name in ("topic", "story", "section", "country"):
            reader.resolve_values(leaf)
