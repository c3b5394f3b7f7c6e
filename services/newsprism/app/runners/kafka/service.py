"""A stage as a Kafka service: fetch, process, publish, commit and retry.

An offset is committed only after all effects of its record are stored and acknowledged. After any
earlier failure the record is read again, which is safe because stages are idempotent.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from aiokafka import ConsumerRecord
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError

from newsprism.app.runners.kafka.channels import Channels, get_log_fields
from newsprism.app.runners.kafka.connection import Connection, connect
from newsprism.app.runners.kafka.group import Batch, GroupConsumer, merge_by_timestamp
from newsprism.app.runners.kafka.processing import Processed, Processor
from newsprism.app.runners.monitoring.stages import StageMetrics
from newsprism.core.backoff import compute_backoff
from newsprism.core.events import Event
from newsprism.core.failures import TRANSIENT_ERRORS, describe_error
from newsprism.core.stage import Stage
from newsprism.errors import LeaseLost, Unavailable
from newsprism.settings import Settings
from newsprism.settings.kafka import BATCH_SIZE

log = logging.getLogger(__name__)
T = TypeVar("T")

MIN_BACKOFF, MAX_BACKOFF = 0.25, 10.0  # seconds between attempts
LAG_INTERVAL = 1.0  # seconds
BROKER_TIMEOUT = 5.0  # seconds to wait for the lag, or for a last commit


@dataclass(frozen=True)
class ServiceSpec:
    """The stage that a service runs, and how it is run."""

    name: str
    takes: tuple[type[Event], ...]
    build: Callable[[], Stage[Any]]
    single_writer: bool = False  # The stage exists only while this replica has the partition.
    concurrency: int = 1  # Batches in progress at once. More than one needs a stateless stage.
    default_batch_size: int = BATCH_SIZE


class Service:
    def __init__(
        self, spec: ServiceSpec, channels: Channels, settings: Settings, metrics: StageMetrics
    ) -> None:
        self._spec, self._channels = spec, channels
        self._settings, self._metrics = settings, metrics
        self._batch_size = settings.batch_size or spec.default_batch_size
        self._processor = Processor(spec.name, channels, settings)
        # The stage computes on threads, because the event loop must keep sending heartbeats.
        self._executor = ThreadPoolExecutor(spec.concurrency, spec.name)
        self._stage: Stage[Any] | None = None
        self._in_progress: deque[asyncio.Task[None]] = deque()  # one task per batch, oldest first
        self._retry_count = 0
        self._finished_at = 0.0
        # A batch that exceeds the poll interval loses its commit and is redelivered. Reprocessing
        # it would lose the commit indefinitely, so its records are remembered and skipped.
        self._handled_uncommitted: set[tuple[str, int, int, int]] = set()

    async def run(self) -> NoReturn:
        """Serve until a permanent error occurs, or drain when cancelled."""
        with self._executor:
            if not self._spec.single_writer:
                self._stage = await self._run_in_thread(self._spec.build)
            while True:
                try:
                    # After some errors aiokafka's clients are unusable, so all are recreated.
                    async with connect(self._settings, self._channels.values()) as connection:
                        await self._consume(connection)
                except Unavailable as error:
                    await self._back_off(error)

    async def _consume(self, connection: Connection) -> NoReturn:
        group = GroupConsumer(on_revoked=self._release_partitions)
        topics = {self._channels[event_type].topic for event_type in self._spec.takes}
        await group.join(connection, self._spec.name, topics, self._settings)
        lag_task = asyncio.create_task(self._monitor_lag(group))
        try:
            while True:
                try:
                    await self._dispatch(group, connection)
                except LeaseLost:
                    raise  # Rejoining the group lets Kafka assign the next writer.
                except TRANSIENT_ERRORS as error:
                    await self._wait_for_batches()
                    self._in_progress.clear()
                    group.rewind()
                    await self._back_off(error)
        finally:
            lag_task.cancel()
            await self._release_partitions(group)
            self._in_progress.clear()

    async def _dispatch(self, group: GroupConsumer, connection: Connection) -> NoReturn:
        """Start a task for each batch, and raise the error of the first that fails."""
        tasks, batch = self._in_progress, Batch()
        while True:
            if group.partitions or not self._spec.single_writer:
                previous = tasks[-1] if tasks else None
                handler = self._handle_batch(batch, previous, group, connection)
                tasks.append(asyncio.create_task(handler))
            else:
                self._metrics.record_poll(partitions=0)
            while tasks and (tasks[0].done() or len(tasks) >= self._spec.concurrency):
                await asyncio.shield(tasks[0])  # A drain cancels this loop, but not the batch.
                tasks.popleft()
            if group.is_commit_due():
                await self._commit(group)
            batch = await group.fetch(self._batch_size)

    async def _handle_batch(
        self,
        batch: Batch,
        previous: asyncio.Task[None] | None,
        group: GroupConsumer,
        connection: Connection,
    ) -> None:
        """Process a batch at once, but publish it only after the previous one has succeeded."""
        stage = self._stage = self._stage or await self._run_in_thread(self._spec.build)
        started_at = time.monotonic()
        records = merge_by_timestamp(batch.records.values())
        records = [
            record for record in records if _get_record_id(record) not in self._handled_uncommitted
        ]
        processed = await self._run_in_thread(self._processor.process, records, stage, connection)
        if previous:
            await previous
        await connection.publish(processed.outgoing)
        await self._run_in_thread(stage.acknowledge_published)
        self._handled_uncommitted.update(map(_get_record_id, records))
        group.acknowledge(batch)
        self._report_batch(processed, started_at)
        self._metrics.record_poll(len(group.partitions))
        if records:  # Each retry starts with an empty batch, whose success is no progress.
            self._retry_count = 0

    async def _release_partitions(self, group: GroupConsumer) -> None:
        """Finish and commit the work in progress, before the partitions go to another replica."""
        await self._wait_for_batches()
        if self._spec.single_writer:
            self._stage = None  # Its in-memory state is stale once another replica writes.
        with suppress(KafkaError, TimeoutError):  # The next owner then repeats those batches.
            await asyncio.wait_for(self._commit(group), BROKER_TIMEOUT)

    async def _wait_for_batches(self) -> None:
        await asyncio.shield(asyncio.gather(*self._in_progress, return_exceptions=True))

    async def _commit(self, group: GroupConsumer) -> None:
        try:
            if await group.commit():
                self._handled_uncommitted.clear()
        except CommitFailedError:
            log.warning("commit failed: the group rebalanced", extra={"stage": self._spec.name})

    def _report_batch(self, processed: Processed, started_at: float) -> None:
        for failure in processed.failures:
            fields = {"stage": self._spec.name, "reason": describe_error(failure.error)}
            log.warning("dead letter", extra=fields | get_log_fields(failure.record))
        self._metrics.record_dead_letters(len(processed.failures))
        # Time that two batches overlap is counted once, so that the sum is the time spent busy.
        started_at, self._finished_at = max(started_at, self._finished_at), time.monotonic()
        busy_seconds = self._finished_at - started_at
        self._metrics.record_batch(processed.inputs, processed.outputs, busy_seconds)

    async def _monitor_lag(self, group: GroupConsumer) -> NoReturn:
        """Report the lag, and broker outages, which aiokafka retries silently."""
        while True:
            try:
                self._metrics.record_lag(await asyncio.wait_for(group.fetch_lag(), BROKER_TIMEOUT))
            except IllegalStateError:
                pass  # The partitions were reassigned during the request.
            except (KafkaError, TimeoutError):
                reason = f"Kafka at {self._settings.kafka} is not responding"
                self._report_retry(reason, LAG_INTERVAL)
            await asyncio.sleep(LAG_INTERVAL)

    async def _back_off(self, error: Exception) -> None:
        delay = compute_backoff(self._retry_count, MIN_BACKOFF, MAX_BACKOFF)
        self._retry_count += 1
        self._report_retry(str(error), delay)
        await asyncio.sleep(delay)

    def _report_retry(self, reason: str, delay_seconds: float) -> None:
        fields = {"stage": self._spec.name, "reason": reason, "delay_seconds": delay_seconds}
        log.warning("trying again", extra=fields)
        self._metrics.record_retry()

    async def _run_in_thread(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._executor.submit(function, *arguments))


def _get_record_id(record: ConsumerRecord) -> tuple[str, int, int, int]:
    """Identify `record`. The timestamp is included because offsets restart in a recreated topic."""
    return record.topic, record.partition, record.offset, record.timestamp
