"""The interface to the other services, which the console may not import."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Event
from typing import Protocol

from newsprism.core.arrays import Floats
from newsprism.core.events import Article, Labeled
from newsprism.models import ModelRepository
from newsprism.settings import Settings
from newsprism.storage.opening import State
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.reported_articles import Translate
from newsprism.usecases.uploads import Item, Result

Sink = Callable[[Sequence[Article]], Sequence[Result]]


class Notifier(Protocol):
    def register(self) -> None: ...

    def run(self, stop: Event) -> None: ...


class ConsoleDependencies(Protocol):
    """Each dependency is loaded on first use."""

    settings: Settings
    sample_path: Path  # the bundled sample of articles
    is_temporary: bool  # The state is deleted when the console stops.

    def open_state(self, create: bool) -> State:
        """Return the state. If it does not exist, raise `NoState` unless `create`."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """Embed `texts` with the encoder of the stored articles."""

    @property
    def models(self) -> ModelRepository: ...

    @property
    def curator(self) -> Curator: ...

    @property
    def translate(self) -> Translate | None: ...

    def retry_translations(self) -> None:
        """Retry the failed translations that are due."""

    @property
    def sends_alerts(self) -> bool:
        """Return whether a destination is configured, or raise if its URL is invalid."""

    def create_notifier(self, state: State) -> Notifier: ...

    def preview(self, article: Article) -> Labeled:
        """Label `article` without storing it."""

    def open_pipeline(self) -> AbstractContextManager[Sink]:
        """Lock the state and run the stages in this process, or raise if it is locked."""

    def open_producer(self) -> AbstractContextManager[Sink]:
        """Connect to Kafka, to send articles to the ingest topic."""

    def iter_batches(self, items: Iterable[Item]) -> Iterator[list[Item]]:
        """Yield full batches of `items`, and a partial batch whenever the input stalls."""
