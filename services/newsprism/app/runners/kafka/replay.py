"""Reading dead letters, and republishing their records to the source topics."""

from collections.abc import Callable, Iterator
from functools import partial

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from newsprism.app.runners.kafka.channels import Channel
from newsprism.app.runners.kafka.client import Client
from newsprism.app.runners.kafka.connection import get_group_id
from newsprism.app.runners.kafka.dead_letters import DeadLetter
from newsprism.errors import BadRecord

MAX_STORED_OFFSETS = 200  # Kafka accepts 4,096 bytes of metadata with a committed offset.


class DeadLetterQueue:
    """The dead letters that are not yet replayed, or all of them if `replayed`.

    Only those that exist at the start are read, so a record that fails again is not replayed twice.
    The metadata of the consumer group's commit lists the offsets of the pending letters, in
    ascending order. Every letter from the last listed offset onwards is pending too.
    """

    def __init__(self, client: Client, channel: Channel, *, replayed: bool = False) -> None:
        self._client, self._channel, self._includes_replayed = client, channel, replayed
        group = get_group_id("replay", client.settings)
        self._consumer = client.open_consumer(channel.topic, group)
        if replayed:
            client.call(self._consumer.seek_to_beginning)
        self._end_offsets = client.call(
            partial(self._consumer.end_offsets, self._consumer.assignment())
        )
        # Only the admin client returns metadata, but only a consumer waits for the coordinator.
        client.call(partial(self._consumer.committed, min(self._end_offsets)))
        admin = client.connection.broker.config.admin_client
        commits = client.call(partial(admin.list_consumer_group_offsets, group))
        self._pending_offsets = {
            partition: [int(offset) for offset in commit.metadata.split()] or [commit.offset]
            for partition, commit in commits.items()
        }
        self._sources: dict[str, AIOKafkaConsumer] = {}

    def __iter__(self) -> Iterator[DeadLetter]:
        for partition in self._end_offsets:
            for record in self._read_records(partition):
                yield from self._client.decode(self._channel, [record])

    def replay_all(self, on_error: Callable[[str, BadRecord], object]) -> tuple[int, int]:
        """Replay the letters, and return the counts of those replayed and of those that failed.

        A letter that fails stays pending. `on_error` gets its record's position and the error.
        """
        replayed_count = failed_count = 0
        for partition, end in self._end_offsets.items():
            pending = []
            for record in self._read_records(partition):
                position = f"{record.topic}/{record.partition}@{record.offset}"
                try:
                    letter = self._channel.decode(record, self._client.settings)
                    position = letter.position
                    self._replay(letter)
                    replayed_count += 1
                except BadRecord as error:
                    on_error(position, error)
                    failed_count += 1
                    if self._is_pending(partition, record.offset):
                        pending.append(record.offset)
            offsets = [*pending, end][:MAX_STORED_OFFSETS]
            commit = {partition: (offsets[0], " ".join(map(str, offsets)))}
            self._client.call(partial(self._consumer.commit, commit))
        return replayed_count, failed_count

    def _read_records(self, partition: TopicPartition) -> Iterator[ConsumerRecord]:
        end = self._end_offsets[partition]
        while self._client.call(partial(self._consumer.position, partition)) < end:
            read = partial(self._consumer.getmany, partition, timeout_ms=100, max_records=100)
            for record in self._client.call(read).get(partition, []):
                is_selected = self._includes_replayed or self._is_pending(partition, record.offset)
                if is_selected and record.offset < end:
                    yield record

    def _is_pending(self, partition: TopicPartition, offset: int) -> bool:
        offsets = self._pending_offsets.get(partition, [0])
        return offset >= offsets[-1] or offset in offsets

    def _replay(self, letter: DeadLetter) -> None:
        """Write a letter's record again with its first timestamp, or raise `BadRecord`."""
        if letter.topic not in self._client.connection.partitions:
            raise BadRecord(f"{letter.topic!r} is not a newsprism topic")
        key, value = self._read_original(letter) if letter.truncated else (letter.key, letter.value)
        timestamp = letter.timestamp if letter.timestamp > 0 else None
        republish = self._client.connection.republish
        self._client.call(partial(republish, letter.topic, key, value, timestamp))

    def _read_original(self, letter: DeadLetter) -> tuple[bytes | None, bytes | None]:
        """Read a truncated letter's key and value from its source topic, unless expired."""
        if letter.topic not in self._sources:
            self._sources[letter.topic] = self._client.open_consumer(letter.topic)
        source = self._sources[letter.topic]
        partition = TopicPartition(letter.topic, letter.partition)

        async def fetch_original() -> tuple[bytes | None, bytes | None]:
            (first,) = (await source.beginning_offsets([partition])).values()
            (end,) = (await source.end_offsets([partition])).values()
            if first <= letter.offset < end:
                source.seek(partition, letter.offset)
                record = await source.getone(partition)
                if (record.offset, record.timestamp) == (letter.offset, letter.timestamp):
                    return record.key, record.value
            raise BadRecord("the dead letter is truncated, and the original record has expired")

        return self._client.call(fetch_original)
