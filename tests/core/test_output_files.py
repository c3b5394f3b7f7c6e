"""An output never damages a state or a model, and replaces the old file whole or not at all."""

import errno
import io
import os
import sqlite3
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from newsprism.app.printing import print_articles
from newsprism.core.output_files import open_output
from newsprism.errors import NewsprismError
from tests.samples import SAMPLE, invoke

OUTPUT_COMMANDS = [
    ("backup",),
    ("export", "--out"),
    ("search", "dam", "--out"),
    ("trends", "dam", "--out"),
    ("digest", "--out"),
]
OTHER_OUTPUT_COMMANDS = [
    ("run", SAMPLE, "--out"),
    ("embed", SAMPLE, "--out"),
    ("consume", "--out"),
    ("evaluate", SAMPLE, "--report"),
    ("audit", SAMPLE, "--report"),
    ("audit", SAMPLE, "--corrected"),
]


@pytest.fixture
def state_directory(stages, news, monkeypatch):
    stages.discover(news.create_articles(news.create_subject(), 3))
    monkeypatch.setenv("NEWSPRISM_STATE", str(stages.settings.state))
    return stages.settings.state


def write_output(path, content=b"new"):
    with open_output(path) as file:
        file.write(content)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_no_command_overwrites_the_database(stages, state_directory):
    for command in OUTPUT_COMMANDS + OTHER_OUTPUT_COMMANDS:
        result = invoke(*command, state_directory / "newsprism.sqlite", status=1)
        assert f"part of the state in {state_directory}" in result.stderr
    assert len(stages.export_articles()) == 3


def test_entries_of_any_state_or_model_are_refused_under_any_alias(tmp_path):
    for directory in ("state/index/stories", "model/versions", "old/tracker/qdrant", "disk"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "model/model.json").touch()
    with closing(sqlite3.connect(tmp_path / "disk/data")) as connection:
        connection.execute("CREATE TABLE articles (id)")
    links = {
        "state/newsprism.sqlite": "disk/data",
        "state/format-2": "disk",
        "file-link": "model/model.json",
        "dangling-link": "state/newsprism.sqlite-wal",
        "directory-link": "state/index",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(tmp_path / target)
    (tmp_path / "hard-link").hardlink_to(tmp_path / "disk/data")
    for name in [
        *("state/newsprism.sqlite", "state/newsprism.sqlite-shm", "state/in-use.lock"),
        *("state/model", "state/format-2/any", "disk/../state/index/stories/any", "old/feeds.json"),
        *("model/model.json", "model/versions/1.msgpack", "disk/data", "disk/newsprism.sqlite"),
        *("file-link", "dangling-link", "directory-link/any", "hard-link"),
    ]:
        with pytest.raises(NewsprismError, match="cannot write"):
            write_output(tmp_path / name)
    for name in ("state/backup.zip", "state/index.html", "model/report.html", "disk/index"):
        write_output(tmp_path / name)
        assert (tmp_path / name).read_bytes() == b"new"


def test_a_full_disk_keeps_the_old_file(state_directory, tmp_path, monkeypatch):
    def fail_to_sync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (output_directory := tmp_path / "output").mkdir()
    (path := output_directory / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail_to_sync)
    for command in OUTPUT_COMMANDS:
        assert "No space left" in invoke(*command, path, status=1).stderr
        assert {file: file.read_bytes() for file in output_directory.iterdir()} == {path: b"old"}


def test_replacing_a_file_keeps_its_mode_and_the_link_to_it(tmp_path):
    (target := tmp_path / ("x" * 255)).touch(0o640)
    (link := tmp_path / "link").symlink_to(target)
    write_output(link)
    assert link.is_symlink() and (target.read_bytes(), get_mode(target)) == (b"new", 0o640)


def test_a_backup_and_the_database_are_private(state_directory, tmp_path):
    (path := tmp_path / "backup.zip").touch(0o644)
    invoke("backup", path)
    files = [path, *state_directory.glob("newsprism.sqlite*")]
    assert [get_mode(file) for file in files] == [0o600] * 4


def test_a_pipe_is_written_directly(state_directory, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def read_output(*command, **options):
        write_end = pipe.open("r+b", buffering=0)  # This delays end-of-file until it is closed.
        with pipe.open("rb") as read_end, ThreadPoolExecutor() as executor, write_end:
            content = executor.submit(read_end.read)
            invoke(*command, pipe, **options)
        return io.BytesIO(content.result())

    assert len(read_output("export", "--out").readlines()) == 3
    assert zipfile.ZipFile(read_output("backup")).testzip() is None
    assert len(np.load(read_output("embed", "-", "--out", input='{"title": "Dam fails"}'))) == 1
    assert pipe.is_fifo()


def test_an_open_descriptor_is_written_directly(tmp_path):
    with (tmp_path / "redirected").open("w+b") as file:
        write_output(tmp_path / f"/dev/fd/{file.fileno()}")
        assert file.read() == b"new"


def test_a_streaming_output_is_readable_while_it_grows(stages, state_directory, tmp_path):
    path = tmp_path / "stream.jsonl"

    def generate_articles():
        for count, article in enumerate(stages.export_articles(), 1):
            yield article
            assert len(path.read_bytes().splitlines()) == count
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        print_articles(generate_articles(), None, path, streaming=True)
    assert len(path.read_bytes().splitlines()) == 3
