"""An unexpected error in decoding follows the same failure policy as one in a stage."""

import json
from collections import defaultdict

import pytest
from aiokafka import ConsumerRecord

from newsprism.app.runners.kafka import channels
from newsprism.app.runners.kafka.channels import create_channels
from newsprism.app.runners.kafka.connection import Connection
from newsprism.app.runners.kafka.processing import Processor
from newsprism.core.failures import SystemFault
from newsprism.settings import Settings
from tests.app.runners.kafka.fakes import FakeStage


@pytest.fixture
def process_titles(monkeypatch):
    """Return a function that processes a batch while titles with `failing_text` fail to decode."""
    processor = Processor("embedder", create_channels(""), Settings())
    connection = Connection(None, {}, defaultdict(lambda: 1 << 20))
    decode_article = channels.decode_article

    def process_titles(titles, failing_text):
        def decode_or_fail(value, *arguments):
            if failing_text.encode() in value:
                raise RuntimeError("decoder defect")
            return decode_article(value, *arguments)

        monkeypatch.setattr(channels, "decode_article", decode_or_fail)
        values = [json.dumps({"title": title}).encode() for title in titles]
        records = [
            ConsumerRecord("articles.ingest", 0, offset, 1, 0, None, value, None, 0, 0, ())
            for offset, value in enumerate(values)
        ]
        return processor.process(records, FakeStage(), connection)

    return process_titles


def test_record_is_rejected_only_if_a_control_record_decodes(process_titles):
    processed = process_titles(["Dam fails", "Poison", "Zoo opens"], "Poison")
    assert [article.title for article in processed.outputs] == ["Dam fails", "Zoo opens"]
    assert [failure.record.offset for failure in processed.failures] == [1]
    with pytest.raises(SystemFault, match="decoder fails on any input"):
        process_titles(["Tram line opens"], "title")


def test_only_unexpected_errors_are_rate_limited(process_titles):
    assert len(process_titles(["Dam fails", *[" "] * 50], "Poison").failures) == 50
    with pytest.raises(SystemFault, match="decoder has failed on 21 of"):
        process_titles(["Poison"] * 21, "Poison")
