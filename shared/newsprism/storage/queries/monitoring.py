"""Which periods were monitored, and may therefore be compared."""

from datetime import UTC, datetime, time, tzinfo

import numpy as np
from sqlalchemy import select

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.queries.filter import EMPTY_FILTER
from newsprism.storage.queries.periods import SAMPLE_SIZE, get_default_period_end, subtract_clamped
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.volumes import compute_volume
from newsprism.storage.schema import article_texts, articles

BIN_COUNT = 10  # per period; up to one bin may be outside the monitored time
GAP_RATIO = 10  # A bin is a gap if the other period's bin has this many times its articles.
MAX_GAP_SHARE = 0.3  # of the articles of both periods


def get_previous_start(since: datetime, until: datetime, zone: tzinfo) -> datetime:
    """Return the start of the equally long period that ends at `since`, in local time.

    Whole calendar months are preceded by as many calendar months.
    """
    previous_since = subtract_clamped(since, until - since)
    if previous_since.year < 3:  # Local time arithmetic could overflow.
        return previous_since
    start, end = since.astimezone(zone), until.astimezone(zone)
    if start.time() != end.time():
        return previous_since
    if start.day == end.day == 1 and start.time() == time():
        first, last = (12 * bound.year + bound.month - 1 for bound in (start, end))
        year, month_index = divmod(2 * first - last, 12)
        return start.replace(year=year, month=month_index + 1).astimezone(UTC)
    return (start - (end.date() - start.date())).astimezone(UTC)  # DST changes a day's length.


def get_monitoring_start(reader: Reader) -> datetime | None:
    """Return the time from which news was collected, or None without articles.

    That is the earliest article's time or, if the earliest articles come from feeds, the time of
    the first poll: what a feed still lists at that time is only a part of the earlier news.
    """
    texts = article_texts.c
    query = select(articles.c.time, texts.from_feed).order_by(articles.c.time).limit(SAMPLE_SIZE)
    rows = reader.connection.execute(
        query.join_from(articles, article_texts, articles.c.number == texts.number)
    ).all()
    if not rows:
        return None
    start = rows[0].time
    if 2 * sum(bool(row.from_feed) for row in rows) > len(rows):
        first_receipt = select(texts.received_at).order_by(texts.number).limit(1)
        start = max(start, reader.connection.scalar(first_receipt))
    return timestamp_to_datetime(start)


def is_comparable(
    reader: Reader, previous_since: datetime, since: datetime, until: datetime
) -> bool:
    """Return whether the periods before and after `since` were both monitored.

    All stored articles count, whatever the subject. Gaps are found by volume, because a few
    articles with old dates do not show that their period was monitored.
    """
    start = get_monitoring_start(reader)
    if not start or start - previous_since > (since - previous_since) / BIN_COUNT:
        return False
    previous, current = (
        compute_volume(reader, EMPTY_FILTER, np.linspace(*bounds, BIN_COUNT + 1).tolist())
        for bounds in (
            (previous_since.timestamp(), since.timestamp()),
            (since.timestamp(), until.timestamp()),
        )
    )
    is_unfinished = until - get_default_period_end(reader) > (until - since) / BIN_COUNT
    if is_unfinished and previous[-1] >= GAP_RATIO:
        return False
    gaps = [
        sum(pair)
        for pair in zip(previous, current, strict=True)
        if max(pair) >= GAP_RATIO * max(min(pair), 1)
    ]
    total = sum(previous) + sum(current)
    return GAP_RATIO * sum(previous) > sum(current) and sum(gaps) <= MAX_GAP_SHARE * total
