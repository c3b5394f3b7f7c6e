"""The encoding of each topic, and the published schemas."""

import base64
import json
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from newsprism.app.cli.run import run
from newsprism.app.cli.serve import STAGES, serve
from newsprism.app.runners.kafka.channels import create_channels
from newsprism.app.runners.kafka.dead_letters import DeadLetter
from newsprism.app.runners.topology import NODES
from newsprism.core.events import Classified, Embedding, Moved, TopicCommand, TopicLabel, Verdict
from newsprism.core.failures import Failure
from newsprism.errors import BadRecord, NewsprismError
from newsprism.settings import IntakeSettings, Settings
from tests.app.runners.kafka.schemas import SCHEMAS, load_validator
from tests.samples import NOW, SAMPLE, make_article, run_subprocess

CHANNELS = create_channels("")

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def make_record(value, key=None):
    position = {"topic": "articles.ingest", "partition": 0, "offset": 0}
    return SimpleNamespace(key=key, value=value, timestamp=NOW * 1000 - 1e10, **position)


def round_trip(event):
    channel = CHANNELS[type(event)]
    return channel.decode(make_record(channel.encode(event).value), Settings())


@given(st.text(), json_values, st.datetimes(timezones=st.timezones()))
def test_article_round_trips_through_ingest_and_internal_topics(title, extra, published):
    try:
        fields = {"extra": extra, "published_at": published.isoformat()}
        sent = make_article(title, received_at=NOW - 1e7, **fields)
    except BadRecord:
        assume(False)
    embedding, topics = Embedding(b"\x00\xff", title, "e"), [TopicLabel("t", "T", 0.5)]
    classified = Classified(sent, embedding, Verdict(0.2, "v1"), "known", topics)

    assert round_trip(sent).revision == sent.revision
    assert round_trip(classified) == classified


def test_format_1_records_are_decoded():
    """Version 0.1.0 wrote these bytes."""
    encoded = json.loads(Path(__file__).with_name("format_1_records.json").read_text())
    decoded = {
        event_type.__name__: channel.decode(
            make_record(base64.b64decode(encoded[event_type.__name__])), Settings()
        )
        for event_type, channel in CHANNELS.items()
        if event_type.__name__ in encoded
    }

    assert [type(event).__name__ for event in decoded.values()] == list(decoded)
    assert decoded.keys() == encoded.keys()
    classified = decoded["Classified"]
    assert (classified.article.title, classified.article.meta) == ("Dam fails", {"desk": 4})
    assert classified.verdict == Verdict(0.9, "v1")
    assert classified.topics == [TopicLabel("t", "Dam", 0.5)]
    assert decoded["TopicCommand"] == TopicCommand(id="c", action="rename", topic="t", name="Dams")


def test_types_on_a_shared_topic_are_distinguished():
    assert round_trip(Moved("key", "revision", "topic")) == Moved("key", "revision", "topic")


@given(st.binary())
def test_random_bytes_are_rejected_on_every_topic(value):
    for channel in CHANNELS.values():
        with pytest.raises(BadRecord):
            channel.decode(make_record(b"\x01" + value[:20]), Settings())


def test_newer_schema_version_is_rejected():
    with pytest.raises(BadRecord, match="schema_version is 2"):
        round_trip(TopicCommand(schema_version=2, id="c", action="mute", topic="t"))


@given(st.integers(0, 30_000), st.integers(0, 30_000), st.text(), st.integers(10_000, 50_000))
def test_dead_letter_fits_max_bytes(key_size, value_size, reason, max_bytes):
    original = make_record(b"\xff" * value_size, b"k" * key_size)
    original.timestamp = 1
    letter = DeadLetter.from_failure(
        Failure(original, BadRecord(reason * 999 + "\ud800")), "translator", max_bytes
    )
    outgoing = CHANNELS[DeadLetter].encode(letter)

    assert outgoing.size <= max_bytes
    assert letter.truncated or (letter.key, letter.value) == (original.key, original.value)
    load_validator("articles.dead").validate(json.loads(outgoing.value))


def test_the_published_schemas_are_current(tmp_path):
    assert run_subprocess("schema", "--out", tmp_path).returncode == 0
    published, generated = (
        {path.name: path.read_text() for path in directory.iterdir()}
        for directory in (SCHEMAS, tmp_path)
    )
    assert published == generated, "run: newsprism schema --out docs/schema"


def test_every_reference_in_the_asyncapi_document_resolves():
    references = []

    def collect_reference(node):
        references.extend([node["$ref"]] if "$ref" in node else [])
        return node

    document = json.loads((SCHEMAS / "asyncapi.json").read_text(), object_hook=collect_reference)
    assert set(document["channels"]) == {
        channel.topic for channel in CHANNELS.values() if channel.is_public
    }
    for reference in references:
        target = document
        for step in reference.removeprefix("#/").split("/"):
            target = target[step]
        assert target


def test_ingest_schema_accepts_the_sample_and_requires_text():
    ingest = load_validator("articles.ingest")
    assert all(ingest.is_valid(json.loads(line)) for line in SAMPLE.read_text().splitlines())
    assert not ingest.is_valid({"id": "a1", "title": None})


def test_invalid_topic_prefix_is_rejected():
    with pytest.raises(NewsprismError, match="topic-prefix"):
        create_channels("my team/")


def test_serve_offers_every_stage():
    assert list(STAGES) == [node.name for node in NODES]


def test_serve_takes_every_setting_of_run_but_those_for_reading_files():
    settings = {field.name for field in fields(Settings)}
    settings -= {field.name for field in fields(IntakeSettings)}
    run_options, serve_options = (
        {option.name for option in command.params} for command in (run, serve)
    )
    assert run_options & settings <= serve_options
