import numpy as np
import pytest
from msgspec import structs

from newsprism.core.events import TopicLabel
from newsprism.errors import BadRecord, NewsprismError
from newsprism.models import ModelRepository
from newsprism.models.repository import MAX_VERSIONS
from newsprism.trainer.decisions import rename_topic, retire_topic, teach_examples, undo_decision
from newsprism.trainer.learning import learn_examples
from newsprism.trainer.model_updater import RepositoryModelUpdater
from tests.models.samples import (
    TOPICS,
    embed_titles,
    get_items,
    load_examples,
    predict_topics,
)


@pytest.fixture
def drugs(encoder):
    return get_items(load_examples(encoder, "Drugs"))


def test_undoing_the_only_decision_restores_the_model_exactly(models, drugs):
    before = models.load_current().compute_novelty(drugs)
    first = teach_examples(models, drugs[:20], "Drugs", "d1")
    assert teach_examples(models, drugs[:20], "Drugs", "d1") == first
    assert tuple(undo_decision(models, "d1").known_topics) == TOPICS
    assert np.array_equal(models.load_current().compute_novelty(drugs), before)
    assert (
        undo_decision(models, "d1")
        == undo_decision(models, "unknown")
        == models.list_versions()[-1]
    )


def test_undoing_an_early_decision_keeps_later_decisions(models, drugs, encoder):
    nato = get_items(load_examples(encoder, "NATO"))[8:9]
    teach_examples(models, drugs[:20], "Drugs", "promotion")
    teach_examples(models, nato, None, "none of these")
    rename_topic(models, "migration", "Asylum", "rename")
    learn_examples(models, load_examples(encoder, "ForgeryMoney"))
    known = undo_decision(models, "promotion").known_topics
    assert "Drugs" not in known and "ForgeryMoney" in known and known["Migration"] == "Asylum"
    assert predict_topics(models, nato + drugs[4:5]) == ["new", "new"]


def test_corrections_override_each_other_and_undo_in_reverse_order(models, encoder):
    article = get_items(load_examples(encoder, "NATO"))[8:9]
    teach_examples(models, article, "migration", "first")
    teach_examples(models, article, None, "second")
    for decision, expected in [("unknown", "new"), ("second", "Migration"), ("first", "NATO")]:
        undo_decision(models, decision)
        assert predict_topics(models, article) == [expected]


def test_renamed_topic_keeps_its_id_and_resolves_by_name(models, encoder):
    batch = embed_titles(encoder, "NATO allies agree to raise defence spending")
    rename_topic(models, "NATO", " The  alliance", "d1")
    assert models.load_current().predict_labels(batch)[0][0].name == "The alliance"
    assert teach_examples(models, batch, "the alliance", "d2").topics.keys() == {*TOPICS}
    with pytest.raises(NewsprismError, match="another known topic is named"):
        rename_topic(models, "Migration", "The alliance", "d3")
    with pytest.raises(NewsprismError, match="no topic named Sport"):
        rename_topic(models, "Sport", "Games", "d4")
    assert undo_decision(models, "d1").known_topics["NATO"] == "NATO"


def test_retired_topic_routes_as_new_until_undone(models, encoder):
    nato = get_items(load_examples(encoder, "NATO"))
    before = predict_topics(models, nato)
    assert "NATO" not in retire_topic(models, "nato", "d1").known_topics
    assert set(predict_topics(models, nato)) == {"new"}
    with pytest.raises(NewsprismError, match="is retired"):
        teach_examples(models, nato[:1], "NATO", "d2")
    retire_topic(models, "Migration", "d3")
    with pytest.raises(NewsprismError, match="last topic"):
        retire_topic(models, "CoronavirusInfection", "d4")
    undo_decision(models, "d1")
    assert predict_topics(models, nato).count("NATO") == before.count("NATO")


def test_old_decision_can_be_undone_after_its_version_is_pruned(models, drugs):
    taught = teach_examples(models, drugs[:20], "Drugs", "promotion")
    for number in range(MAX_VERSIONS + 2):
        latest = rename_topic(models, "NATO", f"Name {number}", f"rename {number}")
    assert latest.version.startswith(f"{MAX_VERSIONS + 4}-")
    assert len([*(models.path / "versions").iterdir()]) == MAX_VERSIONS + 1
    assert models.recognizes_version(taught.version) and not models.recognizes_version("2-00000000")
    with pytest.raises(NewsprismError, match="only the latest"):
        models.rollback(taught.version)
    assert "Drugs" not in undo_decision(models, "promotion").topics


def test_forgotten_article_is_in_no_file_and_is_not_restored(models, drugs, encoder):
    [secret] = embed_titles(
        encoder, "Jane Quillfeather held over cocaine", url="https://a.example/jq"
    )
    teach_examples(models, [secret, *drugs[:9]], "Drugs", "d1")
    teach_examples(models, drugs[9:11], "Drugs", "d2")
    running = ModelRepository(models.path)
    running.load_current()
    (models.path / "versions" / ".4-killed.msgpack.tmp").write_bytes(b"Quillfeather")
    assert models.forget([secret.article.key]) == 2
    rename_topic(running, "Drugs", "Narcotics", "d3")
    assert undo_decision(running, "d2").topics["Drugs"] == 9
    stored = b"".join(file.read_bytes() for file in models.path.rglob("*") if file.is_file())
    assert b"Quillfeather" not in stored and b"a.example" not in stored
    assert ModelRepository(models.path / "absent").forget([secret.article.key]) == 0


def test_updater_normalizes_labels_and_raises_bad_record(models, drugs, encoder, settings):
    updater = RepositoryModelUpdater(lambda: models, lambda: encoder, settings)
    version = models.get_index().current
    assert updater.teach(drugs[:1], "nato.", "d1", version) == TopicLabel("NATO", "NATO", 1.0)
    with pytest.raises(BadRecord, match="labelled by another model"):
        updater.retire("NATO", "d2", "1-00000000")
    foreign = structs.replace(drugs[1], embedding=structs.replace(drugs[1].embedding, encoder="x"))
    with pytest.raises(BadRecord, match="embedded with another"):
        updater.teach([foreign], None, "d3", version)
