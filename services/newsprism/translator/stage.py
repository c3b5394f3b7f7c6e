"""The stages that add translations. A backend failure never drops or blocks an article."""

from collections.abc import Sequence

from msgspec.structs import replace

from newsprism.core.events import Classified, Event, Known, New, Translated
from newsprism.core.stage import Stage
from newsprism.translator.headlines import HeadlineTranslator


class Translator(Stage[New]):
    """The stage that translates articles of new topics before clustering."""

    def __init__(self, headlines: HeadlineTranslator) -> None:
        self._headlines = headlines

    def process(self, batch: Sequence[New]) -> list[Translated]:
        translations = self._headlines.translate([item.article for item in batch])
        return [
            Translated(item.article, item.embedding, item.verdict, translation)
            for item, translation in zip(batch, translations, strict=True)
        ]


class TranslatingClassifier(Stage[Known]):
    """A wrapper of the classifier stage that adds translations if a translator is enabled.

    Articles of known topics bypass the translator stage, which saves a round trip to the broker.
    """

    def __init__(self, classifier: Stage[Known], headlines: HeadlineTranslator) -> None:
        self._classifier = classifier
        self._headlines = headlines

    def process(self, batch: Sequence[Known]) -> Sequence[Event]:
        outputs = self._classifier.process(batch)
        if not self._headlines.is_enabled:
            return outputs
        items = [output for output in outputs if isinstance(output, Classified)]
        translations = self._headlines.translate([item.article for item in items])
        return [
            replace(item, translation=translation)
            for item, translation in zip(items, translations, strict=True)
        ]
