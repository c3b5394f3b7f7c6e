import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from newsprism.errors import NewsprismError
from newsprism.models import Example, ModelRepository
from newsprism.trainer.learning import learn_examples, update_model
from newsprism.trainer.metrics import compute_auroc
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.training import fit_model
from tests.models.samples import (
    TOPICS,
    create_repository,
    embed_titles,
    get_items,
    load_examples,
    predict_topics,
    relabel,
)


def compute_fraction(predictions, topic):
    return predictions.count(topic) / len(predictions)


def test_ten_examples_add_a_topic_without_forgetting(models, encoder):
    drugs, old = load_examples(encoder, "Drugs"), load_examples(encoder, *TOPICS)
    before, held_out = models.load_current().summary, get_items(drugs[12:])
    old_predictions = predict_topics(models, get_items(old))
    assert compute_fraction(predict_topics(models, held_out), "new") > 0.8
    after = learn_examples(models, drugs[2:12])
    model, unrelated = (
        models.load_current(),
        get_items(load_examples(encoder, "sport", starter="general")),
    )
    assert (
        compute_fraction([labels[0].id for labels in model.predict_labels(held_out)], "Drugs") > 0.9
    )
    assert compute_auroc(model.compute_novelty(held_out), model.compute_novelty(unrelated)) > 0.95
    assert compute_fraction(predict_topics(models, held_out), "Drugs") > 0.7
    assert compute_fraction(predict_topics(models, unrelated), "Drugs") == 0
    assert np.mean(np.equal(predict_topics(models, get_items(old)), old_predictions)) > 0.97
    assert (after.parent, after.topics["Drugs"]) == (before.version, 10)
    assert after.accuracy > 0.9
    learn_examples(models, drugs[12:22])
    assert compute_fraction(predict_topics(models, get_items(drugs[22:])), "Drugs") > 0.8


def test_topic_learned_from_full_articles_rejects_other_long_texts(models, encoder):
    def embed_long_articles(subject):
        examples = load_examples(encoder, subject, starter="general")
        texts = [example.headline for example in examples if example.item.article.language == "en"]
        bodies = [". ".join(texts[index : index + 8]) for index in range(0, len(texts) - 8, 2)]
        return [embed_titles(encoder, "", body=body)[0] for body in bodies]

    learn_examples(
        models, [Example(item, ("Labour",)) for item in embed_long_articles("labour")[1:]]
    )
    assert predict_topics(models, embed_long_articles("labour")[:1]) == ["Labour"]
    assert (
        compute_fraction(
            predict_topics(models, embed_long_articles("economy, business and finance")), "Labour"
        )
        < 0.3
    )


def test_narrow_topic_rejects_hard_negatives(models, encoder):
    strikes = embed_titles(
        encoder,
        "French rail workers strike over pension reform",
        "SNCF strike halts high-speed trains across France",
        "French railway unions extend their walkout",
        "Bahnstreik in Frankreich legt Zugverkehr lahm",
        "Huelga de trenes en Francia por la reforma de las pensiones",
        "French train drivers walk out for a second day",
    )
    learn_examples(models, [Example(item, ("Rail",)) for item in strikes])
    held_out = "French rail strike enters second week", "Air France pilots go on strike"
    assert predict_topics(models, embed_titles(encoder, *held_out)) == ["Rail", "new"]


def test_a_topic_that_the_background_covers_can_be_learned(models, encoder):
    sport = load_examples(encoder, "sport", starter="general")
    learn_examples(models, sport[::2])
    assert compute_fraction(predict_topics(models, get_items(sport[1::2])), "sport") > 0.7


@pytest.mark.parametrize(
    "recipe", [{"head": "network"}, {"head": "neighbours"}, {"gate": "binary"}]
)
def test_every_head_and_gate_supports_learning(encoder, settings, tmp_path, recipe):
    model = fit_model(load_examples(encoder, *TOPICS), encoder, settings, Recipe(**recipe))
    models, drugs = create_repository(model, tmp_path), load_examples(encoder, "Drugs")
    learn_examples(models, drugs[::2])
    assert compute_fraction(predict_topics(models, get_items(drugs[1::2])), "Drugs") > 0.75


def test_incremental_training_with_few_exemplars_matches_batch_training(encoder, settings):
    topics = [*TOPICS, "Drugs", "TerroristAttack"]
    batches = [load_examples(encoder, topic)[::2] for topic in topics]
    model = fit_model(batches[0], encoder, settings, exemplars=6)
    for batch in batches[1:]:
        model = update_model(model, batch, force=True, exemplars=6)
    batch_model = fit_model([example for batch in batches for example in batch], encoder, settings)
    test = get_items(example for topic in topics for example in load_examples(encoder, topic)[1::2])
    actual, expected = (
        [labels[0].id for labels in trained.predict_labels(test)]
        for trained in (model, batch_model)
    )
    assert np.mean(np.equal(actual, expected)) > 0.95
    assert sum(bool(example.labels) for example in model.exemplars.examples) == 6 * len(topics)


def test_learning_is_idempotent(models, encoder):
    first = learn_examples(models, load_examples(encoder, "Drugs"))
    assert (
        learn_examples(models, load_examples(encoder, "Drugs"))
        == first
        == learn_examples(models, [])
    )
    assert learn_examples(models, load_examples(encoder, "NATO")) == first
    assert len(models.list_versions()) == 2


def test_correction_overrides_an_exemplar_and_is_reversible(models, encoder):
    nato = load_examples(encoder, "NATO")
    corrected, counts = nato[8:9], models.load_current().summary.topics
    for labels, expected in [(("migration",), "Migration"), ((), "new"), (("NATO",), "NATO")]:
        learn_examples(models, relabel(corrected, *labels))
        assert predict_topics(models, get_items(corrected)) == [expected]
        assert compute_fraction(predict_topics(models, get_items(nato)), "NATO") > 0.9
    assert models.load_current().summary.topics == counts


def test_single_example_determines_its_own_label(models, encoder):
    batch = embed_titles(encoder, "Champions beaten on penalties in cup final")
    learn_examples(models, [Example(batch[0], ("NATO",))])
    assert predict_topics(models, batch) == ["NATO"]


def test_degrading_update_is_rejected_unless_forced(encoder, settings, tmp_path):
    nato = load_examples(encoder, "NATO")
    train = load_examples(encoder, "Migration") + nato[::3]
    models = create_repository(fit_model(train, encoder, settings), tmp_path)
    conflicting = relabel(nato[1::3] + nato[2::3], "Alliance")
    with pytest.raises(NewsprismError, match=r"degrade known topics, NATO most.*--force"):
        learn_examples(models, conflicting)
    assert len(models.list_versions()) == 1
    assert "Alliance" in learn_examples(models, conflicting, force=True).topics


def test_a_topic_cannot_lose_its_last_example(models, encoder):
    with pytest.raises(NewsprismError, match="the topic NATO would have no examples"):
        learn_examples(models, relabel(load_examples(encoder, "NATO"), "Alliance"), force=True)


def test_concurrent_updates_are_all_applied(models, encoder):
    topics = ["Drugs", "ClimateChange", "ForgeryMoney"]
    batches = [load_examples(encoder, topic) for topic in topics]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda batch: learn_examples(ModelRepository(models.path), batch), batches))
    assert set(models.load_current().topics) == {*TOPICS, *topics}


@pytest.mark.parametrize("suffix", [".msgpack", "model.json"])
def test_kill_during_either_file_write_keeps_the_previous_version(models, encoder, suffix):
    script = f"""
import os, signal, sys
from newsprism.models import Example, ModelRepository
from newsprism.trainer.learning import learn_examples
def kill_on_rename(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith({suffix!r}):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_on_rename)
models = ModelRepository({str(models.path)!r})
item = models.load_current().exemplars.examples[0].item
learn_examples(models, [Example(item, ("Other",))], force=True)
"""
    before = models.list_versions()
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    reopened = ModelRepository(models.path)
    assert reopened.list_versions() == before and reopened.load_current().topics == TOPICS
    assert learn_examples(reopened, load_examples(encoder, "Drugs")).version.startswith("2-")
