"""One replica's membership of a consumer group: fetching, rewinding and committing."""

import heapq
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition

from newsprism.app.runners.kafka.connection import Connection, get_group_id
from newsprism.errors import NewsprismError
from newsprism.settings import KafkaSettings

IDLE_TIMEOUT_MS = 1000  # A fetch returns an empty batch after this timeout.
# The records that aiokafka has ready were fetched during the previous batch. A fetch waits this
# long for those that have arrived since.
FILL_TIMEOUT_MS = 10
# A commit costs the broker and the client as much as a small batch does, so commits are spaced out.
COMMIT_INTERVAL_MS = 200


@dataclass(frozen=True)
class Batch:
    """Fetched records, with the offsets to commit once they are handled."""

    records: dict[TopicPartition, list[ConsumerRecord]] = field(default_factory=dict)
    next_offsets: dict[TopicPartition, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.records.values()))


class GroupConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    """A consumer of this replica's partitions. A rebalance waits until `on_revoked` returns."""

    _consumer: AIOKafkaConsumer

    def __init__(self, on_revoked: Callable[["GroupConsumer"], Awaitable[None]]) -> None:
        self.partitions: set[TopicPartition] = set()
        self._on_revoked = on_revoked
        self._current_batch = Batch()
        self._unhandled: deque[Batch] = deque()
        self._to_commit: dict[TopicPartition, int] = {}
        self._committed_at = 0.0

    async def join(
        self, connection: Connection, name: str, topics: Iterable[str], settings: KafkaSettings
    ) -> None:
        self._consumer = await connection.subscribe(
            topics,
            group_id=get_group_id(name, settings),
            listener=self,
            session_timeout_ms=round(settings.session_seconds * 1000),
            heartbeat_interval_ms=round(min(1, settings.session_seconds / 4) * 1000),
            max_poll_interval_ms=round(settings.stall_seconds * 1000),
            # With a shorter timeout, a slow batch would go to a second replica while in progress.
            rebalance_timeout_ms=round(settings.stall_seconds * 1000),
        )

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.partitions = set(assigned)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """Discard the uncommitted batches, since the partitions' next owner reads them again."""
        self.partitions, self._current_batch = set(), Batch()
        try:
            await self._on_revoked(self)
        finally:
            self._unhandled.clear()
            self._to_commit.clear()

    async def fetch(self, limit: int) -> Batch:
        """Return up to `limit` records, or an empty batch after a timeout.

        Each partition first contributes an equal share. aiokafka would drain one partition before
        the next, so a backlog would reach the stages days out of order, and commands would wait.
        """
        partition_limit = max(1, limit // max(1, len(self.partitions)))
        has_uncommitted = self._to_commit or self._unhandled
        await self._poll(
            [], partition_limit, COMMIT_INTERVAL_MS if has_uncommitted else IDLE_TIMEOUT_MS
        )
        if self._current_batch:
            others = [
                ([partition], partition_limit, 0)
                for partition in self.partitions - self._current_batch.records.keys()
            ]
            for partitions, max_count, timeout_ms in [
                *others,
                ([], limit, 0),
                ([], limit, FILL_TIMEOUT_MS),
            ]:
                if count := min(max_count, limit - len(self._current_batch)):
                    await self._poll(partitions, count, timeout_ms)
        batch, self._current_batch = self._current_batch, Batch()
        if batch:
            self._unhandled.append(batch)
        return batch

    async def _poll(self, partitions: list[TopicPartition], limit: int, timeout_ms: int) -> None:
        try:
            fetched = await self._consumer.getmany(
                *partitions, timeout_ms=timeout_ms, max_records=limit
            )
        except UnicodeDecodeError:
            raise NewsprismError(
                f"a record on {' or '.join(sorted(self._consumer.subscription()))} has a header "
                "name that is not UTF-8, against Kafka's protocol, and cannot be read: fix its "
                "producer, and move this stage's consumer group past that batch"
            ) from None
        for partition, records in fetched.items():
            self._current_batch.records.setdefault(partition, []).extend(records)
            self._current_batch.next_offsets[partition] = await self._consumer.position(partition)

    def acknowledge(self, batch: Batch) -> None:
        """Include `batch`, the oldest unhandled one, in the next commit."""
        if batch:
            self._unhandled.popleft()
            self._to_commit |= batch.next_offsets

    def rewind(self) -> None:
        """Seek back so that every unhandled batch is fetched again."""
        self._unhandled.append(self._current_batch)
        self._current_batch = Batch()
        while self._unhandled:
            for partition, records in self._unhandled.pop().records.items():
                self._consumer.seek(partition, records[0].offset)

    def is_commit_due(self) -> bool:
        return time.monotonic() - self._committed_at >= COMMIT_INTERVAL_MS / 1000

    async def commit(self) -> bool:
        """Commit the acknowledged batches, and return whether there were any."""
        offsets = dict(self._to_commit)
        if offsets:
            self._committed_at = time.monotonic()
            await self._consumer.commit(offsets)
            self._to_commit = dict(self._to_commit.items() - offsets.items())
        return bool(offsets)

    async def fetch_lag(self) -> int:
        """Count the records on this replica's partitions that are not yet handled."""
        ends = await self._consumer.end_offsets(list(self.partitions))
        unread = [end - await self._consumer.position(partition) for partition, end in ends.items()]
        return sum(max(0, count) for count in unread) + sum(map(len, self._unhandled))


def merge_by_timestamp(partitions: Iterable[list[ConsumerRecord]]) -> list[ConsumerRecord]:
    """Merge the records of several partitions by timestamp, keeping each partition's order."""
    return list(heapq.merge(*partitions, key=attrgetter("timestamp")))
