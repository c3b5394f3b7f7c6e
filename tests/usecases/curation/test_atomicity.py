"""A decision that is interrupted at any point changes both the model and the state, or neither."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from msgspec.structs import replace as replace_fields

from newsprism.app.wiring import Wiring
from newsprism.core.events import Translated, Translation
from newsprism.errors import NewsprismError, Unavailable
from newsprism.models import ModelRepository
from newsprism.models.prepared import PREPARED_FILE, Coordinator
from newsprism.storage.curation.history import list_decisions
from newsprism.storage.curation.transaction import DecisionTransaction
from newsprism.storage.queries.articles import get_article
from newsprism.trainer import beats
from newsprism.trainer.decisions import retire_topic, teach_examples
from newsprism.trainer.starter import get_known_topics, open_models
from newsprism.usecases.curation.beats import Beat, define_topic
from tests.clustering.synthetic import VERDICT, create_command
from tests.models.samples import create_repository, get_items, get_small_model, load_examples

COMMIT_INDEX = 4  # The version file and the prepared index take two file operations each.


class Killed(BaseException):
    pass


@pytest.fixture
def drugs(encoder):
    return get_items(load_examples(encoder, "Drugs"))[:6]


@pytest.fixture
def storage(tmp_path):
    return {"state": tmp_path / "state"}


@pytest.fixture
def wiring(settings, encoder, drugs, storage, tmp_path):
    """Return wiring with a model directory, and stored articles of a topic that is new to it."""
    models = create_repository(get_small_model(encoder), tmp_path / "model")
    with Wiring(replace(settings, **storage, model=models.path, force=True)) as wiring:
        wiring.encoder = encoder
        new = [
            Translated(item.article, item.embedding, VERDICT, Translation("off")) for item in drugs
        ]
        wiring.create_stage("tracker").process(
            wiring.create_stage("clusterer").process(new)[: len(new)]
        )
        yield wiring


def kill_at_write(patch, write_index):
    """Fail the file operation or commit at `write_index`, and every file operation after it.

    So no cleanup succeeds, as in a killed process.
    """
    write_count = 0

    def wrap(operation):
        def run(*arguments, **options):
            nonlocal write_count
            write_count += 1
            if write_count > write_index:
                raise Killed
            return operation(*arguments, **options)

        return run

    for owner, name in ((Path, "replace"), (Path, "unlink"), (DecisionTransaction, "finish")):
        patch.setattr(owner, name, wrap(getattr(owner, name)))


def list_active_ids(wiring):
    with wiring.state.database.read() as connection:
        return {decision.id for decision in list_decisions(connection, active=True)}


def list_model_ids(models):
    return {change.decision for change in models.load_current().history}


class TestOnBothDatabases:
    @pytest.fixture
    def storage(self, make_storage_options):
        return make_storage_options()

    @pytest.fixture(autouse=True)
    def skip_refitting(self, monkeypatch):
        """Keep every file operation, but not the fitting that each retry would repeat."""
        fit_beat, fitted = beats.fit_beat, []

        def fit_beat_once(*arguments):
            fitted[:] = fitted or [fit_beat(*arguments)]
            return fitted[0]

        monkeypatch.setattr(beats, "fit_beat", fit_beat_once)
        monkeypatch.setattr(
            "newsprism.trainer.learning.update_model", lambda model, *_, **__: model
        )

    def test_a_kill_at_any_write_leaves_both_changed_or_neither(self, wiring, drugs):
        apply_command, key = wiring.curator.apply_command, drugs[0].article.key
        with wiring.open_reader() as reader:
            topic = get_article(reader, key).article.topics[0].id
        running = open_models(wiring.settings, None)
        # With SQLite, a reader needs no settings but the model's.
        standalone = (
            wiring.settings
            if wiring.settings.database_url
            else replace(wiring.settings, state=None)
        )
        # Each has the first write to fail. Only the first decision tries the earlier ones.
        decisions = [
            (0, lambda: apply_command(create_command("retire", "Migration"))),
            (COMMIT_INDEX, lambda: apply_command(create_command("undo"))),
        ]
        if not wiring.settings.database_url:
            beat = Beat("Smuggling", "Seized drugs", accepted=(key,))
            decisions += [
                (
                    COMMIT_INDEX,
                    lambda: apply_command(create_command("promote", topic, name="Drugs")),
                ),
                (
                    COMMIT_INDEX,
                    lambda: apply_command(create_command("correct", "NATO", article=key)),
                ),
                (
                    COMMIT_INDEX,
                    lambda: apply_command(create_command("rename", "NATO", name="Alliance")),
                ),
                (COMMIT_INDEX, lambda: define_topic(wiring.curator, wiring.embed, beat)),
            ]
        for first_index, run_decision in decisions:
            earlier_ids = list_active_ids(wiring)
            for write_index in count(first_index):
                with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
                    kill_at_write(patch, write_index)
                    run_decision()
                ids = list_active_ids(wiring)
                assert list_model_ids(open_models(standalone, None)) == ids
                assert list_model_ids(running) == ids
                assert not (running.path / PREPARED_FILE).exists()
                if ids != earlier_ids:
                    break
            assert write_index == COMMIT_INDEX + 1
        assert len([*(running.path / "versions").iterdir()]) == 1 + len(decisions)


def test_an_undo_that_fails_in_the_database_keeps_the_decision_in_the_model(wiring, monkeypatch):
    wiring.curator.apply_command(create_command("retire", "NATO"))

    def fail(*arguments):
        raise Unavailable("the database is down")

    monkeypatch.setattr(DecisionTransaction, "finish", fail)
    with pytest.raises(Unavailable):
        wiring.curator.apply_command(create_command("undo"))
    assert "NATO" not in get_known_topics(wiring.settings)


def test_an_undo_labels_later_arrivals_with_the_restored_model(wiring, drugs, encoder):
    with wiring.open_reader() as reader:
        topic = get_article(reader, drugs[0].article.key).article.topics[0].id
    wiring.curator.apply_command(create_command("promote", topic, name="NATO"))
    repeated = replace_fields(drugs[0].article, id="later", key="later", source="Another outlet")
    batch = [
        replace_fields(drugs[0], article=repeated),
        get_items(load_examples(encoder, "NATO"))[8],
    ]
    for name in ("gate", "classifier", "tracker"):
        batch = wiring.create_stage(name).process(batch)[:2]
    assert [article.topics[0].id for article in batch] == ["NATO", "NATO"]
    wiring.curator.apply_command(create_command("undo"))
    with wiring.open_reader() as reader:
        ids = [get_article(reader, article.key).article.topics[0].id for article in batch]
    assert ids == [topic, "NATO"]


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_first_change_to_a_starter_waits_for_its_outcome(encoder, drugs, tmp_path, is_committed):
    starter, directory = (
        create_repository(get_small_model(encoder), tmp_path / "starter").path,
        tmp_path / "own",
    )
    models = ModelRepository(directory, starter)  # It cannot read the database.
    with pytest.raises(Killed), models.prepare(Coordinator("d1", "state", None)) as view:
        assert "Drugs" in teach_examples(view, drugs, "Drugs", "d1", force=True).topics
        raise Killed
    assert "Drugs" not in models.load_current().topics
    with pytest.raises(NewsprismError, match="was interrupted"):
        retire_topic(models, "NATO", "d2")
    assert models.forget([drugs[0].article.key]) == 1

    reader = ModelRepository(directory, starter, lambda coordinator: is_committed)
    assert ("Drugs" in reader.load_current().topics) == is_committed
    assert reader.path == (directory if is_committed else starter)
    assert "NATO" not in retire_topic(models, "NATO", "d2").known_topics
