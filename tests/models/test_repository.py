import json
from dataclasses import replace

import pytest
from msgspec import structs

from newsprism.console.neighbours import find_nearest_examples
from newsprism.errors import NewsprismError
from newsprism.models import ModelRepository, apply_model_defaults
from newsprism.settings import Settings
from tests.models.samples import TOPICS, create_repository, embed_titles, get_small_model
from tests.samples import TEST_ENCODER


@pytest.fixture
def models(encoder, tmp_path):
    return create_repository(get_small_model(encoder), tmp_path / "model")


def test_saved_model_predicts_identically(models, encoder):
    batch = embed_titles(encoder, "Allies hold NATO summit", "Cup final goes to penalties")
    loaded, trained = ModelRepository(models.path).load_current(), get_small_model(encoder)
    assert loaded.topics == TOPICS
    assert (loaded.compute_novelty(batch) == trained.compute_novelty(batch)).all()
    assert (loaded.predict_probabilities(batch) == trained.predict_probabilities(batch)).all()


def test_reader_sees_new_versions_and_rollbacks(models, encoder):
    reader = ModelRepository(models.path)
    first = reader.load_current().summary
    second = models.add(get_small_model(encoder))
    assert reader.load_current().summary == second and second.parent == first.version
    assert models.rollback() == first == reader.load_current().summary
    assert models.rollback("2") == second == reader.load_current().summary
    assert reader.list_versions() == [first, second]


def test_rollback_rejects_first_and_unknown_versions(models):
    with pytest.raises(NewsprismError, match="first version"):
        models.rollback()
    with pytest.raises(NewsprismError, match="no version 7"):
        models.rollback("7")


@pytest.mark.parametrize("size_fraction", [0, 0.5])
def test_corrupt_version_is_reported_and_can_be_rolled_back(models, encoder, size_fraction):
    file = models.path / "versions" / f"{models.add(get_small_model(encoder)).version}.msgpack"
    file.write_bytes(file.read_bytes()[: int(size_fraction * file.stat().st_size)])
    with pytest.raises(NewsprismError, match=r"corrupt.*rollback"):
        ModelRepository(models.path).load_current()
    models.rollback()
    assert ModelRepository(models.path).load_current().topics == TOPICS


@pytest.mark.parametrize(
    ("content", "message"), [(json.dumps({"format": 3}), "format 3"), ("[", "corrupt")]
)
def test_unreadable_index_error_names_the_cause(models, content, message):
    (models.path / "model.json").write_text(content)
    with pytest.raises(NewsprismError, match=message):
        ModelRepository(models.path).load_current()


def test_default_settings_come_from_the_model(encoder, tmp_path):
    model = get_small_model(encoder)
    create_repository(
        structs.replace(model, summary=structs.replace(model.summary, token_budget=48)), tmp_path
    )
    settings = Settings(model=str(tmp_path))
    assert apply_model_defaults(settings).encoder == TEST_ENCODER
    assert apply_model_defaults(settings).token_budget == 48
    assert apply_model_defaults(replace(settings, token_budget=32)).token_budget == 32
    assert apply_model_defaults(Settings(model="general")) == Settings(model="general")
    with pytest.raises(NewsprismError, match="no model in"):
        apply_model_defaults(Settings(model=str(tmp_path / "typo")))


def test_nearest_examples_are_ranked_by_similarity(models, encoder):
    model = models.load_current()
    example = next(e for e in model.exemplars.examples if e.labels == ("NATO",))
    vector = encoder.encode([example.item.embedding.passage])[0]
    nearest = find_nearest_examples(model, vector, "NATO")
    assert nearest[0].headline == example.headline
    assert nearest[0].similarity == pytest.approx(1, abs=0.002)
    assert nearest[0].similarity >= nearest[1].similarity >= nearest[2].similarity
    assert find_nearest_examples(model, vector, "no such topic") == []
