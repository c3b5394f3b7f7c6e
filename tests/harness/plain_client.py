"""A Kafka client that uses only aiokafka and JSON, independent of the Kafka runner."""

import asyncio
import json
import time
from contextlib import ExitStack

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from anyio.from_thread import start_blocking_portal

from newsprism.app.runners.topology import CHANNELS, NODES


def wait_until(condition, timeout=120, poll_interval=0.1):
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout} s: {condition.__code__}")
        time.sleep(poll_interval)
    return value


class PlainClient(ExitStack):
    """A synchronous client whose methods take topic names without the prefix."""

    def __init__(self, settings):
        super().__init__()
        self._address, self._prefix = settings.kafka, settings.topic_prefix
        self._portal = self.enter_context(start_blocking_portal())
        self._admin = self._start_client(AIOKafkaAdminClient, "close")
        self._offsets = self._start_client(AIOKafkaConsumer)
        self._producers, self._consumers, self._records = {}, {}, {}
        self._partitions = {}

    def create(self, topic, partitions=1, **configs):
        """Create a topic as an operator would, before any service runs."""
        configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
        new_topic = NewTopic(self._prefix + topic, partitions, 1, topic_configs=configs)
        self._portal.call(self._admin.create_topics, [new_topic])
        wait_until(lambda: self.partitions(topic))

    def partitions(self, topic):
        name = self._prefix + topic
        if not self._partitions.get(name):  # Listing a broker's topics is slow, and often polled.
            self._partitions = {
                metadata["topic"]: [entry["partition"] for entry in metadata["partitions"]]
                for metadata in self._portal.call(self._admin.describe_topics)
            }
        return [TopicPartition(name, number) for number in self._partitions.get(name, [])]

    def delete_topics(self):
        """Delete every topic that has this client's prefix."""
        names = self._portal.call(self._admin.list_topics)
        if owned := [name for name in names if name.startswith(self._prefix)]:
            self._portal.call(self._admin.delete_topics, owned)

    def config(self, topic, name):
        resource = ConfigResource(ConfigResourceType.TOPIC, self._prefix + topic, {name: ""})
        (response,) = self._portal.call(self._admin.describe_configs, [resource])
        return response.to_object()["resources"][0]["config_entries"][0]["config_value"]

    def send(self, values, topic="articles.ingest", codec=None, **options):
        """Send bytes and None as they are, and all else as JSON. Return the record metadata."""
        if codec not in self._producers:
            self._producers[codec] = self._start_client(
                AIOKafkaProducer,
                compression_type=codec,
                enable_idempotence=True,
                max_request_size=64 << 20,
            )
        raw = [
            value if isinstance(value, bytes | None) else json.dumps(value).encode()
            for value in values
        ]

        async def send_all(producer):
            sent = [await producer.send(self._prefix + topic, value, **options) for value in raw]
            return await asyncio.gather(*sent)

        return self._portal.call(send_all, self._producers[codec])

    def records(self, topic):
        """Return all that the topic holds now."""
        if topic not in self._consumers:
            partitions = wait_until(lambda: self.partitions(topic))
            self._consumers[topic] = self._start_client(
                AIOKafkaConsumer, auto_offset_reset="earliest"
            )
            self._portal.call(self._consumers[topic].assign, partitions)
            self._records[topic] = []

        async def catch_up(consumer, records):
            for partition, end in (await self._offsets.end_offsets(consumer.assignment())).items():
                while await consumer.position(partition) < end:
                    records += (await consumer.getmany(partition, timeout_ms=50)).get(partition, [])
            return list(records)

        return self._portal.call(catch_up, self._consumers[topic], self._records[topic])

    def json(self, topic):
        return [json.loads(record.value) for record in self.records(topic)]

    def count(self, topic):
        ends = self._portal.call(self._offsets.end_offsets, self.partitions(topic))
        return sum(ends.values())

    def count_uncommitted(self, stage):
        """Count the records that wait for a stage, by the offsets of its consumer group."""
        (takes,) = [node.takes for node in NODES if node.name == stage]
        written = sum(map(self.count, {CHANNELS[event_type] for event_type in takes}))
        group = f"{self._prefix}newsprism-{stage}"
        committed = self._portal.call(self._admin.list_consumer_group_offsets, group)
        return written - sum(max(0, commit.offset) for commit in committed.values())

    def get_input_topic(self, stage):
        return next(CHANNELS[node.takes[0]] for node in NODES if node.name == stage)

    def is_drained(self):
        return not any(self.count_uncommitted(node.name) for node in NODES)

    def _start_client(self, client_type, close_method="stop", **options):
        async def start():
            client = client_type(bootstrap_servers=self._address, **options)
            await client.start()
            return client

        client = self._portal.call(start)
        self.callback(self._portal.call, getattr(client, close_method))
        return client
