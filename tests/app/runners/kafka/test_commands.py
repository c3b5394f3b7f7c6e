"""`produce`, `consume` and `dead-letters`, with a fake stage."""

import functools
import json
import signal
import subprocess
import threading
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import islice

from newsprism.app.runners.kafka.channels import create_channels
from newsprism.app.runners.kafka.client import open_client
from newsprism.core.events import Article
from newsprism.intake import read_articles
from tests.app.runners.kafka.fakes import (
    FakeStage,
    RunningServices,
    make_embedder_spec,
    make_headlines,
    read_labeled_ids,
)
from tests.harness.fleet import NEWSPRISM, build_environment, run_command
from tests.harness.plain_client import wait_until
from tests.samples import SAMPLE, invoke, parse_json_lines

FEED = """<rss version="2.0"><channel><title>Daily</title>
<item><guid>7</guid><title>Dam fails</title></item></channel></rss>"""


def start_command(settings, *arguments, **options):
    command_line = [*NEWSPRISM, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        command_line, env=build_environment(settings), text=True, **pipes, **options
    )


def test_produced_articles_keep_their_file_identity(kafka, tmp_path):
    edge_cases = tmp_path / "odd.jsonl"
    edge_cases.write_text(
        '{"headline": "Use &amp;lt;b&amp;gt; with care", "desk": 4}\n{"title": ""}\n'
    )
    with RunningServices(kafka, make_embedder_spec(stage := FakeStage())):
        produced = run_command(kafka, "produce", SAMPLE, edge_cases)
        *articles, _ = read_articles([str(SAMPLE), str(edge_cases)])
        wait_until(lambda: len(stage.processed) == len(articles))
    consumed = run_command(kafka, "consume", "--from-beginning", "--idle", 1)

    assert produced.returncode == 1
    assert "odd.jsonl line 2: the record has no title and no body" in produced.stderr
    assert f"Sent {len(articles)} articles" in produced.stderr
    revisions = [json.loads(line)["revision"] for line in consumed.stdout.splitlines()]
    assert sorted(revisions) == sorted(article.revision for article in articles)


def test_streamed_stdin_reaches_a_waiting_consumer(kafka, plain_client):
    with RunningServices(kafka, make_embedder_spec(FakeStage())):
        plain_client.send(make_headlines(1))
        wait_until(lambda: read_labeled_ids(plain_client))
        with (
            start_command(kafka, "consume", "--limit", 1, "--format", "csv") as consumer,
            start_command(kafka, "produce", "-", stdin=subprocess.PIPE) as producer,
        ):
            assert "reading" in consumer.stderr.readline()
            print('{"id": "late", "title": "Dam fails"}', file=producer.stdin, flush=True)
            _, row = consumer.communicate(timeout=60)[0].splitlines()
            producer.communicate(timeout=60)

    assert row.startswith('"late"')
    assert (consumer.returncode, producer.returncode) == (0, 0)


def test_new_consumer_skips_existing_records(kafka, plain_client):
    channel = create_channels(kafka.topic_prefix)[Article]
    with open_client(kafka, [channel]) as client:
        plain_client.send(make_headlines(12))
        for _ in range(10):
            assert not list(client.follow(channel, from_beginning=False, idle_seconds=0.15))
        assert len(list(islice(client.follow(channel, from_beginning=True), 12))) == 12


def test_consume_events_skips_undecodable_records(kafka, plain_client):
    event = {"id": "e", "type": "created", "topic": "t", "name": "Dam", "size": 1}
    plain_client.create("topics.events")
    plain_client.send([b"?", event | {"time": "2027-01-02T09:00:00Z"}], "topics.events")
    result = run_command(kafka, "consume", "--events", "topics", "--from-beginning", "--limit", 1)
    assert event.items() <= json.loads(result.stdout).items()
    assert "skipped a record" in result.stderr


def test_produce_follows_a_feed_until_sigterm_and_saves_its_position(kafka, plain_client, tmp_path):
    (tmp_path / "feed.xml").write_text(FEED)
    memory = tmp_path / "memory.json"
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/feed.xml"
        with start_command(kafka, "produce", url, "--follow", "--memory", memory) as producer:
            wait_until(lambda: memory.exists() or producer.poll() is not None)
            producer.send_signal(signal.SIGTERM)
            stderr = producer.communicate(timeout=60)[1]
        server.shutdown()

    assert producer.returncode == 0, stderr
    assert [record["title"] for record in plain_client.json("articles.ingest")] == ["Dam fails"]


def test_dead_letters_are_listed_and_replayed_intact_once(kafka, plain_client):
    def fail(articles):
        if any(article.id != "2" for article in articles):
            raise ValueError("a defect")

    def list_letters(*options):
        return run_command(kafka, "dead-letters", "list", *options).stdout.splitlines()

    plain_client.create("articles.dead", max_message_bytes=50_000)
    sent_at = int(time.time()) - 3600  # The broker deletes records older than its retention.
    oversized = {"id": "1", "title": "Its letter is cut", "notes": "x" * 100_000}
    with RunningServices(kafka, make_embedder_spec(stage := FakeStage(fail))):
        plain_client.send(
            [*make_headlines(3)[::2], oversized], partition=1, timestamp_ms=1000 * sent_at
        )
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))
        assert [json.loads(line)["truncated"] for line in list_letters()] == [False, True]

        stage.hook = lambda articles: None
        assert "Replayed 2 of 2" in run_command(kafka, "dead-letters", "replay").stderr
        wait_until(lambda: read_labeled_ids(plain_client) == ["0", "1", "2"])

    assert {round(article.received_at) for article in stage.processed} == {sent_at}
    assert {"notes": oversized["notes"]} in [article.meta for article in stage.processed]
    assert (len(list_letters()), len(list_letters("--all"))) == (0, 2)


def test_unreplayable_letter_is_reported_and_stays_pending(kafka, plain_client):
    letter = {"stage": "gate", "reason": "?", "time": "2027-01-02T09:00:00Z", "key": None}
    letter |= {"value": "e30=", "partition": 0, "offset": 5, "timestamp": 1}
    expired = letter | {"topic": kafka.topic_prefix + "articles.ingest", "truncated": True}
    plain_client.create("articles.dead")
    valid = expired | {"truncated": False}
    plain_client.send([letter | {"topic": "payments"}, valid, expired, valid], "articles.dead")

    result = run_command(kafka, "dead-letters", "replay")

    assert result.returncode == 1
    assert "not a newsprism topic" in result.stderr and "has expired" in result.stderr
    assert plain_client.count("articles.ingest") == 2
    broker_options = ["--kafka", kafka.kafka, "--topic-prefix", kafka.topic_prefix]
    pending = parse_json_lines(invoke("dead-letters", "list", *broker_options))
    assert [letter["topic"] for letter in pending] == ["payments", expired["topic"]]
    plain_client.send([valid], "articles.dead")
    assert "Replayed 1 of 3" in invoke("dead-letters", "replay", *broker_options, status=1).stderr
    assert plain_client.count("articles.ingest") == 3
