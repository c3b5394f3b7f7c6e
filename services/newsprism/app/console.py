"""The wiring of the console to the encoder, the model, curation and the pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from newsprism.app.alerting import get_translate_function
from newsprism.app.preview import Previewer
from newsprism.app.runners.embedded import Pipeline, iter_micro_batches
from newsprism.app.wiring import Wiring
from newsprism.console.dependencies import Sink
from newsprism.core.arrays import Floats
from newsprism.core.events import Article, Labeled
from newsprism.errors import BadRecord
from newsprism.intake import Rejected
from newsprism.models import ModelRepository
from newsprism.notifier.destinations import create_destinations
from newsprism.notifier.service import Notifier
from newsprism.storage.opening import State
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.reported_articles import Translate
from newsprism.usecases.uploads import Item, Result

SHARED_ATTRIBUTES = "encoder", "models", "sections", "headline_translator"


class WiredDependencies:
    """Implements `ConsoleDependencies`."""

    sample_path = Path(__file__).with_name("sample.jsonl")

    def __init__(self, wiring: Wiring, is_temporary: bool = False) -> None:
        self.settings = wiring.settings
        self.is_temporary = is_temporary
        self._wiring = wiring
        self._previewer = Previewer(wiring)

    def open_state(self, create: bool) -> State:
        """Open the state, and adopt its encoder unless `--encoder` is set."""
        state = self._wiring.open_state(create)
        self._wiring.adopt_stored_encoder()
        return state

    def embed(self, texts: Sequence[str]) -> Floats:
        return self._wiring.embed(texts)

    @property
    def models(self) -> ModelRepository:
        return self._wiring.models

    @property
    def curator(self) -> Curator:
        return self._wiring.curator

    @property
    def translate(self) -> Translate | None:
        return get_translate_function(self._wiring)

    def retry_translations(self) -> None:
        self._wiring.retry_translations()

    @property
    def sends_alerts(self) -> bool:
        return bool(create_destinations(self.settings))

    def create_notifier(self, state: State) -> Notifier:
        return Notifier(
            state, self.settings, self.embed, self.translate, tag=self._wiring.tag_mentions
        )

    def preview(self, article: Article) -> Labeled:
        return self._previewer.label_article(article)

    @contextmanager
    def open_pipeline(self) -> Iterator[Sink]:
        """Use a separate wiring, so that closing the pipeline unlocks the state directory."""
        with Wiring(self._wiring.settings) as wiring:
            wiring.lock_state_directory(alone=True)
            for name in SHARED_ATTRIBUTES:
                setattr(wiring, name, getattr(self._wiring, name))
            yield Pipeline(wiring).label

    @contextmanager
    def open_producer(self) -> Iterator[Sink]:
        from newsprism.app.runners.kafka.channels import create_channels
        from newsprism.app.runners.kafka.client import open_client

        channel = create_channels(self.settings.topic_prefix)[Article]
        with open_client(self.settings, [channel]) as client:

            def send(articles: Sequence[Article]) -> list[Result]:
                records, results = [], list[Result]()
                for article in articles:
                    try:
                        records.append(client.connection.check_size(channel.encode(article)))
                        results.append(article)
                    except BadRecord as error:
                        results.append(Rejected(f"article {article.id!r}", str(error)))
                client.write(records)
                return results

            yield send

    def iter_batches(self, items: Iterable[Item]) -> Iterator[list[Item]]:
        return iter_micro_batches(items)
