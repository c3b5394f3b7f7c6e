import numpy as np
import pytest
from msgspec.structs import replace

from newsprism.models import Example
from newsprism.models.keywords import BODY_ONLY_PENALTY, MATCH_BONUS, MISS_PENALTY, KeywordScorer
from newsprism.trainer.learning import update_model
from newsprism.trainer.training import add_keywords
from tests.models.samples import embed_titles, get_small_model

KEYWORDS = {
    "Energy": {
        "en": ["oil", "fuel*", "heat pump"],
        "de": ["*strom*"],
        "ko": ["유가"],
        "zh": ["石油"],
    }
}


@pytest.mark.parametrize(
    ("language", "title", "expected"),
    [
        ("en", "OIL: prices fall", MATCH_BONUS),
        ("en", "Soil erosion spoils harvest", -MISS_PENALTY),
        ("en", "Fuels are dearer", MATCH_BONUS),
        ("en", "Jets refuel in flight", -MISS_PENALTY),
        ("en", "Heat-pump sales rise", MATCH_BONUS),
        ("de", "Ökostromanteil steigt", MATCH_BONUS),
        ("ko", "국제유가가 올랐다", MATCH_BONUS),
        ("zh", "石油出口增加", MATCH_BONUS),
        ("zh", "這家oil公司上市", MATCH_BONUS),
        ("zh", "球隊奪冠", -MISS_PENALTY),
        ("fi", "Shell Oil myy jalostamon", MATCH_BONUS),
        ("fi", "Öljyn hinta laskee", 0),
    ],
)
def test_offset_depends_on_word_boundaries_and_language(encoder, language, title, expected):
    scorer = KeywordScorer(KEYWORDS, ["Sport", "Energy"], [])
    offsets = scorer.compute_offsets(embed_titles(encoder, title, language=language))
    assert offsets.tolist() == [[0, expected]]


def test_keyword_in_the_body_alone_is_penalised_unless_there_is_no_title(encoder):
    batch = embed_titles(encoder, "Airline cuts routes", "", body="Fuel is dearer.", language="en")
    offsets = KeywordScorer(KEYWORDS, ["Energy"], []).compute_offsets(batch)
    assert offsets.tolist() == [[-BODY_ONLY_PENALTY], [MATCH_BONUS]]


def test_keywords_change_only_articles_in_their_languages(encoder):
    model = get_small_model(encoder)
    keywords = ["asylum", "*migra*", "refugee*", "deport*"]
    with_keywords = add_keywords(model, {"migration": {"en": keywords}})
    english = embed_titles(
        encoder, "Asylum claims rise", "Tourists queue at the border", language="en"
    )
    match, miss = with_keywords.compute_novelty(english) - model.compute_novelty(english)
    assert match < 0 < miss
    finnish = embed_titles(encoder, "Turvapaikanhakijoiden määrä kasvaa", language="fi")
    assert with_keywords.predict_labels(finnish) == model.predict_labels(finnish)
    assert with_keywords.summary.version != model.summary.version
    assert add_keywords(with_keywords, {"Migration": {"en": keywords}}) is with_keywords


def test_keywords_that_miss_most_examples_have_no_penalty(encoder):
    titles = [f"Visa fees for seasonal workers rise by {percent}%" for percent in range(5, 65, 5)]
    taught = [Example(item, ("Permits",)) for item in embed_titles(encoder, *titles, language="en")]
    model = update_model(get_small_model(encoder), taught, force=True)
    batch = embed_titles(encoder, "Visa fees for seasonal workers go up", language="en")
    with_keywords = replace(model, keywords={"Permits": {"en": ["passport"]}})
    assert np.array_equal(with_keywords.compute_novelty(batch), model.compute_novelty(batch))
    assert with_keywords.predict_labels(batch)[0][0].id == "Permits"
