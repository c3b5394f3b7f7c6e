"""The queries behind the Prometheus metrics of the state."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from newsprism.storage.schema import articles, topics
from newsprism.storage.schema.watches import destinations

SHARE_WINDOW = 2000  # the number of latest articles over which topic shares are computed
MIN_SHARE_WINDOW = 50  # Shares of fewer articles are not reported.


class TopicShare(NamedTuple):
    status: str
    topic_id: str
    name: str
    share: float


def read_delivery_failures(connection: Connection) -> dict[str, int]:
    """Return the number of consecutive failed deliveries, by destination name."""
    return {row.name: row.failures for row in connection.execute(select(destinations))}


def compute_largest_topic_shares(connection: Connection) -> list[TopicShare]:
    """Return the largest known and the largest new topic of the latest `SHARE_WINDOW` articles."""
    latest = select(*articles.c["status", "topic"]).order_by(articles.c.number.desc())
    counts = Counter(map(tuple, connection.execute(latest.limit(SHARE_WINDOW))))
    if counts.total() < MIN_SHARE_WINDOW:
        return []
    shares: dict[str, TopicShare] = {}
    for (status, topic_id), count in counts.most_common():
        if status not in shares:
            name = connection.scalar(select(topics.c.name).where(topics.c.id == topic_id))
            shares[status] = TopicShare(status, topic_id, name or topic_id, count / counts.total())
    return list(shares.values())


def read_last_sequence(connection: Connection) -> int:
    """Return the sequence number of the latest stored article or edit, or 0."""
    return connection.scalar(select(func.max(articles.c.sequence))) or 0
