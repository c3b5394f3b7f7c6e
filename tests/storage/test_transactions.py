"""The faults that transactions, leases and sequence numbers rule out, on both databases."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from sqlalchemy import event, select

from newsprism.core.events import Classified, Labeled, TopicEvent
from newsprism.errors import BadRecord, LeaseLost, NewsprismError, NoState, Unavailable
from newsprism.settings import Settings
from newsprism.storage import counters, database, schema
from newsprism.storage.opening import State
from tests.clustering.synthetic import (
    FirstHeadlineNamer,
    VectorTracker,
    as_known,
    as_new,
    create_command,
    filter_by_class,
    filter_by_type,
    rebuild_from_events,
)
from tests.samples import NOW


def test_a_paused_tracker_that_resumes_cannot_overwrite_its_replacement(stages_per_database, news):
    dam = news.create_subject()
    (first,) = filter_by_class(Labeled, stages_per_database.track(news.create_articles(dam)))
    paused = stages_per_database.tracker
    stages_per_database.tracker = VectorTracker(
        stages_per_database.state, stages_per_database.index, stages_per_database.settings
    )
    stages_per_database.track(news.create_articles(dam, 20))
    before = stages_per_database.export_articles()
    for batch in (as_known(news.create_articles(dam)), []):
        with pytest.raises(LeaseLost):
            paused.process(batch)
    assert stages_per_database.export_articles() == before
    assert stages_per_database.get_story(first.story.id).size == 21


@pytest.mark.parametrize("table", ["stories", "story_members", "article_texts", "events"])
def test_a_batch_that_fails_midway_leaves_nothing_and_can_be_repeated(
    stages_per_database, news, table
):
    items = news.create_articles(news.create_subject(), 5)

    def fail(connection, cursor, statement, *arguments):
        if statement.startswith(f"INSERT INTO {table} "):
            raise OSError("no space left on device")

    event.listen(stages_per_database.state.database.engine, "before_cursor_execute", fail)
    with pytest.raises(OSError):
        stages_per_database.track(items)
    event.remove(stages_per_database.state.database.engine, "before_cursor_execute", fail)
    assert stages_per_database.export_articles() == stages_per_database.tracker.process([]) == []

    events = stages_per_database.track(items)
    (created,) = filter_by_type(events, "created")
    assert (
        stages_per_database.get_story(created.story).size == 5
        and rebuild_from_events(events) == stages_per_database.export_articles()
    )


def test_events_stored_before_a_kill_are_published_after_it(stages_per_database, news):
    unpublished = filter_by_class(
        TopicEvent, stages_per_database.clusterer.process(as_new(news.create_unrelated(3)))
    )
    stages_per_database.restart()
    assert stages_per_database.clusterer.process([]) == unpublished and len(unpublished) == 3
    stages_per_database.clusterer.acknowledge_published()
    assert stages_per_database.clusterer.process([]) == []


def test_a_decision_made_during_a_batch_is_not_overwritten_by_it(stages_per_database, news):
    subject = news.create_subject()
    stages_per_database.discover(news.create_articles(subject))
    (id,) = stages_per_database.count_topic_sizes()
    pending = [create_command("rename", id, name="Floods")]

    class InterruptingNamer(FirstHeadlineNamer):
        def generate_names(self, topics):
            if pending:
                stages_per_database.curator.apply_command(pending.pop())
            return ["automatic"] * len(topics)

    outputs = stages_per_database.create_clusterer(InterruptingNamer()).process(
        as_new(news.create_articles(subject, 5))
    )
    assert [renamed.name for renamed in filter_by_type(outputs, "renamed")] == ["Floods"]
    assert (stages_per_database.get_topic(id).name, stages_per_database.get_topic(id).size) == (
        "Floods",
        6,
    )


def test_clusterers_running_concurrently_create_each_topic_once(stages_per_database, news):
    subjects = [news.create_subject() for _ in range(4)]
    batches = [as_new([news.create_articles(item)[0] for item in subjects]) for _ in range(20)]

    def process_batches(assigned_batches):
        replica = stages_per_database.create_clusterer()
        return [
            item
            for batch in assigned_batches
            for item in filter_by_class(Classified, replica.process(batch))
        ]

    with ThreadPoolExecutor(2) as pool:
        outputs = [
            item
            for items in pool.map(process_batches, (batches[::2], batches[1::2]))
            for item in items
        ]
    stages_per_database.store(outputs)
    assert [
        stages_per_database.get_topic(id).size for id in stages_per_database.count_topic_sizes()
    ] == [20] * 4


def test_an_article_in_flight_follows_a_merge_that_it_missed(stages_per_database, news):
    first_subject, second_subject = news.create_subject(), news.create_subject()
    events = stages_per_database.discover(
        news.create_articles(first_subject, 2) + news.create_articles(second_subject, 2)
    )
    older, younger = stages_per_database.count_topic_sizes()
    in_flight = filter_by_class(
        Classified,
        stages_per_database.clusterer.process(as_new(news.create_articles(second_subject))),
    )
    stages_per_database.curator.apply_command(create_command("merge", younger, into=older))
    events += stages_per_database.store(in_flight) + stages_per_database.discover([])
    assert (
        stages_per_database.count_topic_sizes() == {older: 5}
        and rebuild_from_events(events) == stages_per_database.export_articles()
    )


def test_the_latest_edit_wins_and_a_redelivery_changes_nothing(stages_per_database, news):
    subject = news.create_subject()
    edits = [
        news.create_articles(
            subject, id="x", title=f"Finance minister Okonkwo {verb}", received_at=NOW + index
        )[0]
        for index, verb in enumerate(["resigns", "hospitalised", "resigns"])
    ]
    for edit in edits:
        stages_per_database.discover([edit])
    (stored,) = stages_per_database.export_articles()
    assert stored.title.endswith("resigns")
    for edit in edits:
        assert [article.title for article in stages_per_database.discover([edit])] == [stored.title]
    assert stages_per_database.export_articles() == [stored]


def test_order_comes_from_sequences_when_the_clock_steps_back(stages_per_database, news):
    for step in (0, -3600, 10):
        stages_per_database.track(news.create_unrelated(1, received_at=NOW + step))
    assert [article.id for article in stages_per_database.export_articles()] == ["a1", "a2", "a3"]


def test_a_mistyped_command_reloads_nothing(stages_per_database, news):
    stages_per_database.discover(news.create_unrelated(3))
    engine = stages_per_database.clusterer.engine
    with pytest.raises(BadRecord, match="no topic has the id"):
        stages_per_database.clusterer.process([create_command("mute", "typo")])
    stages_per_database.discover(news.create_unrelated(1))
    assert stages_per_database.clusterer.engine is engine


def test_a_preview_gives_the_real_labels_and_stores_nothing(stages_per_database, news):
    subject = news.create_subject()
    stages_per_database.track(news.create_articles(subject, 2))
    before, batch = (
        stages_per_database.export_articles(),
        as_known(news.create_articles(subject) + news.create_unrelated(1)),
    )
    previewer = VectorTracker(
        stages_per_database.state,
        stages_per_database.index,
        stages_per_database.settings,
        writes=False,
    )
    previewed = previewer.preview(batch)
    assert previewer.preview(batch) == previewed and stages_per_database.export_articles() == before
    assert filter_by_class(Labeled, stages_per_database.store(batch)) == previewed


def test_an_unrelated_text_with_a_used_id_keeps_its_topic_across_stages(stages_per_database, news):
    (known,) = news.create_unrelated(1, id="1", title="Council approves the harbour budget")
    (other,) = news.create_unrelated(1, id="1", title="Otters return to a northern river")
    classified = filter_by_class(Classified, stages_per_database.clusterer.process(as_new([other])))
    stages_per_database.store(as_known([known]) + classified)
    stages_per_database.curator.apply_command(
        create_command("promote", classified[0].topics[0].id, name="Wildlife")
    )
    assert stages_per_database.count_topic_sizes() == {"news": 1, "Wildlife": 1}


def test_a_redelivery_does_not_put_a_corrected_article_back_in_a_topic(stages_per_database, news):
    items = news.create_articles(news.create_subject(), 2)
    stages_per_database.discover(items)
    (id,) = stages_per_database.count_topic_sizes()
    stages_per_database.curator.apply_command(create_command("correct", "news", article="a2"))
    before = stages_per_database.export_articles()
    assert not filter_by_type(stages_per_database.discover(items), "created")
    assert (
        stages_per_database.get_topic(id).size == 1
        and stages_per_database.export_articles() == before
    )


def test_an_article_whose_topic_is_missing_is_stored_with_it(open_stages, news):
    elsewhere, stages = open_stages(), open_stages()
    (item,) = filter_by_class(
        Classified, elsewhere.clusterer.process(as_new(news.create_unrelated(1)))
    )
    stages.store([replace(item, state=None)])
    assert stages.export_articles()[0].topics == item.topics


def test_a_tracker_refuses_articles_that_were_clustered_in_another_database(open_stages, news):
    stages, other = open_stages(), open_stages()
    classified = filter_by_class(
        Classified, stages.clusterer.process(as_new(news.create_unrelated(1)))
    )
    with pytest.raises(NewsprismError, match="same --database-url"):
        other.store(classified)


def test_a_vector_of_another_encoder_is_refused(stages, news):
    (item,) = news.create_unrelated(1)
    with pytest.raises(NewsprismError, match="reindex"):
        stages.discover([replace(item, embedding=replace(item.embedding, encoder="other"))])


def test_a_suspended_reader_blocks_neither_writers_nor_searches(stages_per_database, news):
    items = news.create_unrelated(3)
    stages_per_database.track(items)
    code = """
import sys, time
from newsprism.settings import Settings
from newsprism.storage.opening import State
state = State(Settings(state=sys.argv[1], database_url=sys.argv[2] or None))
state.article_index.sync()
with state.database.read() as connection:
    print(connection.exec_driver_sql("SELECT count(*) FROM articles").scalar(), flush=True)
    time.sleep(600)
"""
    arguments = stages_per_database.settings.state, stages_per_database.settings.database_url or ""
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE
    ) as reader:
        try:
            assert reader.stdout.readline() == b"3\n"
            os.kill(reader.pid, signal.SIGSTOP)
            stages_per_database.restart()
            subject = news.create_subject()
            stages_per_database.track(news.create_articles(subject))
            assert stages_per_database.state.article_index.find_nearest(subject, 1)[0][0] == 4
        finally:
            reader.kill()


def test_postgresql_disconnects_a_writer_that_stalls_with_the_lock(postgres, monkeypatch):
    monkeypatch.setattr(database, "STALL_SECONDS", 0.1)
    with State(Settings(database_url=postgres.create_database()), create=True) as state:
        with pytest.raises(Unavailable), state.database.write() as paused:
            counters.write(paused, "value", 1)
            time.sleep(0.1)
            with state.database.write() as replacement:
                counters.write(replacement, "value", 2)
        with state.database.read() as connection:
            assert counters.read(connection, "value") == 2


def test_a_full_disk_raises_unavailable_and_loses_nothing(stages, news):
    stages.track(news.create_unrelated(2))
    engine = stages.state.database.engine

    def limit_page_count(connection, *arguments):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(engine, "checkout", limit_page_count)
    with pytest.raises(Unavailable, match="disk is full"):
        stages.track(news.create_unrelated(100))
    assert len(stages.export_articles()) == 2


@pytest.mark.parametrize(
    ("options", "error", "remedy"),
    [
        ({"qdrant_url": "http://127.0.0.1:1"}, NewsprismError, "needs --database-url"),
        ({"database_url": "mysql://a:secret@b/c"}, NewsprismError, "must look like postgresql"),
        ({"database_url": "secret"}, NewsprismError, "must look like postgresql"),
        ({"state": "absent"}, NoState, "holds no state"),
    ],
)
def test_unusable_settings_are_refused_in_one_line(options, error, remedy):
    with pytest.raises(error, match=remedy) as raised:
        State(Settings(**options))
    assert "secret" not in str(raised.value) and "\n" not in str(raised.value)


def test_a_later_format_is_refused(stages):
    with sqlite3.connect(stages.state.database.name) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(NewsprismError, match=r"format 99.*upgrade newsprism"):
        State(stages.settings)


def test_a_new_database_is_at_alembics_head(stages_per_database):
    from newsprism.storage.migrations import REVISION, get_stored_revision, run_alembic

    with stages_per_database.state.database.write() as connection:
        run_alembic(connection)
        assert get_stored_revision(connection) == REVISION
        assert connection.scalar(select(schema.counters.c.value).limit(1)) is None
