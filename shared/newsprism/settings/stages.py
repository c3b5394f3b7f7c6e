"""Settings of the embedder, the translator, the clusterer and the tracker."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from newsprism.errors import NewsprismError
from newsprism.settings.alerts import is_http_url
from newsprism.settings.base import SettingsGroup, setting
from newsprism.settings.common import CommonSettings


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(CommonSettings):
    encoder: str | None = setting(
        None,
        "A sentence-transformers model, by name or directory, or 'fast' for the small one. "
        "By default the one that the model was trained with, or else LaBSE.",
    )
    heads: Path | None = setting(
        None, "The output directory of `train-heads`; by default the encoder's built-in heads."
    )
    device: Literal["cpu", "cuda"] = setting("cpu", "Where the encoder runs.")
    threads: int | None = setting(None, "Cores for the encoder; by default all.", minimum=1)


@dataclass(frozen=True, kw_only=True)
class PassageSettings(SettingsGroup):
    token_budget: int = setting(96, "Tokens of key sentences embedded per article.", minimum=16)
    key_sentences: Literal["density", "yake", "lead"] = setting(
        "density", "How sentences are picked: by keyword density, by YAKE's keywords, or in order."
    )


@dataclass(frozen=True, kw_only=True)
class TranslatorSettings(SettingsGroup):
    translator: Literal["none", "googletrans", "libretranslate", "local"] = setting(
        "none", "Translates headlines into English. googletrans sends them to Google."
    )
    translator_model: str = setting(
        "Helsinki-NLP/opus-mt-mul-en", "The local translator's model, by name or directory."
    )
    translator_prefix: str = setting("", "Task prefix for each headline, if the model needs one.")
    translator_languages: str = setting(
        "", "The local model's source languages, such as de,fr; by default from its model card."
    )
    translator_url: str | None = setting(
        None, "The base URL of a LibreTranslate server.", secret=True
    )
    translator_api_key: str | None = setting(
        None, "The LibreTranslate server's API key, if it needs one.", secret=True
    )
    translator_timeout: float = setting(
        10.0, "Timeout of one translation batch, in seconds.", minimum=0.001
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.translator == "libretranslate" and not is_http_url(self.translator_url or ""):
            raise NewsprismError(
                "--translator libretranslate requires --translator-url, "
                "such as http://localhost:5000"
            )


@dataclass(frozen=True, kw_only=True)
class NamingSettings(SettingsGroup):
    name_language: str = setting(
        "en",
        "Names topics and stories in this language, such as fr, when one of their articles has it.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch("[a-z]{2,3}", self.name_language):
            raise NewsprismError(
                f"name-language must be a language code such as fr, not {self.name_language!r}"
            )


@dataclass(frozen=True, kw_only=True)
class StorySettings(SettingsGroup):
    emerging_sources: int = setting(3, "Independent sources that make a story emerge.", minimum=2)
    emerging_hours: float = setting(24.0, "The window in which they must report.", minimum=0.01)
    # Comparing an article with the default number of centroids takes about 0.1 ms.
    live_stories: int = setting(
        6000, "Stories held in memory; the rest are in the index.", minimum=10
    )
    story_hours: float = setting(72.0, "A story closes after this long without news.", minimum=1)
