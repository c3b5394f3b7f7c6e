"""The classifier stage, which assigns topics to each known article."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from newsprism.core.events import Classified, Known
from newsprism.core.stage import Stage
from newsprism.models import ModelRepository
from newsprism.settings import EncoderSettings


class Classifier(Stage[Known]):
    """Labels each article with the model version that the gate used for it.

    If that version has been deleted, or is the starter of an older release, the current version is
    used. A version of a different model is an error.
    """

    def __init__(self, models: ModelRepository, settings: EncoderSettings) -> None:
        self._models = models
        self._device = settings.device
        models.load_current()  # Fail at start-up on a corrupt model, not on each article.

    def process(self, batch: Sequence[Known]) -> list[Classified]:
        groups = groupby(batch, lambda item: item.verdict.model)
        return [result for version, items in groups for result in self._classify(version, [*items])]

    def _classify(self, version: str, items: list[Known]) -> Iterator[Classified]:
        index = self._models.get_index()
        is_format_1 = items[0].verdict.section is None
        if not index.find_version(version) and (
            is_format_1 or self._models.recognizes_version(version)
        ):
            version = index.current
        labels = self._models.load_version(version).predict_labels(items, self._device)
        for item, topics in zip(items, labels, strict=True):
            yield Classified(item.article, item.embedding, item.verdict, "known", topics)
