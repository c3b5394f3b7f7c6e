"""The gate stage, which routes each article as known or new and assigns its section.

The rule is in `newsprism.models.gate`, because training and evaluation apply it too.
"""

from collections.abc import Sequence

from newsprism.core.events import Embedded, Known, New, Verdict
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY
from newsprism.core.stage import Stage
from newsprism.models import ModelRepository, SectionClassifier
from newsprism.settings import ModelSettings


class Gate(Stage[Embedded]):
    def __init__(
        self, models: ModelRepository, settings: ModelSettings, sections: SectionClassifier
    ) -> None:
        self._models = models
        self._strictness = settings.strictness
        self._sections = sections
        models.load_current()  # Fail at start-up on a corrupt model, not on each article.

    def process(self, batch: Sequence[Embedded]) -> list[Known | New]:
        if not batch:
            return []
        model = self._models.load_current()
        novelties = model.compute_novelty(batch, self._strictness).round(3).tolist()
        sections = self._sections.classify(batch)
        return [
            (New if novelty > MAX_KNOWN_NOVELTY else Known)(
                item.article, item.embedding, Verdict(novelty, model.summary.version, section)
            )
            for item, novelty, section in zip(batch, novelties, sections, strict=True)
        ]
