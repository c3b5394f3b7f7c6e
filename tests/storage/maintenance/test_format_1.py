"""A state that commit a489c30 wrote opens completely.

The archive holds its directory, its backup, and the output of its `export`. The state has the
sample's articles and a long one; a rename, a merge, a mute, a promotion and a correction; two
watches; and a feed's position.
"""

import json
import tarfile
from pathlib import Path

import pytest
from qdrant_client import QdrantClient, models

from newsprism.core.arrays import unpack_vector
from newsprism.settings import Settings
from newsprism.storage import qdrant_server
from newsprism.storage.maintenance import format_1, upgrade
from newsprism.storage.opening import State
from newsprism.storage.schema import metadata
from tests.samples import invoke, parse_json_lines

NEW_FIELDS = "section", "country", "duplicate_of_key", "text_extent", "entities", "watches"


@pytest.fixture
def archive(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as file:
        file.extractall(tmp_path / "old", filter="data")
    return tmp_path / "old"


def format_options(storage):
    return [f"--{name.replace('_', '-')}={value}" for name, value in storage.items()]


def assert_complete(archive, *options):
    exported = parse_json_lines(invoke("export", *options))
    expected = [json.loads(line) for line in (archive / "export.jsonl").read_text().splitlines()]
    assert all(article["section"] for article in exported)
    assert [
        {name: value for name, value in entry.items() if name not in NEW_FIELDS}
        for entry in exported
    ] == expected

    events = json.loads((archive / "events.json").read_text())
    for channel, kind in (("topics", "TopicEvent"), ("stories", "StoryEvent")):
        assert [
            event["id"] for event in parse_json_lines(invoke("events", channel, *options))
        ] == events[kind]
    topics = {
        topic["name"]: topic
        for topic in json.loads(invoke("topics", "--muted", "--json", *options).stdout)
    }
    assert topics["Promoted topic"]["status"] == "known" and topics["Rail strike"]["muted"]
    history = json.loads(invoke("topics", "history", "--json", *options).stdout)
    assert [entry["action"] for entry in history] == ["promote", "mute", "merge", "rename"]
    watches = invoke("watches", *options).stdout
    assert "earthquake" in watches and "Renamed" in watches


def test_a_directory_is_converted_when_first_opened_even_after_a_kill(archive, monkeypatch):
    state = "--state", archive / "state"

    def kill(*arguments):
        raise KeyboardInterrupt

    for step in ("import_positions", "keep_format_1_files"):
        with monkeypatch.context() as patch:
            patch.setattr(upgrade, step, kill)
            invoke("export", *state, status=1)
        assert format_1.is_in_directory(archive / "state")
    assert_complete(archive, *state)
    assert not {"clusterer", "tracker", "feeds.json"} & {
        path.name for path in (archive / "state").iterdir()
    }
    with (
        State(Settings(state=archive / "state")) as converted,
        converted.database.read() as connection,
    ):
        (feed,) = connection.execute(metadata.tables["feeds"].select())
    assert "abc" in str(feed)
    kept = archive / "state" / "format-1"
    assert format_1.is_in_directory(kept) and (kept / "feeds.json").exists()
    assert_complete(archive, "--state", kept)


def test_restoring_over_an_unconverted_state_keeps_its_files(archive):
    invoke("restore", archive / "backup.zip", "--replace", "--state", archive / "state")
    assert format_1.is_in_directory(archive / "state" / "format-1")
    assert not format_1.is_in_directory(archive / "state")


def test_converted_topics_and_stories_keep_growing_and_a_repeat_completes_the_text(archive):
    state = "--state", archive / "state"
    first = parse_json_lines(invoke("export", *state))[0]
    later = {
        "title": "Aftershocks follow earthquake off northern Chile",
        "published_at": "2027-01-01T12:00Z",
    }
    assert not parse_json_lines(invoke("search", "Zabriskie", *state))
    records = f"{json.dumps(later)}\n{(archive / 'long.json').read_text()}\n"
    article, _ = parse_json_lines(invoke("run", "-", *state, input=records))
    assert (article["story"]["id"], article["topics"][0]["id"]) == (
        first["story"]["id"],
        first["topics"][0]["id"],
    )
    assert [entry["id"] for entry in parse_json_lines(invoke("search", "Zabriskie", *state))] == [
        "long"
    ]
    assert len(parse_json_lines(invoke("export", *state))) == 66


def test_a_backup_restores(archive, make_storage_options):
    options = format_options(make_storage_options())
    invoke("restore", archive / "backup.zip", *options)
    assert_complete(archive, *options)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_servers_collections_are_refused_until_they_are_migrated(archive, postgres, monkeypatch):
    client = QdrantClient(":memory:")
    client.close = lambda: None
    for store in format_1.STORES:
        vectors = {"text": models.VectorParams(size=384, distance=models.Distance.DOT)}
        client.create_collection(f"newsprism-{store}", vectors)
    for store, point in format_1.read_directory_points(archive / "state"):
        vector = {"text": unpack_vector(point.vector).tolist()} if point.vector else {}
        payload = {**point.tags, "data": point.data}
        client.upsert(
            f"newsprism-{store}", [models.PointStruct(id=point.id, vector=vector, payload=payload)]
        )
    monkeypatch.setattr(qdrant_server, "create_client", lambda url, key: client)
    options = format_options(
        {"database_url": postgres.create_database(), "qdrant_url": "http://127.0.0.1:1"}
    )

    assert "newsprism migrate" in invoke("run", "-", *options, input="", status=1).stderr
    assert "65 articles" in invoke("migrate", *options).stderr
    assert_complete(archive, *options)
    assert "--replace" in invoke("migrate", *options, status=1).stderr
