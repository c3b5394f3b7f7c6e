"""Creating the Kafka topics, and reading their size limits."""

import asyncio
from collections.abc import Collection

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from newsprism.app.runners.kafka.channels import Channel
from newsprism.core.events import Article
from newsprism.errors import NewsprismError
from newsprism.settings.kafka import BrokerSettings

# Every output, including a base64 dead letter, is less than twice the size of its input.
MAX_INPUT_BYTES, MAX_RECORD_BYTES = 4 << 20, 8 << 20
KAFKA_DEFAULT_BYTES = 1 << 20  # assumed when a topic's configuration is not readable
# Kafka deletes only whole segments, and by default closes one after seven days. With this many
# segments to a retention period, a record exceeds its retention by a seventh at most.
SEGMENTS_PER_RETENTION = 7


async def ensure_topics(
    admin: AIOKafkaAdminClient, channels: Collection[Channel], settings: BrokerSettings
) -> dict[str, int]:
    """Create missing topics, leave the others as they are, and return each one's partitions."""
    while True:
        counts = {
            topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()
        }
        missing = [channel for channel in channels if not counts.get(channel.topic)]
        if not missing:
            return {channel.topic: counts[channel.topic] for channel in channels}
        response = await admin.create_topics(
            [_build_new_topic(channel, settings) for channel in missing]
        )
        for topic, code, message in response.topic_errors:
            if code and for_code(code) is not TopicAlreadyExistsError:
                reason = message or for_code(code).__name__
                raise NewsprismError(f"cannot create the Kafka topic {topic}: {reason}")
        await asyncio.sleep(0.1)  # The metadata of a new topic propagates asynchronously.


async def fetch_record_size_limits(
    admin: AIOKafkaAdminClient, topics: Collection[str]
) -> dict[str, int]:
    """Return the bytes of key and value that a record of each topic can hold."""
    limits = dict.fromkeys(topics, KAFKA_DEFAULT_BYTES)
    resources = [
        ConfigResource(ConfigResourceType.TOPIC, topic, {"max.message.bytes": ""})
        for topic in topics
    ]
    for response in await admin.describe_configs(resources):
        for resource in response.to_object()["resources"]:
            for entry in resource["config_entries"]:
                limit = int(entry["config_value"])
                limits[resource["resource_name"]] = min(limit, MAX_RECORD_BYTES)
    # Reserve space for headers, and for codec framing around incompressible data.
    return {topic: limit - 256 - limit // 2048 for topic, limit in limits.items()}


def _build_new_topic(channel: Channel, settings: BrokerSettings) -> NewTopic:
    retention_ms = round(settings.kafka_retention_days * 86_400_000)
    max_bytes = MAX_INPUT_BYTES if Article in channel.types else MAX_RECORD_BYTES
    return NewTopic(
        channel.topic,
        num_partitions=1 if channel.ordered else settings.partitions,
        replication_factor=settings.replication or -1,
        # aiokafka accepts -1, the broker's default, only together with `replica_assignments`.
        replica_assignments=None if settings.replication else {},
        topic_configs={
            "cleanup.policy": "delete",
            "retention.ms": str(retention_ms),
            "segment.ms": str(retention_ms // SEGMENTS_PER_RETENTION),
            "max.message.bytes": str(max_bytes),
        },
    )
