"""The time of the latest stored news, and day ranges."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from sqlalchemy import select

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import InvalidInput
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.schema import article_texts, articles

MIN_DATETIME = datetime.min.replace(tzinfo=UTC)
MAX_CLOCK_SKEW = 3600  # seconds after receipt, beyond which an article is future-dated
SAMPLE_SIZE = 200  # latest articles that determine the latest article time


def get_latest_article_time(reader: Reader, up_to_number: int | None = None) -> datetime | None:
    """Return the time of the latest news, from which relative periods count back.

    Future-dated articles are ignored. Undated articles count only if they outnumber the dated ones
    in the sample, as in a feed without dates. Articles that arrived after `up_to_number` are
    ignored too, so that every page of a list has the same period.
    """
    latest = select(articles.c.time, articles.c.dated).order_by(articles.c.time.desc())
    latest = latest.where(*reader.build_bounds(Filter(up_to_number=up_to_number), articles))
    plausible = latest.join_from(
        articles, article_texts, articles.c.number == article_texts.c.number
    ).where(
        articles.c.time <= int(datetime.now(UTC).timestamp()) + MAX_CLOCK_SKEW,
        articles.c.time <= article_texts.c.received_at + MAX_CLOCK_SKEW,
    )
    rows = reader.connection.execute(plausible.limit(SAMPLE_SIZE)).all()
    rows = rows or reader.connection.execute(latest.limit(1)).all()
    dated = [row for row in rows if row.dated]
    return (
        timestamp_to_datetime((dated if 2 * len(dated) >= len(rows) else rows)[0].time)
        if rows
        else None
    )


def get_default_period_end(reader: Reader, up_to_number: int | None = None) -> datetime:
    """Return one second after the latest article time."""
    return (get_latest_article_time(reader, up_to_number) or datetime.now(UTC)) + timedelta(
        seconds=1
    )


def restrict_to_last_days(reader: Reader, filter: Filter, days: float) -> Filter:
    """Restrict `filter` to `days` before its `until` or the default period end. 0 is unlimited."""
    if not days:
        return filter
    until = filter.until or get_default_period_end(reader, filter.up_to_number)
    return replace(filter, since=subtract_clamped(until, timedelta(days)), until=until)


def subtract_clamped(end: datetime, duration: timedelta) -> datetime:
    """Return `end - duration`, or `MIN_DATETIME` where that would overflow."""
    return end - min(duration, end - MIN_DATETIME)


def get_day_range(first: date, last: date | None, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return `since` and `until` for the days from `first` to `last` inclusive, in `zone`."""
    try:
        days = first, (last or first) + timedelta(1)
        since, until = (datetime.combine(day, time(), zone).astimezone(UTC) for day in days)
    except OverflowError:
        raise InvalidInput(f"the date {last or first} is out of range") from None
    return since, until
