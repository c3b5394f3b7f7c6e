"""A state and a backup that commit 1bb482f wrote open completely.

The archive holds the state directory with its model, the backup (repacked without compression),
a dump of the same state on PostgreSQL, and the output of four commands.

The state has the first 48 model-written sample articles, two watches, a briefing, a feed, and a
rename, a mute, a promotion and a correction. Its model was trained with a 41st of the background
corpus, to keep the archive small.
"""

import json
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from sqlalchemy import inspect

from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.storage import migrations, old_formats
from newsprism.storage.feeds import list_feeds
from newsprism.storage.opening import State
from tests.samples import SAMPLE, invoke, parse_json_lines

POSTGRESQL_DUMP = "postgresql.sql"
ADD_EMPTY_RETIRED_TOPICS = """
    UPDATE topics SET retired = 1 WHERE id IN (SELECT topic FROM articles);
    CREATE TEMP TABLE template AS SELECT * FROM topics WHERE status = 'known' LIMIT 1;
    UPDATE template SET id = 'undone', retired = 1;
    INSERT INTO topics SELECT * FROM template;
    UPDATE template SET id = 'retired';
    INSERT INTO topics SELECT * FROM template;
    INSERT INTO decisions VALUES (9, 'd9', 'retire', 'retired', 0, '', '{}', NULL);
"""


@pytest.fixture
def archive(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-2.tar.xz")) as file:
        file.extractall(tmp_path / "archive", filter="data")
    return tmp_path / "archive"


@pytest.fixture
def old_storage(archive, make_storage_options):
    """Return the settings, as keywords, of the format 2 state on SQLite or on PostgreSQL."""
    storage = make_storage_options() | {"state": archive / "state"}
    if "database_url" in storage:
        import psycopg

        (archive / "state" / "newsprism.sqlite").unlink()
        with psycopg.connect(storage["database_url"]) as connection:
            connection.execute((archive / POSTGRESQL_DUMP).read_text())
    return storage


def format_options(storage):
    return [f"--{name.replace('_', '-')}={value}" for name, value in storage.items()]


def dump_sqlite(path):
    """Return the rows of every table, with those of the full-text index."""
    with closing(sqlite3.connect(path)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}


def describe_schema(storage):
    """Return each table's columns, constraints and indexes. The order of columns is ignored."""
    with State(Settings(**storage), create=True) as state, state.database.read() as connection:
        inspector = inspect(connection)
        index_query = (
            "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
            if state.database.is_sqlite
            else "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"
        )
        tables = {
            table: (
                {
                    column["name"]: (str(column["type"]), column["nullable"], column["default"])
                    for column in inspector.get_columns(table)
                },
                inspector.get_pk_constraint(table)["constrained_columns"],
                sorted(
                    constraint["column_names"]
                    for constraint in inspector.get_unique_constraints(table)
                ),
                inspector.get_table_options(table) if state.database.is_sqlite else None,
            )
            for table in inspector.get_table_names()
        }
        return tables, set(connection.exec_driver_sql(index_query).scalars())


def assert_complete(archive, storage):
    """Assert that the state has all that was stored. Fields added since then are ignored."""
    options = format_options(storage)
    for command, expected in json.loads((archive / "expected.json").read_text()).items():
        result = invoke(*command.split(), *options)
        records = json.loads(result.stdout) if "--json" in command else parse_json_lines(result)
        pairs = zip(records, expected, strict=True)
        assert [{name: record[name] for name in old} for record, old in pairs] == expected
    watches = invoke("watches", *options).stdout
    assert "earthquake" in watches and "Moon watch" in watches
    assert "Every day at 07:00" in invoke("briefings", *options).stdout
    assert "s01" in [
        article["id"] for article in parse_json_lines(invoke("search", "earthquake", *options))
    ]
    with State(Settings(**storage)) as state, state.database.read() as connection:
        assert [feed.title for feed in list_feeds(connection)] == ["Northgate Ledger"]


def test_an_upgraded_state_is_complete_and_its_clusters_keep_growing(archive, old_storage):
    assert_complete(archive, old_storage)
    options, model_option = format_options(old_storage), f"--model={archive / 'state' / 'model'}"
    records = "\n".join(SAMPLE.read_text().splitlines()[48:])
    invoke("run", "-", model_option, *options, input=records)
    articles = {article["id"]: article for article in parse_json_lines(invoke("export", *options))}
    assert len(articles) == 64
    for old_id, new_id in [("s04", "s52"), ("s46", "s56"), ("s32", "s59")]:
        old, new = articles[old_id], articles[new_id]
        assert new["story"]["id"] == old["story"]["id"]
        assert new["topics"][0]["id"] == old["topics"][0]["id"]
    assert articles["s56"]["topics"][0]["name"] == "Chile earthquake"
    # The parade on the next day is another event in the topic of the match.
    assert articles["s51"]["topics"][0]["id"] == articles["s21"]["topics"][0]["id"]
    assert articles["s51"]["topics"][0]["name"] == "Cup final"

    for _ in range(4):
        invoke("topics", "undo", model_option, *options)
    articles = {article["id"]: article for article in parse_json_lines(invoke("export", *options))}
    assert articles["s21"]["status"] == articles["s30"]["status"] == "new"
    assert articles["s01"]["topics"][0]["name"] != "Chile earthquake"


def test_an_upgrade_rebuilds_the_index_and_reports_reinterpreted_watches(archive, caplog):
    with closing(sqlite3.connect(archive / "state" / "newsprism.sqlite")) as connection:
        connection.executescript("""
            UPDATE article_texts SET title = 'U.S. fines Harbour+' WHERE id = 's01';
            UPDATE watches SET topic = NULL, query = 'Kia or Ford';
            UPDATE watches SET query = 'Kia NEAR Ford' WHERE id = (SELECT min(id) FROM watches);
        """)
    State(Settings(state=archive / "state")).close()
    assert "is now invalid" in caplog.text and "read differently" in caplog.text
    result = invoke("search", "US AND Harbour+", "--state", archive / "state")
    assert [article["id"] for article in parse_json_lines(result)] == ["s01"]
    watches = json.loads(invoke("watches", "list", "--json", "--state", archive / "state").stdout)
    explanations = " ".join(watch["problem"] or watch["read_as"] for watch in watches)
    assert "type NEAR/5" in explanations and "“or” is read as OR" in explanations


def test_a_backup_restores(archive, make_storage_options):
    storage = make_storage_options()
    invoke("restore", archive / "backup.zip", *format_options(storage))
    assert_complete(archive, storage)
    assert len(list((storage["state"] / "model" / "versions").iterdir())) == 3


def test_the_upgraded_schema_equals_a_new_one(old_storage, make_storage_options):
    assert describe_schema(old_storage) == describe_schema(make_storage_options())


def test_an_upgrade_keeps_the_old_state_and_forget_reports_it(archive):
    state_directory = archive / "state"
    before = dump_sqlite(state_directory / "newsprism.sqlite")
    result = invoke("forget", "--id", "s01", "--state", state_directory, status=1)
    kept = state_directory / "format-2"
    assert "Forgot 1 " in result.stderr and f"delete {kept}" in result.stderr
    assert dump_sqlite(kept / "newsprism.sqlite") == before
    assert (kept / "model" / "model.json").exists()
    assert (kept / "newsprism.sqlite").stat().st_mode & 0o777 == 0o600

    # The user goes back to format 2, and later upgrades again.
    (state_directory / "newsprism.sqlite").write_bytes((kept / "newsprism.sqlite").read_bytes())
    invoke("migrate", "--state", state_directory)
    assert old_formats.list_old_formats(state_directory) == [kept, kept.with_suffix(".2")]


@pytest.mark.parametrize(
    ("module", "function", "error"),
    [(migrations, "run_alembic", OSError), (old_formats.shutil, "copytree", NewsprismError)],
)
def test_a_failed_upgrade_changes_nothing(archive, monkeypatch, module, function, error):
    def fail(*arguments, **options):
        raise OSError("No space left on device")

    state_directory = archive / "state"
    before = dump_sqlite(state_directory / "newsprism.sqlite")
    monkeypatch.setattr(module, function, fail)
    with pytest.raises(error, match="No space left"):
        State(Settings(state=state_directory))
    assert dump_sqlite(state_directory / "newsprism.sqlite") == before
    assert not old_formats.list_old_formats(state_directory)


@pytest.mark.parametrize("source", ["state", "backup"])
def test_only_the_topics_that_an_undo_left_empty_are_deleted(archive, tmp_path, source):
    path = archive / "state" / "newsprism.sqlite"
    query = "SELECT id FROM topics WHERE status = 'known'"
    with closing(sqlite3.connect(path)) as connection:
        expected = {id for (id,) in connection.execute(query)} | {"retired"}
        connection.executescript(ADD_EMPTY_RETIRED_TOPICS)
    directory = path.parent
    if source == "backup":
        copy_tables_to_backup(path, archive / "backup.zip", tmp_path / "edited.zip")
        invoke("restore", tmp_path / "edited.zip", "--state", directory := tmp_path / "restored")
    with State(Settings(state=directory)) as state, state.database.read() as connection:
        assert set(connection.exec_driver_sql(query).scalars()) == expected


def copy_tables_to_backup(database_file, source, target):
    """Copy the backup `source` to `target`, with the topics and decisions of `database_file`."""
    with (
        closing(sqlite3.connect(database_file)) as connection,
        zipfile.ZipFile(source) as original,
        zipfile.ZipFile(target, "w") as edited,
    ):
        files = {name: original.read(name) for name in original.namelist()}
        columns = json.loads(files["manifest.json"])["columns"]
        for table in ("topics", "decisions"):
            rows = connection.execute(f"SELECT {', '.join(columns[table])} FROM {table}")
            flags = [name in ("curated", "muted", "retired") for name in columns[table]]
            files[f"tables/{table}.jsonl"] = msgspec.json.Encoder().encode_lines(
                [
                    bool(value) if is_flag else value
                    for value, is_flag in zip(row, flags, strict=True)
                ]
                for row in rows
            )
        for name, content in files.items():
            edited.writestr(name, content)
