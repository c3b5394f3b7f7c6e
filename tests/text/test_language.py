import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from newsprism.encoding.build import load_sample_texts
from newsprism.text.language import MAX_CHARACTERS, PRIORS, detect_language, detect_languages


@pytest.mark.parametrize("case", [str, str.title, str.upper])
@pytest.mark.parametrize(
    "headline",
    ["Dam fails", "Oil prices surge", "Fed holds rates", "Police arrest mayor for fraud"],
)
def test_short_english_headline_is_detected_in_any_case(headline, case):
    assert detect_language(case(headline)) == "en"


@pytest.mark.parametrize(
    ("headline", "language"),
    [
        ("Le gouvernement annonce une réforme", "fr"),
        ("Regierung plant neue Steuern", "de"),
        ("Un terremoto sacude el sur del país", "es"),
        ("Уряд ухвалив новий бюджет", "uk"),
        ("日本央行宣布加息，日元大幅升值", "zh"),
        ("प्रधानमंत्री ने बजट पेश किया", "hi"),
        ("Serikali yatangaza bajeti mpya", "sw"),
        ("2027: 3-1 🎉", None),
        ("", None),
    ],
)
def test_other_languages_are_detected(headline, language):
    assert detect_language(headline) == language


def test_batch_detection_matches_py3langid():
    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    priors = {code: odds for codes, odds in PRIORS.items() for code in codes.split()}
    model.nb_pc += [priors.get(code, 0.0) for code in model.nb_classes]
    texts = [text.lower()[:MAX_CHARACTERS] for text in load_sample_texts()] * 5
    expected = [model.classify(text)[0] for text in texts]

    assert len(set(expected)) > 30
    assert detect_languages(["", *texts, "4-4-2"]) == [None, *expected, None]
