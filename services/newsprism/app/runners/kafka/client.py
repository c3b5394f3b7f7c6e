"""A blocking client of the public topics, for the commands."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from anyio.from_thread import BlockingPortal, start_blocking_portal

from newsprism.app.runners.kafka.channels import Channel, OutgoingRecord, get_log_fields
from newsprism.app.runners.kafka.connection import Connection, connect
from newsprism.app.runners.kafka.group import merge_by_timestamp
from newsprism.errors import BadRecord, Unavailable
from newsprism.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

REQUEST_TIMEOUT = 60.0  # seconds, for each request to the broker
MAX_PENDING_RECORDS = 1000  # records


@dataclass(frozen=True)
class Client:
    """A connection whose event loop runs on a separate thread."""

    connection: Connection
    settings: Settings
    _portal: BlockingPortal

    def call(
        self, request: Callable[[], Awaitable[T]], timeout: float | None = REQUEST_TIMEOUT
    ) -> T:
        async def call_with_timeout() -> T:
            return await asyncio.wait_for(request(), timeout)

        try:
            return self._portal.call(call_with_timeout)
        except TimeoutError:
            raise Unavailable(
                f"Kafka at {self.settings.kafka} did not respond within {timeout} s"
            ) from None

    def write(
        self, records: Iterable[OutgoingRecord], timeout: float | None = REQUEST_TIMEOUT
    ) -> None:
        """Send `records` as they arrive, and return once Kafka has acknowledged all of them."""
        pending: deque[OutgoingRecord] = deque()
        sends: deque[Future[None]] = deque()

        def send_pending() -> None:
            if batch := [pending.popleft() for _ in range(len(pending))]:
                self.call(partial(self.connection.publish, batch), timeout)

        # Slow input is sent immediately. Fast input is batched during the previous send.
        sender = ThreadPoolExecutor(1)
        try:
            for record in records:
                pending.append(record)
                sends.append(sender.submit(send_pending))
                while sends and (sends[0].done() or len(sends) > MAX_PENDING_RECORDS):
                    sends.popleft().result()
            for send in sends:
                send.result()
        finally:
            sender.shutdown(wait=False, cancel_futures=True)

    def open_consumer(self, topic: str, group: str | None = None) -> AIOKafkaConsumer:
        """Return a consumer at the start of a topic, or at a group's committed offsets."""
        return self.call(partial(self.connection.assign_topic, topic, group))

    def poll(self, consumer: AIOKafkaConsumer) -> list[ConsumerRecord]:
        fetched = self.call(partial(consumer.getmany, timeout_ms=100, max_records=10_000))
        return merge_by_timestamp(fetched.values())

    def follow(
        self, channel: Channel, *, from_beginning: bool, idle_seconds: float | None = None
    ) -> Iterator[Any]:
        """Yield the events of `channel`, until none has arrived for `idle_seconds`."""
        consumer = self.open_consumer(channel.topic)
        if not from_beginning:
            self.call(partial(_skip_to_end, consumer))
        log.info("reading", extra={"topic": channel.topic, "from_beginning": from_beginning})
        last_record_at, idle_timeout = (
            time.monotonic(),
            math.inf if idle_seconds is None else idle_seconds,
        )
        while (records := self.poll(consumer)) or time.monotonic() - last_record_at < idle_timeout:
            if records:
                yield from self.decode(channel, records)
                last_record_at = time.monotonic()
        # This request fails if the idle period was an outage.
        self.call(partial(consumer.end_offsets, consumer.assignment()))

    def decode(self, channel: Channel, records: Sequence[ConsumerRecord]) -> Iterator[Any]:
        """Yield the records' events. A record that cannot be decoded is logged and skipped."""
        for record in records:
            try:
                yield channel.decode(record, self.settings)
            except BadRecord as error:
                fields = {"reason": str(error), **get_log_fields(record)}
                log.warning("skipped a record", extra=fields)


async def _skip_to_end(consumer: AIOKafkaConsumer) -> None:
    """Seek to the end. `seek_to_end` races with a new consumer's pending offset request."""
    for partition, end in (await consumer.end_offsets(consumer.assignment())).items():
        consumer.seek(partition, end)


@contextmanager
def open_client(settings: Settings, channels: Collection[Channel]) -> Iterator[Client]:
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(connect(settings, channels)) as connection,
    ):
        yield Client(connection, settings, portal)
