"""Every malformed or oversized record has a defined result, and does not block its batch."""

import asyncio
import base64
import random

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from newsprism.app.runners.kafka.service import ServiceSpec
from newsprism.core.events import Classified
from tests.app.runners.kafka.fakes import (
    FakeStage,
    RunningServices,
    make_embedder_spec,
    make_headlines,
    read_labeled_ids,
)
from tests.harness.plain_client import wait_until

KAFKA_LIMIT = 1_048_588  # bytes, by default


def test_each_malformed_record_is_labelled_or_dead_lettered(kafka, plain_client):
    rejected = [
        None,
        b"",
        b"{not json",
        b'["an", "array"]',
        b'{"title": "\xff\xfe"}',
        b'{"title": "  "}',
        b'{"title": "Deep", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ]
    accepted = [
        b'{"id": "100", "title": "Not a number", "score": NaN}',
        b'{"id": "101", "title": "Half a pair \\ud83d", "note": "\\udc00"}',
        b'{"id": "102", "title": "Too wide for MessagePack", "n": 123456789012345678901234567890}',
    ]
    headers = [("binary", b"\xff\x00"), ("null", None), ("reply_to", b"elsewhere")]
    mixed = zip(make_headlines(10), rejected + accepted, strict=True)
    with RunningServices(kafka, make_embedder_spec(FakeStage())):
        values = [value for pair in mixed for value in pair]
        plain_client.send(values, key=b"\xffkey", headers=headers)
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert read_labeled_ids(plain_client) == [*map(str, range(10)), "100", "101", "102"]
    letters = plain_client.json("articles.dead")
    assert [letter["value"] and base64.b64decode(letter["value"]) for letter in letters] == [
        None,
        "",
        *rejected[2:],
    ]
    assert all(letter["reason"] and not letter["truncated"] for letter in letters)
    assert {base64.b64decode(letter["key"]) for letter in letters} == {b"\xffkey"}
    assert all(
        "reply_to" not in dict(record.headers)
        for record in plain_client.records("articles.labeled")
    )


def test_non_utf8_header_name_stops_the_service_without_a_commit(kafka, plain_client, monkeypatch):
    for module in ("producer", "message_accumulator"):  # the compiled builder writes only text
        builder = f"aiokafka.producer.{module}.DefaultRecordBatchBuilder"
        monkeypatch.setattr(builder, _DefaultRecordBatchBuilderPy)

    class NotText(str):
        def encode(self, *_):
            return b"\xff"

    with RunningServices(kafka, make_embedder_spec(FakeStage())) as services:
        plain_client.send(make_headlines(1), headers=[(NotText("x"), b"")])
        assert "header name that is not UTF-8" in str(services.future.exception(20))
    assert plain_client.count_uncommitted("embedder") == 1


def test_an_aborted_transaction_is_not_labelled_and_leaves_no_lag(kafka, plain_client):
    async def write():
        options = {"bootstrap_servers": kafka.kafka, "transactional_id": kafka.topic_prefix}
        async with AIOKafkaProducer(**options) as producer:
            for id, end_transaction in [
                (0, producer.abort_transaction),
                (1, producer.commit_transaction),
            ]:
                await producer.begin_transaction()
                value = b'{"id": %d, "title": "Dam fails"}' % id
                await producer.send_and_wait(kafka.topic_prefix + "articles.ingest", value)
                await end_transaction()

    with RunningServices(kafka, make_embedder_spec(FakeStage()), partitions=1) as services:
        asyncio.run(write())
        wait_until(
            lambda: (
                read_labeled_ids(plain_client) == ["1"] and not services.get_metric("consumer_lag")
            )
        )


def test_records_near_the_size_limit_are_not_truncated(kafka, plain_client):
    random_bytes = random.Random(0).randbytes((4 << 20) - 100)
    long_article = {
        "id": "1",
        "title": "Long",
        "body": f"<p style={'x' * 75}>word</p>" * 45_000,
        "notes": "x" * 250_000,
    }
    with RunningServices(kafka, make_embedder_spec(FakeStage())):
        plain_client.send([*make_headlines(1), random_bytes])
        plain_client.send([long_article, *make_headlines(1, 2)], codec="zstd")
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert read_labeled_ids(plain_client) == ["0", "1", "2"]
    (letter,) = plain_client.json("articles.dead")
    assert base64.b64decode(letter["value"]) == random_bytes


def test_dead_letter_is_truncated_to_the_default_topic_limit(kafka, plain_client):
    random_bytes = random.Random(0).randbytes(KAFKA_LIMIT - 100)
    plain_client.create("articles.ingest")
    plain_client.create("articles.dead")
    with RunningServices(kafka, make_embedder_spec(FakeStage())):
        plain_client.send([random_bytes, *make_headlines(1)])
        wait_until(
            lambda: read_labeled_ids(plain_client) == ["0"] and plain_client.count("articles.dead")
        )

    (letter,) = plain_client.json("articles.dead")
    assert letter["truncated"]
    assert random_bytes.startswith(kept := base64.b64decode(letter["value"]))
    assert len(kept) > 700_000


def test_an_output_too_large_for_its_topic_is_dead_lettered_with_the_remedy(kafka, plain_client):
    plain_client.create("articles.labeled", max_message_bytes=100_000)
    with RunningServices(kafka, make_embedder_spec(FakeStage())):
        plain_client.send(
            [*make_headlines(2), {"title": "Heavy", "notes": "x" * 150_000}], partition=0
        )
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert read_labeled_ids(plain_client) == ["0", "1"]
    (letter,) = plain_client.json("articles.dead")
    assert "raise that topic's max.message.bytes" in letter["reason"]


def test_invalid_bytes_on_an_internal_topic_are_dead_lettered(kafka, plain_client):
    with RunningServices(kafka, ServiceSpec("tracker", (Classified,), FakeStage)):
        plain_client.send([b"\x02newer", b"\x01\xc1", b"{}"], "articles.classified")
        wait_until(lambda: not plain_client.count_uncommitted("tracker"))

    reasons = [letter["reason"] for letter in plain_client.json("articles.dead")]
    assert ["internal format" in reason for reason in reasons] == [True, False, True]


def test_all_four_codecs_are_read_and_written(kafka, plain_client):
    for index, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        with RunningServices(kafka, make_embedder_spec(FakeStage()), compression=codec):
            plain_client.send(make_headlines(50, 50 * index), codec=codec)
            wait_until(lambda: not plain_client.count_uncommitted("embedder"))

    assert read_labeled_ids(plain_client) == [str(index) for index in range(200)]
