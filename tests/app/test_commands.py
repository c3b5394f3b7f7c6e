"""The command line, from `run` to `restore`."""

import gzip
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from newsprism.encoding.cache import Build
from tests.samples import COMMAND, SAMPLE, invoke, parse_json_lines, run_subprocess


def export_articles(state, *options):
    return parse_json_lines(invoke("export", "--state", state, *options))


def list_topics(state, *options):
    return json.loads(invoke("topics", "--state", state, "--json", *options).stdout)


@pytest.fixture(scope="module")
def sample_state(tmp_path_factory):
    state = tmp_path_factory.mktemp("sample") / "state"
    result = run_subprocess("run", SAMPLE, "--state", state)
    assert result.returncode == 0 and "Labelled 64 articles" in result.stderr
    return state


@pytest.fixture
def state(sample_state, tmp_path):
    subprocess.run(["cp", "-R", sample_state, tmp_path / "state"], check=True)  # keeps files sparse
    return tmp_path / "state"


@pytest.fixture
def other_encoder(settings, tmp_path):
    """Settings for an encoder of the same shape as the tests' own, under another fingerprint."""
    (tmp_path / "encoder").mkdir()
    other = replace(settings, encoder=str(tmp_path / "encoder"), cache=tmp_path / "cache")
    build = Build.from_settings(other)
    build.directory.mkdir(parents=True)
    for file in Build.from_settings(settings).directory.iterdir():
        (build.directory / file.name).symlink_to(file)
    manifest = json.loads(build.manifest_path.read_text()) | {"fingerprint": "other"}
    build.manifest_path.unlink()
    build.manifest_path.write_text(json.dumps(manifest))
    return "--encoder", other.encoder, "--cache", other.cache


def test_every_record_is_labelled_or_rejected_with_its_line(tmp_path):
    records = [json.dumps({"title": f"Harbour notice {index}"}).encode() for index in range(96)]
    bad = [b'{"title": " "}', b'{"title": "cut', b'["a list"]', b'{"title": "\xff\xfe"}']
    (tmp_path / "in.jsonl.gz").write_bytes(
        gzip.compress(b"\n".join(records[:9] + bad + records[9:]))
    )
    result = invoke("run", tmp_path / "in.jsonl.gz", status=1)
    assert len(parse_json_lines(result)) == 96
    assert all(f"in.jsonl.gz line {index}: " in result.stderr for index in (10, 11, 12, 13))
    assert "4 rejected" in result.stderr


def test_stdin_is_labelled_before_end_of_file():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "run", "-"], **pipes) as process:
        for id in ("1", "2"):
            print(
                json.dumps({"id": id, "title": "NATO", "desk": 4}), file=process.stdin, flush=True
            )
            labelled = json.loads(process.stdout.readline())
            assert (labelled["id"], labelled["meta"]) == (id, {"desk": 4})
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "absent.jsonl"], "absent.jsonl"),
        (["run", SAMPLE, "--model", "absent"], "absent"),
        (["run", SAMPLE, "--threads", "0"], "threads must be at least 1"),
        (["export", "--state", "absent"], "holds no state"),
        (["export"], "--state"),
        (["restore", SAMPLE, "--state", "new"], "not a file of `newsprism backup`"),
    ],
)
def test_user_error_is_reported_in_one_line(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (line,) = invoke(*arguments, status=1).stderr.splitlines()
    assert cause in line


def test_help_imports_no_heavy_library():
    code = "import sys, newsprism.app.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "click" in loaded.split()
    heavy = {"numpy", "torch", "onnxruntime", "sklearn", "aiokafka", "rich", "mcp"}
    assert not heavy & {*loaded.split()}


def test_labelling_and_naming_leave_torch_unloaded():
    code = f"from newsprism.app.cli import main\ntry: main(['run', {str(SAMPLE)!r}])\n"
    code += "finally: import sys; print('keybert' in sys.modules, 'torch' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == "True False"


def test_embed_keeps_rows_aligned_with_records(tmp_path, encoder):
    records = '{"title": "Dam fails"}\n{}\n{"title": "Otters"}\n'
    invoke("embed", "-", "--out", tmp_path / "v.npy", input=records, status=1)
    vectors = np.load(tmp_path / "v.npy")
    assert np.array_equal(vectors[::2], encoder.encode(["Dam fails", "Otters"]))
    assert not vectors[1].any()


def test_export_is_in_order_of_arrival_and_can_be_filtered(state):
    articles = export_articles(state)
    assert [article["id"] for article in articles] == [f"s{index:02}" for index in range(1, 65)]
    story, noon = articles[0]["story"]["id"], "2027-01-01T12:00"
    for options, predicate in [
        (["--language", "French"], lambda article: article["language"] == "fr"),
        (
            ["--topic", "nato"],
            lambda article: "NATO" in [topic["id"] for topic in article["topics"]],
        ),
        (
            ["--story", story, "--since", noon],
            lambda article: article["story"]["id"] == story and article["published_at"] > noon,
        ),
    ]:
        assert export_articles(state, *options) == list(filter(predicate, articles)) != []


def test_stories_have_timelines_and_their_events_are_kept(state):
    story = json.loads(invoke("stories", "--state", state, "--emerging", "--json").stdout)[0]
    shown = json.loads(invoke("stories", "show", story["id"], "--state", state, "--json").stdout)
    times = [article["published_at"] for article in shown["timeline"]]
    assert len(story["sources"]) >= 3 and story["keyphrases"]
    assert times == sorted(times) and len(times) == story["articles"]
    assert story["name"] in invoke("stories", "--state", state).stdout
    events = parse_json_lines(invoke("events", "stories", "--type", "emerging", "--state", state))
    assert story["id"] in {event["story"] for event in events}


def test_a_promoted_topic_is_known_to_the_next_run(state):
    strike = next(
        topic for topic in list_topics(state, "--status", "new") if "rail" in topic["name"].lower()
    )
    invoke("topics", "rename", strike["id"], "Rail strikes", "--state", state)
    invoke("topics", "promote", "rail strikes", "--state", state)
    later = '{"title": "Train drivers in France extend their rail strike"}'
    (article,) = parse_json_lines(invoke("run", "-", "--state", state, input=later))
    assert (article["status"], article["topics"][0]["id"]) == ("known", "Rail strikes")
    assert article["model"].startswith("2-") and article["translation"] is None
    assert len(export_articles(state, "--topic", "Rail strikes")) == strike["articles"] + 1


def test_a_described_topic_applies_to_stored_and_later_articles_until_it_is_undone(state):
    before = export_articles(state)
    beat = "Quakes", "Earthquakes, aftershocks and tsunami warnings", "--must-not", "tsunami"
    suggested = json.loads(invoke("topics", "suggest", *beat, "--json", "--state", state).stdout)
    quake = before[0]["topics"][0]["id"]
    assert suggested[0]["topics"][0]["id"] == quake
    answers = ["--accept=s01", "--accept=s02", f"--reject={before[-1]['key']}"]
    assert "Defined" in invoke("topics", "define", *beat, *answers, "--state", state).stderr

    matches = export_articles(state, "--topic", "quakes")
    expected_ids = {article["id"] for article in before if article["topics"][0]["id"] == quake}
    assert len(matches) > 4 and {article["id"] for article in matches} <= expected_ids
    later = [{"title": f"Strong earthquake shakes Peru{rest}"} for rest in ("", ", tsunami feared")]
    labelled = parse_json_lines(
        invoke("run", "-", "--state", state, input="\n".join(map(json.dumps, later)))
    )
    assert [article["topics"][0]["id"] == "Quakes" for article in labelled] == [True, False]

    assert "Undid" in invoke("topics", "undo", "--state", state).stderr
    assert [article["topics"] for article in export_articles(state)[:64]] == [
        article["topics"] for article in before
    ]


def test_a_correction_and_a_known_topics_new_name_show_in_the_export_and_the_history(state):
    invoke("topics", "correct", "s01", "nato", "--state", state)
    invoke("topics", "rename", "NATO", "The Alliance", "--state", state)
    assert export_articles(state)[0]["topics"] == [
        {"id": "NATO", "name": "The Alliance", "score": 1.0}
    ]
    later = '{"title": "NATO defence ministers agree on more air defence for the alliance"}'
    (article,) = parse_json_lines(invoke("run", "-", "--state", state, input=later))
    assert article["topics"][0]["name"] == "The Alliance"
    assert "Renamed “NATO”" in invoke("topics", "history", "--state", state).stdout


def test_muted_topic_is_not_listed(state):
    largest = list_topics(state, "--status", "new")[0]
    invoke("topics", "mute", largest["id"], "--state", state)
    assert largest["id"] not in [topic["id"] for topic in list_topics(state)]
    assert "muted" in invoke("topics", "--muted", "--state", state).stdout


def test_backup_restores_completely_and_overwrites_only_with_replace(state, tmp_path):
    invoke("topics", "promote", list_topics(state, "--status", "new")[0]["id"], "--state", state)
    invoke("backup", tmp_path / "b.zip", "--state", state)
    invoke("restore", tmp_path / "b.zip", "--state", tmp_path / "copy")
    assert "--replace" in invoke("restore", tmp_path / "b.zip", "--state", state, status=1).stderr
    later = '{"title": "Aftershocks shake northern Chile", "published_at": "2027-01-02T20:00Z"}'
    for directory in (state, tmp_path / "copy"):
        invoke("run", "-", "--state", directory, input=later)
    assert export_articles(tmp_path / "copy") == export_articles(state)

    damaged = bytearray((tmp_path / "b.zip").read_bytes())
    damaged[len(damaged) // 2] ^= 0xFF
    (tmp_path / "b.zip").write_bytes(damaged)
    invoke("restore", tmp_path / "b.zip", "--state", state, "--replace", status=1)
    assert len(export_articles(state)) == 65


def test_another_encoder_is_refused_until_the_state_is_reindexed(state, other_encoder):
    before = export_articles(state)
    stderr = invoke("run", SAMPLE, "--state", state, *other_encoder, status=1).stderr
    assert "MiniLM" in stderr and "newsprism reindex" in stderr
    invoke("reindex", "--state", state, *other_encoder)
    assert export_articles(state) == before
    later = json.dumps({"title": before[0]["title"], "published_at": before[0]["published_at"]})
    (article,) = parse_json_lines(invoke("run", "-", "--state", state, *other_encoder, input=later))
    assert article["story"]["id"] == before[0]["story"]["id"]


def test_forgetting_leaves_no_trace_of_the_text(state):
    first, before = export_articles(state)[0], export_articles(state)
    invoke("forget", "--state", state, status=2)
    invoke("topics", "promote", first["topics"][0]["id"], "--name", "Quakes", "--state", state)
    invoke("forget", "--id", first["id"], "--state", state)
    files = (path for path in state.rglob("*") if path.is_file())
    assert not [path for path in files if first["title"].encode() in path.read_bytes()]
    invoke("forget", "--source", before[1]["source"], "--state", state)
    invoke("forget", "--before", "2027-01-02", "--state", state)
    kept = [
        article["id"]
        for article in before
        if article["source"] != before[1]["source"] and article["published_at"] > "2027-01-02"
    ]
    assert [article["id"] for article in export_articles(state)] == kept
    assert (
        len(parse_json_lines(invoke("run", SAMPLE, "--state", state)))
        == 64
        == len(export_articles(state))
    )
