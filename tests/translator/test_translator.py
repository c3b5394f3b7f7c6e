from contextlib import contextmanager

import anyio
import httpx
import pytest

from newsprism.core.events import Classified, Embedding, Known, New, Translation, Verdict
from newsprism.core.stage import Stage
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.translator.breaker import CircuitBreaker
from newsprism.translator.google import open_google
from newsprism.translator.headlines import GROUP_SIZE, HeadlineTranslator, open_headline_translator
from newsprism.translator.model_languages import read_model_languages
from newsprism.translator.stage import TranslatingClassifier, Translator
from tests.samples import make_article

FAILED = Translation("failed")


def create_event(title="", language="fr", **fields):
    return New(
        make_article(title, language=language, **fields), Embedding(b"", "", ""), Verdict(1, "v")
    )


def translate_events(translator, *items):
    return [item.translation for item in Translator(translator).process(items)]


class MockGoogle:
    """A mock of the endpoint that returns the text in upper case."""

    def __init__(self):
        self.requested_texts, self.fault, self.now = [], None, 0.0

    async def __call__(self, request):
        self.requested_texts.append(text := request.url.params["q"])
        if self.fault == "hang":
            await anyio.sleep_forever()
        if self.fault == "captcha":
            return httpx.Response(200, text=f"<html>{text}</html>")
        return httpx.Response(self.fault or 200, json=[[[text.upper(), text]], None, "fr"])

    @contextmanager
    def open_translator(self, timeout=30, **options):
        with open_google(timeout, httpx.MockTransport(self)) as backend:
            yield HeadlineTranslator(backend, CircuitBreaker(lambda: self.now), **options)


@pytest.fixture
def google():
    return MockGoogle()


def test_translation_is_disabled_by_default():
    with open_headline_translator(Settings()) as translator:
        assert translate_events(translator) == []
        assert translate_events(
            translator, create_event("Inondations"), create_event("Floods", "en")
        ) == [
            Translation("off"),
            Translation("english"),
        ]


def test_only_foreign_headline_or_first_sentence_is_sent(google):
    batch = [
        create_event("Crue", body="Secret."),
        create_event("Floods", "en"),
        create_event(body="Il pleut. Secret."),
    ]
    with google.open_translator() as translator:
        english = [translation.english for translation in translate_events(translator, *batch)]
    assert english == ["CRUE", None, "IL PLEUT."]
    assert sorted(google.requested_texts) == ["Crue", "Il pleut."]


class StubClassifier(Stage):
    def process(self, batch):
        return [
            Classified(event.article, event.embedding, event.verdict, "known", [])
            for event in batch
        ]


def test_known_articles_are_translated_only_if_enabled(google):
    batch = [
        Known(event.article, event.embedding, event.verdict)
        for event in (create_event("Crue"), create_event("A", "en"))
    ]

    def classify_batch(headlines):
        outputs = TranslatingClassifier(StubClassifier(), headlines).process(batch)
        return [output.translation for output in outputs]

    with google.open_translator() as translator:
        assert classify_batch(translator) == [
            Translation("translated", "CRUE"),
            Translation("english"),
        ]
    assert classify_batch(HeadlineTranslator(None)) == [None, None]


def test_cache_evicts_least_recently_used(google):
    with google.open_translator(cache_size=2) as translator:
        for titles in ["aa", "b", "a", "c", "a", "b"]:
            assert FAILED not in translate_events(translator, *map(create_event, titles))
        assert google.requested_texts == list("abcb")
        assert FAILED not in translate_events(translator, *map(create_event, "defghijklmno"))


@pytest.mark.parametrize("fault", [429, "hang", "captcha"])
def test_backend_failure_opens_breaker_and_forwards_articles(google, fault, caplog):
    google.fault = fault
    batch = [create_event(f"Secret {number}") for number in range(50)]
    with google.open_translator(timeout=0.2) as translator:
        assert translate_events(translator, *batch[:40]) == [FAILED] * 40
        assert [translate_events(translator, item) for item in batch[40:]] == [[FAILED]] * 10
    assert len(google.requested_texts) <= GROUP_SIZE
    (warning,) = caplog.records
    assert "Secret" not in str(vars(warning))
    assert ("Google refused" in warning.cause) == (fault != "hang")


def test_breaker_delay_doubles_until_backend_recovers(google):
    with google.open_translator() as translator:
        translate_events(translator, create_event("Connu"))
        google.fault = 429
        for google.now, requests in [(0, 2), (29, 2), (31, 3), (90, 3)]:
            assert (
                translate_events(translator, create_event("Crue"), create_event("Connu"))[1].english
                == "CONNU"
            )
            assert len(google.requested_texts) == requests
        google.now, google.fault = 92, None
        assert translate_events(translator, create_event("Crue")) == [
            Translation("translated", "CRUE")
        ]


def open_local_translator(**settings):
    defaults = {"translator": "local", "translator_model": "google-t5/t5-small"}
    return open_headline_translator(Settings(**defaults | settings, translator_languages="fr,de"))


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ("---\nlanguage: [ko]\n---\n* source language(s): cmn_Hans nob pes\n", {"zh", "no", "fa"}),
        ("---\nlanguage:\n- de\n- no\n- multilingual\n---\n", {"de", "no"}),
        ("A model", set()),
    ],
)
def test_model_card_lists_source_languages(tmp_path, card, expected):
    (tmp_path / "README.md").write_text(card)
    assert read_model_languages(str(tmp_path)) == expected


def test_local_model_translates_batch_in_order():
    # This small model translates only out of English; the stage can't tell the difference.
    with open_local_translator(
        translator_prefix="translate English to German: ", translator_timeout=300
    ) as model:
        house, korean, slovak, thanks = translate_events(
            model,
            create_event("The house is very old."),
            create_event("지하철 새 노선 개통"),  # Its script is lacking, whatever its label says.
            create_event("Vlada schvalila rozpocet", "sk"),
            create_event("Thank you."),
        )
    assert korean == slovak == Translation("unsupported")
    assert "Haus" in house.english
    assert "Dank" in thanks.english


def test_local_timeout_discards_partial_translation():
    with open_local_translator(translator_timeout=0.001) as model:
        assert translate_events(model, create_event("La maison est très ancienne.")) == [FAILED]


def test_model_load_error_is_one_line(tmp_path):
    with (
        pytest.raises(NewsprismError, match=r"^cannot load the translation model [^\n]*$"),
        open_local_translator(translator_model=str(tmp_path)),
    ):
        pass
