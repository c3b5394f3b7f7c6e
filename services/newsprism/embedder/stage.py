"""The embedder stage, which adds the language, country, vector and mentions to each article."""

from collections.abc import Sequence

from newsprism.core.events import Article, Embedded
from newsprism.core.stage import Stage
from newsprism.encoding.articles import embed_articles
from newsprism.encoding.base import Encoder
from newsprism.settings import PassageSettings
from newsprism.text.language import load_detector


class Embedder(Stage[Article]):
    def __init__(self, encoder: Encoder, settings: PassageSettings) -> None:
        self._encoder = encoder
        self._settings = settings
        load_detector()  # Load eagerly, to keep it out of the first batch's latency.

    def process(self, batch: Sequence[Article]) -> list[Embedded]:
        return embed_articles(batch, self._encoder, self._settings)
