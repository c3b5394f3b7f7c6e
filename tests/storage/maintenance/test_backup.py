"""`backup`, `restore` and `reindex` are atomic."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import event, select

from newsprism.app.opening import open_state
from newsprism.core.arrays import normalize_vectors
from newsprism.errors import LeaseLost, NewsprismError
from newsprism.intake.subscriptions import Subscription
from newsprism.storage.alerts.watches import ALL_EMERGING, insert_watch
from newsprism.storage.feeds import add_feeds
from newsprism.storage.maintenance import replacement
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.schema import metadata
from newsprism.usecases.maintenance import create_backup, reindex_articles, restore_backup
from tests.clustering.synthetic import PROFILE, create_command
from tests.samples import invoke


class Killed(BaseException):
    pass


def kill(*arguments):
    raise Killed


def dump_tables(stages):
    with stages.state.database.read() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(select(table))), key=repr)
            for table in metadata.sorted_tables
            if table.name != "properties"
        }


@pytest.fixture
def populated(stages_per_database, news):
    stages_per_database.subject = news.create_subject()
    stages_per_database.discover(
        news.create_articles(stages_per_database.subject, 6, body="The otters are back.")
        + news.create_unrelated(4)
    )
    stages_per_database.curator.apply_command(
        create_command("rename", next(iter(stages_per_database.count_topic_sizes())), name="Otters")
    )
    (stages_per_database.settings.state / "model").mkdir(parents=True)
    (stages_per_database.settings.state / "model" / "model.json").write_text("backed up")
    return stages_per_database


def test_a_backup_from_either_database_restores_everything(populated, open_stages, news, tmp_path):
    assert create_backup(populated.state, tmp_path / "b.zip") == 10
    copy = open_stages()
    restore_backup(copy.state, tmp_path / "b.zip", False, None)
    assert dump_tables(copy) == dump_tables(populated)
    assert (copy.settings.state / "model" / "model.json").read_text() == "backed up"
    with open_reader(copy.state) as reader:
        assert count_articles(reader, Filter(queries=("otters",))) == 6
    copy.restart()
    later = news.create_articles(populated.subject)
    assert copy.discover(later) == populated.discover(later)


def test_a_backup_is_one_snapshot_while_articles_flow(populated, news, tmp_path):
    before, pending = dump_tables(populated), [news.create_articles(populated.subject, 3)]

    def interleave(connection, cursor, statement, *arguments):
        if "FROM events" in statement and pending:
            populated.discover(pending.pop())

    event.listen(populated.state.database.engine, "before_cursor_execute", interleave)
    create_backup(populated.state, tmp_path / "b.zip")
    assert len(populated.export_articles()) == 13
    with pytest.raises(NewsprismError, match="--replace"):
        restore_backup(populated.state, tmp_path / "b.zip", False, None)
    restore_backup(populated.state, tmp_path / "b.zip", True, None)
    assert dump_tables(populated) == before
    with pytest.raises(LeaseLost):
        populated.track(news.create_unrelated(1))


def test_an_interrupted_restore_is_rolled_back_or_completed(populated, news, tmp_path, monkeypatch):
    create_backup(populated.state, tmp_path / "b.zip")
    populated.discover(news.create_unrelated(5))
    model = populated.settings.state / "model" / "model.json"
    model.write_text("later")
    before = dump_tables(populated)

    with (
        zipfile.ZipFile(tmp_path / "b.zip") as complete,
        zipfile.ZipFile(tmp_path / "truncated.zip", "w") as truncated,
    ):
        for name in complete.namelist()[:-1]:
            truncated.writestr(name, complete.read(name))
    with pytest.raises(NewsprismError, match="damaged"):
        restore_backup(populated.state, tmp_path / "truncated.zip", True, None)
    for step, articles, text in [
        ("write_header", 15, "later"),
        ("finish_replacement", 10, "backed up"),
    ]:
        assert dump_tables(populated) == before
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(replacement, step, kill)
            restore_backup(populated.state, tmp_path / "b.zip", True, None)
        open_state(populated.settings, create=False, upgrade=True).close()
        assert (len(populated.export_articles()), model.read_text()) == (articles, text)


def test_restore_refuses_a_state_with_any_user_data(populated, open_stages, tmp_path):
    create_backup(populated.state, backup_file := tmp_path / "b.zip")
    feeds, watches, model, unused = (open_stages() for _ in range(4))
    with feeds.state.database.write() as connection:
        add_feeds(connection, [Subscription("https://news.example/feed")])
    invoke("watches", "add", "otters", "--state", watches.settings.state)
    (model.settings.state / "model").mkdir()
    (model.settings.state / "model" / "model.json").write_text("taught")
    for stages, expected in ((feeds, "feeds"), (watches, "watches"), (model, "a model")):
        before = dump_tables(stages)
        with pytest.raises(NewsprismError, match=f"{expected}.*--replace"):
            restore_backup(stages.state, backup_file, False, None)
        assert dump_tables(stages) == before
    assert (model.settings.state / "model" / "model.json").read_text() == "taught"

    with unused.state.database.write() as connection:
        insert_watch(connection, ALL_EMERGING, 0)  # A notifier does this when it starts.
    assert restore_backup(unused.state, backup_file, False, None) == 10


def test_a_model_taught_after_the_backup_is_archived(stages, news, tmp_path):
    stages.track(news.create_unrelated(1))
    create_backup(stages.state, tmp_path / "b.zip")
    (stages.settings.state / "model").mkdir()
    restore_backup(stages.state, tmp_path / "b.zip", True, None)
    assert [path.name[:7] for path in stages.settings.state.glob("*model*")] == ["model-2"]


class OtherEncoder:
    """Embeds every text as the same vector."""

    profile = replace(PROFILE, name="other", fingerprint="other", centre=np.zeros(32, np.float32))
    vector = normalize_vectors(np.arange(32.0))

    def encode(self, texts):
        return np.tile(self.vector, (len(texts), 1))


def test_a_reindex_is_atomic_and_keeps_ids_and_names(populated, monkeypatch):
    before, exported, encoder = dump_tables(populated), populated.export_articles(), OtherEncoder()
    populated.state.article_index.sync()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(replacement, "write_header", kill)
        reindex_articles(populated.state, encoder)
    assert dump_tables(populated) == before and populated.state.read_header().encoder == "synthetic"
    assert (populated.settings.state / "model").exists()

    article_count, archived = reindex_articles(populated.state, encoder)
    assert (article_count, reindex_articles(populated.state, encoder)) == (10, (10, None))
    assert (
        populated.export_articles() == exported and populated.state.read_header().encoder == "other"
    )
    assert populated.state.article_index.find_nearest(encoder.vector, 1)[0][1] > 0.999
    assert list(populated.settings.state.glob("*model*")) == [archived]
    assert archived.name != "model" and (archived / "model.json").exists()
