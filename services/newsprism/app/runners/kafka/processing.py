"""The synchronous part of a Kafka service: from fetched records to the records to publish."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiokafka import ConsumerRecord

from newsprism.app.runners.kafka.channels import Channels, OutgoingRecord
from newsprism.app.runners.kafka.connection import Connection
from newsprism.app.runners.kafka.dead_letters import DeadLetter
from newsprism.core.events import Event
from newsprism.core.failures import Failure, FailurePolicy
from newsprism.core.stage import Stage
from newsprism.settings import Settings


class DecodedRecord(NamedTuple):
    record: ConsumerRecord
    event: Event


@dataclass(frozen=True)
class Processed:
    """The results of a batch. `outgoing` holds the encoded outputs and then the dead letters."""

    inputs: list[Event]  # those that the stage accepted
    outputs: list[Event]
    failures: list[Failure[ConsumerRecord]]
    outgoing: list[OutgoingRecord]


class Processor:
    """Decodes records and runs a stage, each under the failure policy, and encodes the outputs."""

    def __init__(self, name: str, channels: Channels, settings: Settings) -> None:
        self._name, self._channels, self._settings = name, channels, settings
        self._channels_by_topic = {channel.topic: channel for channel in channels.values()}
        self._decoding_policy = FailurePolicy[ConsumerRecord](f"the {name}'s decoder", settings)
        self._policy = FailurePolicy[DecodedRecord](f"the {name}", settings)

    def process(
        self, records: Sequence[ConsumerRecord], stage: Stage[Any], connection: Connection
    ) -> Processed:
        def run_stage(batch: Sequence[DecodedRecord]) -> list[tuple[Event, OutgoingRecord]]:
            events = stage.process([event for _, event in batch])
            encoded = [self._channels[type(event)].encode(event) for event in events]
            return list(zip(events, map(connection.check_size, encoded), strict=True))

        decoded = self._decoding_policy.run(records, lambda batch: list(map(self._decode, batch)))
        inputs = [outcome for outcome in decoded if isinstance(outcome, DecodedRecord)]
        failures = [outcome for outcome in decoded if isinstance(outcome, Failure)]
        outputs, outgoing = [], []
        for outcome in self._policy.run(inputs, run_stage):
            if isinstance(outcome, Failure):
                failures.append(Failure(outcome.record.record, outcome.error))
            else:
                outputs.append(outcome[0])
                outgoing.append(outcome[1])
        outgoing += [self._encode_dead_letter(failure, connection) for failure in failures]
        failed_ids = {id(failure.record) for failure in failures}
        accepted = [event for record, event in inputs if id(record) not in failed_ids]
        return Processed(accepted, outputs, failures, outgoing)

    def _decode(self, record: ConsumerRecord) -> DecodedRecord:
        channel = self._channels_by_topic[record.topic]
        return DecodedRecord(record, channel.decode(record, self._settings))

    def _encode_dead_letter(
        self, failure: Failure[ConsumerRecord], connection: Connection
    ) -> OutgoingRecord:
        channel = self._channels[DeadLetter]
        max_bytes = connection.max_record_bytes[channel.topic]
        return channel.encode(DeadLetter.from_failure(failure, self._name, max_bytes))
