"""A connection to Kafka through FastStream, which publishes records and creates consumers."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2
from aiokafka.protocol.metadata import MetadataRequest
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, KafkaPublishMessage, Topic, TopicPartition
from faststream.kafka.security import parse_security
from faststream.security import BaseSecurity

from newsprism.app.runners.kafka.channels import Channel, OutgoingRecord
from newsprism.app.runners.kafka.security import build_security
from newsprism.app.runners.kafka.topics import (
    MAX_RECORD_BYTES,
    ensure_topics,
    fetch_record_size_limits,
)
from newsprism.errors import BadRecord, NewsprismError, Unavailable
from newsprism.settings.kafka import BrokerSettings

log = logging.getLogger(__name__)

PROBE_TIMEOUT, CONNECT_TIMEOUT = 5, 30  # seconds
MAX_BATCH_BYTES = 256 << 10
RECORD_OVERHEAD = 128  # bytes of framing and headers for each record of a batch

# aiokafka reports an outage ten times a second, and at debug level prints the records it sends.
# A fatal error is raised as an exception, which is logged once.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Connection:
    broker: KafkaBroker
    partitions: dict[str, int]  # by topic
    max_record_bytes: dict[str, int]  # by topic, for key and value together

    def check_size(self, record: OutgoingRecord) -> OutgoingRecord:
        """Return `record`, or raise `BadRecord` if it exceeds the size limit of its topic."""
        if record.size > self.max_record_bytes[record.topic]:
            raise BadRecord(
                f"a record of {record.size:,} bytes is too large for {record.topic}: "
                "raise that topic's max.message.bytes"
            )
        return record

    async def publish(self, records: Iterable[OutgoingRecord]) -> None:
        """Write records, in order for each key, and return once every in-sync replica has them.

        Records are sent in batches, which is faster than sending them singly.
        """
        by_partition: dict[tuple[str, int], list[OutgoingRecord]] = defaultdict(list)
        for record in records:
            by_partition[record.topic, self._select_partition(record)].append(record)
        receipts = [
            await self.broker.publish_batch(
                *batch, topic=topic, partition=partition, no_confirm=True
            )
            for (topic, partition), pending in by_partition.items()
            for batch in _split_batches(pending, min(MAX_BATCH_BYTES, self.max_record_bytes[topic]))
        ]
        await asyncio.gather(*receipts)

    async def republish(
        self, topic: str, key: bytes | None, value: bytes | None, timestamp_ms: int | None
    ) -> None:
        """Write a raw record, which may be a tombstone, with its original `timestamp_ms`."""
        self.check_size(OutgoingRecord(topic, key or b"", value or b""))
        await self.broker.publish(value, topic, key=key, timestamp_ms=timestamp_ms)

    def _select_partition(self, record: OutgoingRecord) -> int:
        """Return the partition that Kafka's default partitioner selects for `record`."""
        count = self.partitions[record.topic]
        return 0 if count == 1 else int(murmur2(record.key) & 0x7FFFFFFF) % count

    async def subscribe(self, topics: Iterable[str] = (), **options: Any) -> AIOKafkaConsumer:
        """Return a consumer for the caller to poll and commit. It stops with the connection.

        It has no FastStream handler, because a handler gets its batch late after an idle period,
        never gets an empty one, and misses a batch in which a header is not text.
        """
        subscriber = self.broker.subscriber(
            *(Topic(topic, declare=False) for topic in topics),
            ack_policy=AckPolicy.MANUAL,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            # A partition in progress is excluded from the next fetch, and waits for it to end.
            fetch_max_wait_ms=50,
            **options,
        )
        await subscriber.start()
        return subscriber.consumer

    async def assign_topic(self, topic: str, group: str | None = None) -> AIOKafkaConsumer:
        """Return a consumer of all partitions. A group, if given, only stores its offsets."""
        partitions = [
            TopicPartition(topic, index, declare=False) for index in range(self.partitions[topic])
        ]
        return await self.subscribe(partitions=partitions, group_id=group)


def _split_batches(
    records: list[OutgoingRecord], max_bytes: int
) -> Iterator[list[KafkaPublishMessage]]:
    """Split records into batches of at most `max_bytes`. A larger record forms its own batch."""
    batch: list[KafkaPublishMessage] = []
    size = 0
    for record in records:
        size += record.size + RECORD_OVERHEAD
        if batch and size > max_bytes - RECORD_OVERHEAD:
            yield batch
            batch, size = [], record.size + RECORD_OVERHEAD
        batch.append(KafkaPublishMessage(record.value, key=record.key))
    yield batch


def get_group_id(name: str, settings: BrokerSettings) -> str:
    return f"{settings.topic_prefix}newsprism-{name}"


@asynccontextmanager
async def connect(
    settings: BrokerSettings, channels: Collection[Channel]
) -> AsyncIterator[Connection]:
    """Connect, and create missing topics. A `KafkaError` is raised as `Unavailable`."""
    security = build_security(settings)
    await _probe_broker(settings.kafka, security)
    broker = KafkaBroker(
        settings.kafka.split(","),
        security=security,
        client_id="newsprism",
        enable_idempotence=True,  # This also waits for all replicas, and keeps order on a retry.
        compression_type=None if settings.compression == "none" else settings.compression,
        max_batch_size=MAX_BATCH_BYTES,
        max_request_size=MAX_RECORD_BYTES,
        logger=None,
    )
    try:
        yield await _open_connection(broker, settings, set(channels))
    except KafkaError as error:
        raise Unavailable(f"Kafka at {settings.kafka} failed: {error}") from error
    finally:
        await _close_broker(broker)


async def _open_connection(
    broker: KafkaBroker, settings: BrokerSettings, channels: set[Channel]
) -> Connection:
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT):
            await broker.connect()
            admin = broker.config.admin_client
            partitions = await ensure_topics(admin, channels, settings)
            return Connection(broker, partitions, await fetch_record_size_limits(admin, partitions))
    except TimeoutError:
        raise Unavailable(
            f"Kafka at {settings.kafka} responds, but was not ready in {CONNECT_TIMEOUT} "
            "seconds: check that the addresses in its advertised.listeners can be reached"
        ) from None


async def _close_broker(broker: KafkaBroker) -> None:
    """Stop `broker` with a timeout. All writes were acknowledged earlier, so errors are ignored."""
    try:
        await asyncio.wait_for(broker.stop(), PROBE_TIMEOUT)
    except Exception as error:
        log.debug("closed uncleanly", extra={"error": repr(error)})


async def _probe_broker(addresses: str, security: BaseSecurity) -> None:
    """Raise `Unavailable` with the cause if no broker is reachable; aiokafka would only log it."""
    try:
        hosts = collect_hosts(addresses)
        if "/" in addresses or not all(host and 0 < port < 65536 for host, port, _ in hosts):
            raise ValueError
    except ValueError:
        raise NewsprismError(f"kafka must be HOST:PORT[,HOST:PORT], not {addresses!r}") from None
    for host, port, _ in hosts:
        try:
            async with asyncio.timeout(PROBE_TIMEOUT):
                with closing(await create_conn(host, port, **parse_security(security))) as probe:
                    await probe.send(MetadataRequest([]))  # fails if authentication is required
            return
        except ConnectionRefusedError:
            cause = "nothing listens there. Start one with `make kafka-up`, or set --kafka"
        except (OSError, KafkaError) as error:
            cause = f"{str(error) or 'no answer'}. Check the address, and the TLS and SASL options"
    raise Unavailable(f"cannot reach Kafka at {addresses}: {cause}")
