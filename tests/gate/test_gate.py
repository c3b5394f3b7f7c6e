import subprocess
import sys
from dataclasses import replace

import pytest
from msgspec import structs

from newsprism.core.events import Known, New
from newsprism.errors import NewsprismError
from newsprism.trainer.starter import load_section_classifier, open_models
from tests.models.samples import (
    create_gate,
    create_repository,
    embed_titles,
    get_items,
    get_small_model,
    load_examples,
    predict_topics,
)


@pytest.fixture
def models(encoder, tmp_path):
    return create_repository(get_small_model(encoder), tmp_path)


@pytest.fixture
def mixed_items(encoder):
    return get_items(load_examples(encoder, "Drugs", "NATO", "TerroristAttack"))


def test_gate_accepts_only_known_topics_in_any_language(models, encoder):
    expected = {
        "NATO allies agree to raise defence spending": "NATO",
        "Naton puolustusministerit kokoontuvat Brysselissä": "NATO",
        "Koronavirus: počet nakažených opět roste": "CoronavirusInfection",
        "Hundreds of asylum seekers cross the border overnight": "Migration",
        "Champions beaten on penalties in cup final": "new",
        "Ny opera får stående ovationer i Stockholm": "new",
        "How to bake a better loaf": "new",
    }
    assert predict_topics(models, embed_titles(encoder, *expected)) == list(expected.values())


def test_hard_negatives_are_routed_as_new(models, encoder):
    hard_negatives = embed_titles(
        encoder,
        "Ebola virus kills nine more villagers",
        "Bird flu infections spread to a third province",
        "Tourists queue for hours at the airport",
        "Chinese navy holds large exercises",
    )
    assert set(predict_topics(models, hard_negatives)) == {"new"}


def test_every_article_gets_a_section_regardless_of_status(models, encoder):
    expected = {
        "Covid infections rise again": "health",
        "Champions beaten on penalties in cup final": "sport",
        "Bank meldet höheren Quartalsgewinn": "economy, business and finance",
        "Un séisme fait des dizaines de morts": "disaster, accident and emergency incident",
    }
    sections = [
        result.verdict.section
        for result in create_gate(models).process(embed_titles(encoder, *expected))
    ]
    assert [section.id for section in sections] == [*expected.values()]
    assert sections[1].name == "Sport" and all(0.5 < section.score <= 1 for section in sections)


def test_verdict_does_not_depend_on_the_batch(models, mixed_items, settings):
    gate = create_gate(models, settings)
    results = gate.process(mixed_items)
    assert results == [result for item in mixed_items for result in gate.process([item])]
    assert all(isinstance(result, New) == (result.verdict.novelty > 0.5) for result in results)
    assert {result.verdict.model for result in results} == {models.load_current().summary.version}
    assert gate.process([]) == []


def test_higher_strictness_routes_more_articles_as_new(models, mixed_items, settings):
    gates = [
        create_gate(models, replace(settings, strictness=level)) for level in (0, 0.1, 0.5, 0.99, 1)
    ]
    known_counts = [
        sum(isinstance(result, Known) for result in gate.process(mixed_items)) for gate in gates
    ]
    assert known_counts[0] == len(mixed_items) and known_counts[-1] == 0
    assert known_counts == sorted(set(known_counts), reverse=True)


def test_vector_from_another_encoder_is_rejected(models, mixed_items, settings):
    foreign = structs.replace(
        mixed_items[0], embedding=structs.replace(mixed_items[0].embedding, encoder="x")
    )
    with pytest.raises(NewsprismError, match=r"trained with the encoder .*MiniLM"):
        create_gate(models, settings).process([foreign])


def test_serving_a_starter_from_a_warm_cache_imports_no_heavy_library(encoder, settings):
    open_models(settings, lambda: encoder), load_section_classifier(settings, lambda: encoder)
    script = f"""
import sys
from newsprism.app.wiring import Settings, Wiring
wiring = Wiring(Settings(encoder={settings.encoder!r}))
batch = [example.item for example in wiring.models.load_current().exemplars.examples[:5]]
assert wiring.create_stage("classifier").process(wiring.create_stage("gate").process(batch))
print(*{{"torch", "sklearn", "scipy", "onnxruntime"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
