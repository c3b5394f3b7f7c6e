"""The `feeds` table: subscriptions, with the position and the health of each."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from newsprism.core.events import Article
from newsprism.errors import NewsprismError
from newsprism.intake.page_jobs import PageJob, PageOutcome
from newsprism.intake.positions import Poll, Position
from newsprism.intake.subscriptions import AddedBy, Subscription, check_url, compute_feed_id
from newsprism.storage import pending_pages
from newsprism.storage.database import Database
from newsprism.storage.schema.feeds import feeds
from newsprism.storage.statements import insert_rows

MAX_FEEDS = 5000  # the limit for feeds added through the console
DAY = 86_400  # seconds
SILENT_AFTER = 3 * DAY  # longer than a weekend without news
PAUSED_AFTER = 1800  # A poll this many seconds overdue means that no process polls the feed.

FeedStatus = Literal["waiting", "ok", "failing", "silent", "paused"]

_IS_LISTED = feeds.c.url.is_not(None)


@dataclass(frozen=True, kw_only=True)
class Feed(Subscription):
    """A listed feed and its health."""

    status: FeedStatus
    last_success_at: datetime | None
    last_error_at: datetime | None
    last_article_at: datetime | None
    last_error: str | None
    failures: int  # failed polls since the last success
    articles: int  # including edits
    articles_this_week: int
    pages_read: int
    pages_failed: int  # These entries keep their teasers.
    pages_pending: int
    last_page_error: str | None


def list_feeds(connection: Connection, now: float | None = None) -> list[Feed]:
    """Return the listed feeds in order of title."""
    query = select(*(column for column in feeds.c if column.name != "position")).where(_IS_LISTED)
    page_counts, now = pending_pages.count_by_feed(connection), now or time.time()
    results = [_decode_feed(row, now, page_counts[row.id]) for row in connection.execute(query)]
    return sorted(results, key=lambda feed: ((feed.title or feed.url).casefold(), feed.url))


def add_feeds(connection: Connection, subscriptions: Iterable[Subscription]) -> int:
    """Store `subscriptions` as the console's, and return the number of new ones."""
    subscriptions = list(subscriptions)
    for subscription in subscriptions:
        check_url(subscription.url)
    listed_ids = set(connection.scalars(select(feeds.c.id).where(_IS_LISTED)))
    new_ids = {subscription.id for subscription in subscriptions} - listed_ids
    if new_ids and len(listed_ids) + len(new_ids) > MAX_FEEDS:
        raise NewsprismError(f"the feed list is limited to {MAX_FEEDS:,} feeds")
    _store_subscriptions(connection, subscriptions, "console")
    return len(new_ids)


def remove_feed(connection: Connection, id: str) -> bool:
    """Delete a feed, but not its articles, and return whether it existed."""
    pending_pages.delete_for_feed(connection, id)
    return connection.execute(delete(feeds).where(feeds.c.id == id)).rowcount > 0


def set_full_text(connection: Connection, id: str, full_text: bool | None) -> None:
    """Set the switch of the feed `id`. Switching it off cancels its pending pages."""
    _update_feed(connection, id, full_text=full_text)
    if full_text is False:
        pending_pages.delete_for_feed(connection, id)


def import_positions(connection: Connection, positions: Mapping[str, Position]) -> None:
    """Store the positions of a `feeds.json` file in an empty table."""
    rows = [{"id": id, "position": _encode_json(position)} for id, position in positions.items()]
    insert_rows(connection, feeds, rows)


class DatabaseFeedStore:
    """The `FeedStore` of a process that has a state."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def register(self, subscriptions: Sequence[Subscription]) -> None:
        with self._database.write() as connection:
            _store_subscriptions(connection, subscriptions, "operator")

    def list_subscriptions(self) -> list[Subscription]:
        columns = feeds.c["url", "title", "country", "added_by", "full_text"]
        query = select(*columns).where(_IS_LISTED)
        with self._database.read() as connection:
            return [Subscription(*row) for row in connection.execute(query)]

    def get_position(self, url: str) -> Position:
        with self._database.read() as connection:
            stored = connection.scalar(
                select(feeds.c.position).where(feeds.c.id == compute_feed_id(url))
            )
        return msgspec.json.decode(stored or "{}", type=Position)

    def list_page_jobs(self, feed_ids: Sequence[str]) -> list[PageJob]:
        with self._database.read() as connection:
            return pending_pages.list_jobs(connection, feed_ids)

    def get_page_entries(self, job_ids: Sequence[str]) -> dict[str, Article]:
        with self._database.read() as connection:
            return pending_pages.get_entries(connection, job_ids)

    def save(self, polls: Sequence[Poll], outcomes: Sequence[PageOutcome] = ()) -> None:
        with self._database.write() as connection:
            pending_pages.save_outcomes(connection, outcomes)
            for poll in polls:
                _save_poll(connection, poll)


def _store_subscriptions(
    connection: Connection, subscriptions: Sequence[Subscription], added_by: AddedBy
) -> None:
    """Upsert `subscriptions`. A feed that the console has added remains the console's."""
    owners = {
        row.id: row.added_by for row in connection.execute(select(feeds.c.id, feeds.c.added_by))
    }
    for subscription in subscriptions:
        if subscription.id not in owners:
            connection.execute(insert(feeds).values(id=subscription.id))
        owners[subscription.id] = (
            "console" if owners.get(subscription.id) == "console" else added_by
        )
        fields = {
            "url": subscription.url,
            "title": subscription.title,
            "country": subscription.country,
            "full_text": subscription.full_text,
        }
        values = {name: value for name, value in fields.items() if value not in (None, "")}
        _update_feed(
            connection,
            subscription.id,
            **values,
            added_by=owners[subscription.id],
            added_at=func.coalesce(feeds.c.added_at, time.time()),
            next_poll_at=time.time(),
        )


def _save_poll(connection: Connection, poll: Poll) -> None:
    id = compute_feed_id(poll.url)
    columns = feeds.c["title", "failures", "articles", "daily", "last_article_at"]
    row = connection.execute(select(*columns).where(feeds.c.id == id)).first()
    if row is None:  # The feed was removed while it was being fetched.
        return
    pending_pages.add_pages(connection, poll.pages)
    daily = _decode_week_counts(row.daily, poll.time) + Counter(
        {int(poll.time // DAY): poll.article_count}
    )
    values: dict[str, Any] = {"last_success_at": poll.time, "failures": 0}
    if poll.error:
        values = {"last_error_at": poll.time, "last_error": poll.error}
        values["failures"] = row.failures + 1
    _update_feed(
        connection,
        id,
        **values,
        title=row.title or poll.title,
        position=_encode_json(poll.position),
        next_poll_at=poll.next_time,
        articles=row.articles + poll.article_count,
        daily=_encode_json(dict(daily)),
        last_article_at=max(
            filter(None, [row.last_article_at, poll.latest_article_time]), default=None
        ),
    )


def _update_feed(connection: Connection, id: str, **values: Any) -> None:
    connection.execute(update(feeds).where(feeds.c.id == id).values(values))


def _decode_feed(row: Row[Any], now: float, pages_pending: int) -> Feed:
    return Feed(
        row.url,
        row.title,
        row.country,
        row.added_by,
        row.full_text,
        status=_compute_status(row, now),
        last_success_at=_to_datetime(row.last_success_at),
        last_error_at=_to_datetime(row.last_error_at),
        last_article_at=_to_datetime(row.last_article_at),
        last_error=row.last_error,
        failures=row.failures,
        articles=row.articles,
        articles_this_week=_decode_week_counts(row.daily, now).total(),
        pages_read=row.pages_read or 0,
        pages_failed=row.pages_failed or 0,
        pages_pending=pages_pending,
        last_page_error=row.last_page_error,
    )


def _compute_status(row: Row[Any], now: float) -> FeedStatus:
    if now > row.next_poll_at + PAUSED_AFTER:
        return "paused"
    if row.failures:
        return "failing"
    if row.last_success_at is None:
        return "waiting"
    return "silent" if now > (row.last_article_at or row.added_at) + SILENT_AFTER else "ok"


def _decode_week_counts(daily: str, now: float) -> Counter[int]:
    counts = msgspec.json.decode(daily, type=dict[int, int])
    return Counter({day: count for day, count in counts.items() if day > now // DAY - 7})


def _to_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _encode_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
