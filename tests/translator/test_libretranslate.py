"""The LibreTranslate backend and retries, against a mock of the documented API."""

import json
from dataclasses import replace

import httpx
import pytest

from newsprism.app.runners.embedded import Pipeline
from newsprism.app.wiring import Wiring
from newsprism.core.events import Translation
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.storage.articles import read_labeled
from newsprism.translator.breaker import CircuitBreaker
from newsprism.translator.headlines import HeadlineTranslator
from newsprism.translator.libretranslate import open_libretranslate
from newsprism.translator.retries import TranslationRetrier
from tests.samples import make_article

OPTIONS = {
    "translator": "libretranslate",
    "translator_url": "http://127.0.0.1/lt/",
    "translator_api_key": "key",
}
TARGETS = {"fr": ["en"], "zh-Hans": ["en"], "zh-Hant": ["en"], "nb": ["en"], "sk": ["cs"]}


class MockServer:
    def __init__(self):
        self.bodies, self.status, self.now = [], 200, 0.0

    def __call__(self, request):
        if (request.method, request.url.path) == ("GET", "/lt/languages"):
            languages = [{"code": code, "targets": targets} for code, targets in TARGETS.items()]
            return httpx.Response(200, json=languages)
        assert (request.method, request.url.path) == ("POST", "/lt/translate")
        self.bodies.append(body := json.loads(request.content))
        if self.status != 200:
            return httpx.Response(self.status, json={"error": f"Cannot translate {body['q']}"})
        return httpx.Response(200, json={"translatedText": f"{body['source']}: {body['q']}"})


@pytest.fixture
def server():
    return MockServer()


@pytest.fixture
def translator(server):
    with open_libretranslate(Settings(**OPTIONS), httpx.MockTransport(server)) as backend:
        yield HeadlineTranslator(backend, CircuitBreaker(lambda: server.now))


def test_only_supported_languages_are_sent_under_the_servers_codes(server, translator):
    articles = [make_article("Crue", language=code) for code in ("fr", "zh", "no", "sk", "ko")]
    assert translator.translate(articles) == [
        *(Translation("translated", f"{code}: Crue") for code in ("fr", "zh-Hans", "nb")),
        *[Translation("unsupported")] * 2,
    ]
    expected = {"q": "Crue", "source": "fr", "target": "en", "format": "text", "api_key": "key"}
    assert server.bodies[0] == expected and len(server.bodies) == 3


@pytest.mark.parametrize(("status", "cause"), [(403, "api-key"), (429, "rate"), (500, "500")])
def test_error_names_its_cause_without_the_text(server, translator, caplog, status, cause):
    server.status = status
    assert translator.translate_texts(["Secret"], "fr") == [None]
    (warning,) = caplog.records
    assert cause in warning.cause and "Secret" not in warning.cause


def test_url_is_required():
    with pytest.raises(NewsprismError, match="requires --translator-url"):
        Settings(translator="libretranslate")


def test_failed_translations_are_retried_and_stored(
    server, translator, settings, encoder, tmp_path
):
    def read_translations():
        with wiring.state.database.read() as connection:
            return [article.translation for article in read_labeled(connection, range(1, 11))]

    server.status = 429
    articles = [make_article(f"Crue {index}", language="fr") for index in range(10)]
    with Wiring(replace(settings, state=tmp_path, **OPTIONS)) as wiring:
        wiring.encoder, wiring.headline_translator = encoder, translator
        pipeline = Pipeline(wiring)
        pipeline.label(articles)
        retrier = TranslationRetrier(wiring.state.database, lambda: translator, lambda: server.now)
        server.now = 31
        retrier.run()
        assert read_translations() == [Translation("failed")] * 10 and len(server.bodies) == 2

        server.now, server.status = 100, 200
        retrier.run()  # The pass continues after the group that failed.
        assert [item.status for item in read_translations()].count("translated") == 2
        pipeline.label([])
        assert [item.english for item in read_translations()] == [
            f"fr: {article.title}" for article in articles
        ]
