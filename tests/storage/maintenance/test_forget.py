"""`forget` leaves no trace, and under retention the disk use is bounded."""

import re
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import event, func, select

from newsprism.core.events import Labeled
from newsprism.errors import NotFound
from newsprism.storage.maintenance.housekeeping import expire_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.schema import metadata
from newsprism.usecases.maintenance import create_backup, forget_articles
from tests.clustering.synthetic import as_new, create_command, filter_by_class, filter_by_type
from tests.samples import NOW, invoke


def read_stored_bytes(stages):
    """Return the database's files, including free space and excluding PostgreSQL's log."""
    database = stages.state.database
    if database.is_sqlite:
        files = stages.settings.state.rglob("*")
    else:
        with database.autocommit() as connection:
            connection.exec_driver_sql("CHECKPOINT")
            directory = connection.exec_driver_sql(
                "SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database"
                " WHERE datname = current_database()"
            ).scalar()
        files = Path(directory).iterdir()
    return b"".join(path.read_bytes() for path in files if path.is_file())


def test_forgetting_leaves_no_headline_or_address_anywhere(stages_per_database, news, tmp_path):
    dam, otter = news.create_subject(), news.create_subject()
    secret = {"source": "Post", "url": "https://post.example/zyzzyva"}
    first = news.create_articles(
        dam, id="s1", title="zyzzyva dam fails", received_at=NOW - 9, **secret
    )
    edit = news.create_articles(dam, id="s1", title="zyzzyva dam fails, two hurt", **secret)
    others = [news.create_articles(dam, source=f"Paper {n}")[0] for n in range(4)]
    singleton = news.create_articles(
        otter, id="s2", title="zyzzyva otter found", body="quokka " * 40, source="Post"
    )
    events = stages_per_database.discover(
        first + others[:2] + edit + others[2:] + singleton + news.create_unrelated(60)
    )
    assert "zyzzyva" in filter_by_type(events, "emerging")[0].evidence.first_report.url
    stages_per_database.curator.apply_command(create_command("mute", "zyzzyva otter found"))
    assert b"zyzzyva" in read_stored_bytes(stages_per_database)

    assert forget_articles(stages_per_database.state, filter=Filter.parse(source="post")) == 2
    create_backup(stages_per_database.state, tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as backup:
        everything = read_stored_bytes(stages_per_database) + b"".join(
            map(backup.read, backup.namelist())
        )
    assert b"zyzzyva" not in everything and b"quokka" not in everything

    (later,) = filter_by_class(
        Labeled, stages_per_database.discover(news.create_articles(dam, source="Paper 9"))
    )
    story = stages_per_database.get_story(later.story.id)
    assert (story.size, later.story.sources, len(stages_per_database.export_articles())) == (
        5,
        5,
        65,
    )
    assert stages_per_database.get_topic(later.topics[0].id).size == 5


def test_the_earliest_copy_of_a_forgotten_original_becomes_the_original(stages_per_database, news):
    dam = news.create_subject()
    for n in range(3):
        fields = {"title": "Dam fails at dawn", "published_at": f"2027-01-02T0{n}:00Z"}
        stages_per_database.track(news.create_articles(dam, source=f"Paper {n}", **fields))
    assert [article.duplicate_of for article in stages_per_database.export_articles()] == [
        None,
        "a1",
        "a1",
    ]
    forget_articles(stages_per_database.state, ids=["a1"])
    assert [
        (article.duplicate_of, article.story.sources)
        for article in stages_per_database.export_articles()
    ] == [
        (None, 1),
        ("a2", 1),
    ]
    assert (
        stages_per_database.track(news.create_articles(dam, source="Paper 9", **fields))[
            0
        ].duplicate_of
        == "a2"
    )


def test_a_topic_that_an_article_has_left_no_longer_quotes_it(stages_per_database, news):
    subject = news.create_subject()
    items = news.create_articles(subject) + news.create_articles(
        subject, title="zyzzyva found", id="b"
    )
    (id,) = {
        article.topics[0].id
        for article in filter_by_class(Labeled, stages_per_database.discover(items))
    }
    stages_per_database.curator.apply_command(create_command("rename", id, name="zyzzyva found"))
    stages_per_database.curator.apply_command(create_command("correct", "news", article="b"))
    forget_articles(stages_per_database.state, ids=["b"])
    assert stages_per_database.get_topic(id).name == items[0].article.title
    assert b"zyzzyva" not in read_stored_bytes(stages_per_database)


def test_an_earlier_headline_and_an_article_that_was_never_tracked_are_forgotten(
    stages_per_database, news
):
    subject = news.create_subject()
    stages_per_database.discover(
        news.create_articles(subject, id="b", title="Mayor zyzzyva quits city council")
    )
    stages_per_database.curator.apply_command(
        create_command("mute", *stages_per_database.count_topic_sizes())
    )
    stages_per_database.discover(
        news.create_articles(subject, id="b", title="Mayor quits city council", received_at=NOW + 1)
    )
    stages_per_database.clusterer.process(
        as_new(news.create_unrelated(1, id="c", title="quokka escapes"))
    )
    assert forget_articles(stages_per_database.state, ids=["b", "c"]) == 2
    assert not re.search(b"zyzzyva|quokka", read_stored_bytes(stages_per_database))


@pytest.mark.parametrize(
    "statement_prefix",
    ["SELECT events.subject", "SELECT article_texts.number, article_texts.first_labels", "VACUUM"],
)
def test_an_interrupted_forget_resumes_scrubbing(stages_per_database, news, statement_prefix):
    def interrupt(connection, cursor, statement, *arguments):
        if statement.startswith(statement_prefix):
            raise InterruptedError

    subject = news.create_subject()
    items = news.create_articles(subject) + news.create_articles(
        subject, title="zyzzyva found", id="b"
    )
    (topic_id,) = {
        article.topics[0].id
        for article in filter_by_class(Labeled, stages_per_database.discover(items))
    }
    stages_per_database.curator.apply_command(
        create_command("rename", topic_id, name="zyzzyva found")
    )
    stages_per_database.curator.apply_command(create_command("correct", "news", article="b"))
    engine = stages_per_database.state.database.engine
    with engine.connect(), engine.connect():
        pass  # A second pooled connection keeps SQLite's write-ahead log, as a kill would.
    event.listen(engine, "before_cursor_execute", interrupt)
    with pytest.raises(InterruptedError):
        forget_articles(stages_per_database.state, ids=["b"])
    event.remove(engine, "before_cursor_execute", interrupt)
    assert len(stages_per_database.export_articles()) == 1 and b"zyzzyva" in read_stored_bytes(
        stages_per_database
    )

    with pytest.raises(NotFound):  # The filter may name a story that the first run deleted.
        forget_articles(stages_per_database.state, filter=Filter.parse(story="deleted"))
    assert stages_per_database.get_topic(topic_id).name == items[0].article.title
    assert b"zyzzyva" not in read_stored_bytes(stages_per_database)
    assert forget_articles(stages_per_database.state, ids=["b"]) == 0


def test_the_command_deletes_only_unambiguously_selected_articles(stages, news):
    def run_forget(*options, status=0):
        return invoke("forget", *options, "--state", stages.settings.state, status=status)

    for source in ("Reuters", "Post", "Herald", "Times"):
        stages.discover(
            news.create_unrelated(1, id="7", source=source, title=f"Headline of {source}")
        )
    keys = {article.source: article.key for article in stages.export_articles()}

    error = run_forget("--id", "7", status=1).stderr
    assert all(
        f"--key {key} (id 7, source {source}): Headline of {source}" in error
        for source, key in keys.items()
    )
    listing = run_forget("--source", "reuters", "--dry-run").stdout
    assert [source for source, key in keys.items() if key in listing] == ["Reuters"]
    run_forget("--no-copies", status=2)
    run_forget("--source", " ", "--before", "2028-01-01", status=2)
    assert len(stages.export_articles()) == 4

    for options in [
        ("--id", "7", "--source", "reuters"),
        ("--key", keys["Post"]),
        ("--query", "Herald", "--until", "2028-01-01"),
    ]:
        assert "Forgot 1 " in run_forget(*options).stderr
    assert [article.source for article in stages.export_articles()] == ["Times"]


def test_a_correction_can_be_undone_after_its_old_topic_was_deleted(stages_per_database, news):
    stages_per_database.discover(news.create_articles(news.create_subject(), 2))
    before = stages_per_database.count_topic_sizes()
    stages_per_database.curator.apply_command(create_command("correct", "news", article="a2"))
    forget_articles(stages_per_database.state, ids=["a1"])
    stages_per_database.curator.apply_command(create_command("undo"))
    assert stages_per_database.count_topic_sizes() == dict.fromkeys(before, 1)


def test_under_retention_row_count_and_disk_use_are_bounded(stages_per_database, news):
    subject, rows, sizes = news.create_subject(), [], []
    for day in range(8):
        time = NOW + day * 86_400
        time_fields = {
            "received_at": time,
            "published_at": datetime.fromtimestamp(time - 1, UTC).isoformat(),
        }
        stages_per_database.discover(
            news.create_articles(subject, 10, **time_fields)
            + news.create_unrelated(60, **time_fields)
        )
        expire_articles(stages_per_database.state, time - 1.5 * 86_400)
        with stages_per_database.state.database.read() as connection:
            counts = [
                connection.scalar(select(func.count()).select_from(table))
                for table in metadata.sorted_tables
            ]
            rows.append(sum(counts))
            if stages_per_database.state.database.is_sqlite:
                sizes.append(connection.exec_driver_sql("PRAGMA page_count").scalar())
    assert (
        len(stages_per_database.export_articles()) == 140
        and max(stages_per_database.count_topic_sizes().values()) == 20
    )
    assert max(rows[4:]) <= 1.05 * max(rows[1:4])
    assert not sizes or max(sizes[4:]) <= 1.15 * max(sizes[1:4])


def test_deleting_everything_releases_the_disk_space(stages, news):
    stages.discover(news.create_unrelated(1))
    forget_articles(stages.state, filter=Filter.parse(until="2028-01-01"))
    empty_size = len(read_stored_bytes(stages))  # at least a page for each table and index
    stages.discover(news.create_unrelated(600))
    full_size = len(read_stored_bytes(stages))
    assert forget_articles(stages.state, filter=Filter.parse(until="2028-01-01")) == 600
    assert len(read_stored_bytes(stages)) - empty_size < (full_size - empty_size) / 4
