"""`format1/` was written by commit a489c30: trained on two topics, and taught a third."""

import json
import shutil
from pathlib import Path

import pytest

from newsprism.models import ModelRepository
from newsprism.trainer.decisions import teach_examples, undo_decision
from tests.models.samples import embed_titles, get_items, load_examples, predict_topics

# The novelty and top topic that commit a489c30 predicted.
EXPECTED = {
    "NATO allies agree to raise defence spending": (0.0, "NATO"),
    "Hundreds of asylum seekers cross the border overnight": (0.001, "Migration"),
    "Police seize cocaine at the port": (0.0, "Drugs"),
    "Champions beaten on penalties in cup final": (0.968, "NATO"),
    "Army chief visits troops near the border": (0.939, "NATO"),
    "Pharmacists warn of a shortage of painkillers": (0.026, "Drugs"),
}


@pytest.fixture
def models(tmp_path):
    return ModelRepository(shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "model"))


def test_format_1_model_predicts_identically(models, encoder):
    model, batch = models.load_current(), embed_titles(encoder, *EXPECTED)
    novelties, topics = zip(*EXPECTED.values(), strict=True)
    assert model.compute_novelty(batch) == pytest.approx(novelties, abs=0.02)
    assert tuple(labels[0].id for labels in model.predict_labels(batch)) == topics
    assert models.rollback().topics == {"Migration": 14, "NATO": 14}


def test_format_1_model_supports_teaching_and_undo(models, encoder):
    forgery, before = (
        get_items(load_examples(encoder, "ForgeryMoney")),
        models.load_current().topics,
    )
    teach_examples(models, forgery[:20], "Forgery", "d1")
    assert predict_topics(models, embed_titles(encoder, "Fake banknotes found in shops")) == [
        "Forgery"
    ]
    assert json.loads((models.path / "model.json").read_text())["format"] == 2
    assert tuple(undo_decision(models, "d1").topics) == before
