"""A translation backend that runs a Hugging Face sequence-to-sequence model on the CPU."""

import logging
import time
import warnings
from collections.abc import Iterator
from typing import Any

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from newsprism.errors import NewsprismError, Unavailable
from newsprism.settings import TranslatorSettings
from newsprism.translator.backend import SourceText, normalize_language
from newsprism.translator.model_languages import parse_languages, read_model_languages

log = logging.getLogger(__name__)

MAX_TOKENS = 128
MAX_UNKNOWN_TOKEN_SHARE = 0.2  # Beyond it, the model lacks the text's script.


class LocalModel:
    """A translation model, whose `translate` method is a backend."""

    def __init__(self, settings: TranslatorSettings) -> None:
        self._settings = settings
        name = settings.translator_model
        # Marian's tokenizer recommends sacremoses but never calls it.
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        try:
            self._model: Any = AutoModelForSeq2SeqLM.from_pretrained(name, trust_remote_code=False)
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise NewsprismError(f"cannot load the translation model {name}: {cause}") from error
        self._languages = self._resolve_languages()

    def translate(self, texts: list[SourceText]) -> Iterator[tuple[SourceText, str]]:
        supported = list(filter(self._is_supported, texts))
        yield from ((source, "") for source in texts if source not in supported)
        if supported:
            yield from zip(supported, self._generate([text for text, _ in supported]), strict=True)

    def _resolve_languages(self) -> set[str]:
        """Return the model's source languages, or an empty set if nothing declares any."""
        settings = self._settings
        # A Marian tokenizer names one language, or a group of languages such as `mul`.
        source_code = getattr(self._tokenizer, "source_lang", None) or ""
        languages = (
            parse_languages(settings.translator_languages)
            or read_model_languages(settings.translator_model)
            or parse_languages(source_code)
        )
        message = (
            f"the translation model {settings.translator_model} has no readable model card that "
            "lists its source languages: give --translator-languages"
        )
        if not languages and source_code:
            raise NewsprismError(message)
        if not languages:
            log.warning(message)
        return languages

    def _is_supported(self, source: SourceText) -> bool:
        if self._languages and normalize_language(source.language) not in self._languages:
            return False
        ids = self._tokenizer(source.text, add_special_tokens=False)["input_ids"]
        return bool(ids.count(self._tokenizer.unk_token_id) <= MAX_UNKNOWN_TOKEN_SHARE * len(ids))

    def _generate(self, texts: list[str]) -> list[str]:
        timeout, start_time = self._settings.translator_timeout, time.monotonic()
        inputs = self._tokenizer(
            [self._settings.translator_prefix + text for text in texts],
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            return_tensors="pt",
        )
        # Greedy search is good enough for a headline, and much cheaper than beam search.
        tokens = self._model.generate(
            **inputs, num_beams=1, do_sample=False, max_length=MAX_TOKENS, max_time=timeout
        )
        if time.monotonic() - start_time > timeout:  # `generate` has stopped in mid-sentence
            raise Unavailable(f"the model did not finish within {timeout:g} seconds")
        return list(self._tokenizer.batch_decode(tokens, skip_special_tokens=True))
