"""Translation of articles' headlines, behind a cache and a circuit breaker."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from newsprism.core.events import Article, Translation
from newsprism.errors import Unavailable
from newsprism.settings import TranslatorSettings
from newsprism.text.cleaning import clean_line
from newsprism.text.headlines import MAX_HEADLINE_LENGTH, extract_headline
from newsprism.text.language import detect_language
from newsprism.translator.backend import Backend, SourceText
from newsprism.translator.breaker import CircuitBreaker

log = logging.getLogger(__name__)

GROUP_SIZE = 8  # headlines that share one timeout
CACHE_SIZE = 10_000  # headlines
MAX_TRANSLATION_LENGTH = 4 * MAX_HEADLINE_LENGTH  # characters; English is longer than Chinese


class HeadlineTranslator:
    """A thread-safe translator of headlines into English, which never raises."""

    def __init__(
        self,
        backend: Backend | None,
        breaker: CircuitBreaker | None = None,
        cache_size: int = CACHE_SIZE,
    ) -> None:
        self._backend = backend
        self._breaker = breaker or CircuitBreaker()
        self._cache = OrderedDict[SourceText, str]()  # the least recently used come first
        self._cache_size = cache_size
        self._lock = threading.Lock()

    @property
    def is_enabled(self) -> bool:
        return self._backend is not None

    @property
    def is_suspended(self) -> bool:
        """Whether the circuit breaker is open."""
        return self._breaker.is_open

    def translate(self, articles: Sequence[Article]) -> list[Translation]:
        """Return a translation for each of `articles`. If it has no text, its status says why."""
        headlines = [
            SourceText(extract_headline(article), article.language)
            for article in articles
            if self.is_enabled and article.language != "en"
        ]
        texts = iter(self._translate_cached(headlines))
        return [self._build_translation(article, texts) for article in articles]

    def translate_texts(self, texts: Sequence[str], language: str | None) -> list[str | None]:
        """Return each of `texts`, which are in `language`, in English, or else None."""
        results = self._translate_cached([SourceText(text, language) for text in texts])
        return [english or None for english in results]

    def _translate_cached(self, sources: Sequence[SourceText]) -> list[str | None]:
        """Return each translation, which is empty if unsupported and None after a failure."""
        texts = [SourceText(text, code or detect_language(text)) for text, code in sources]
        with self._lock:
            if self._backend:
                self._fill_cache(self._backend, texts)
            translated = [self._cache.get(text) for text in texts]
            for text in filter(self._cache.__contains__, texts):
                self._cache.move_to_end(text)
            while len(self._cache) > self._cache_size:
                self._cache.popitem(last=False)
        return translated

    def _fill_cache(self, backend: Backend, texts: Iterable[SourceText]) -> None:
        missing = [text for text in dict.fromkeys(texts) if text not in self._cache]
        for start in range(0, len(missing), GROUP_SIZE):
            if self._breaker.is_open:
                return
            try:
                for text, english in backend(missing[start : start + GROUP_SIZE]):
                    self._cache[text] = clean_line(english, MAX_TRANSLATION_LENGTH)
                self._breaker.record_success()
            except Exception as error:
                self._breaker.record_failure()
                # A library's own message might quote the headline, which must stay out of logs.
                cause = str(error) if isinstance(error, Unavailable) else type(error).__name__
                log.warning(
                    "translation failed; forwarding articles untranslated",
                    extra={"cause": cause, "retry_in_seconds": self._breaker.delay},
                )

    def _build_translation(self, article: Article, texts: Iterator[str | None]) -> Translation:
        if article.language == "en":
            return Translation("english")
        if not self.is_enabled:
            return Translation("off")
        if english := next(texts):
            return Translation("translated", english)
        return Translation("failed" if english is None else "unsupported")


@contextmanager
def open_headline_translator(settings: TranslatorSettings) -> Iterator[HeadlineTranslator]:
    """Open the backend named by `settings.translator`, importing only its libraries."""
    match settings.translator:
        case "none":
            yield HeadlineTranslator(None)
        case "googletrans":
            from newsprism.translator.google import open_google

            with open_google(settings.translator_timeout) as backend:
                yield HeadlineTranslator(backend)
        case "libretranslate":
            from newsprism.translator.libretranslate import open_libretranslate

            with open_libretranslate(settings) as backend:
                yield HeadlineTranslator(backend)
        case "local":
            from newsprism.translator.local import LocalModel

            yield HeadlineTranslator(LocalModel(settings).translate)
