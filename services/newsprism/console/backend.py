"""The console's access to the state, the model and curation."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from newsprism.console.dependencies import ConsoleDependencies, Notifier
from newsprism.console.ingestion import Ingestion
from newsprism.core.access import require_permission
from newsprism.core.events import Article, Labeled
from newsprism.errors import BadRecord, NoState
from newsprism.intake import Rejected
from newsprism.storage.database import Database
from newsprism.storage.header import find_header
from newsprism.storage.opening import State
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.preview import has_model_mismatch
from newsprism.usecases.uploads import UploadQueue

READ_ONLY_NOTE = (
    "not stored: this console only reads the state. To store the article, send it to the "
    "process that writes the state, or start the console with --ingest"
)
MODEL_MISMATCH_NOTE = ". The stored articles were labelled by another model: use the same --model"


class LabelResult(Struct):
    article: Labeled
    stored: bool
    note: str | None = None  # why the article was not stored


class ConsoleBackend(ExitStack):
    """Thread-safe. Other processes can use the same state concurrently."""

    def __init__(self, dependencies: ConsoleDependencies) -> None:
        super().__init__()
        self.dependencies = dependencies
        self.settings = dependencies.settings
        self.zone = dependencies.settings.zone()
        self.uploads = UploadQueue(self.settings, lambda: self.database)
        self.ingestion = Ingestion(dependencies, self.uploads)
        self.callback(self.ingestion.close)
        self._registered_model: str | None = None
        self._has_registered_destinations = False

    def find_state(self) -> State | None:
        try:
            return self.dependencies.open_state(create=False)
        except NoState:
            return None

    @property
    def readable_state(self) -> State:
        """The state or, until that exists, a temporary empty one."""
        if state := self.find_state():
            return self._register_destinations(state)
        if self._empty_state_notifier:
            self._empty_state_notifier.register()  # It renews the heartbeat if that is due.
        return self._empty_state

    @property
    def database(self) -> Database:
        """The database for writing. Accessing it creates the state if necessary."""
        return self._register_destinations(self.dependencies.open_state(create=True)).database

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with open_reader(self.readable_state, self.dependencies.embed) as reader:
            yield reader

    def label(self, article: Article, store: bool) -> LabelResult:
        """Store `article` if `store` and the console owns the state, or else preview it."""
        if store and self.ingestion.owns_state:
            require_permission("administer")
            (result,) = self.ingestion.store([article])
            if isinstance(result, Rejected):
                raise BadRecord(result.reason)
            assert isinstance(result, Labeled)
            return LabelResult(result, stored=True)
        labeled = self.dependencies.preview(article)
        note = READ_ONLY_NOTE if store else "not stored, as asked"
        with self.read() as reader:
            if has_model_mismatch(reader, self.dependencies.models):
                note += MODEL_MISMATCH_NOTE
        return LabelResult(labeled, stored=False, note=note)

    @property
    def curator(self) -> Curator:
        self.dependencies.open_state(create=False)
        return self.dependencies.curator

    def has_encoder(self) -> bool:
        """Return whether the state records an encoder, which its first writer sets."""
        with self.read() as reader:
            return find_header(reader.connection) is not None

    def register_known_topics(self) -> None:
        """Store the model's topics, so that those without articles can be listed too."""
        if self.has_encoder():
            version = self.dependencies.models.get_index().current
            if version != self._registered_model:
                self.dependencies.curator.register_known_topics()
                self._registered_model = version

    def _register_destinations(self, state: State) -> State:
        """Store the destinations on first use of `state`, before the notifier's thread finds it."""
        if not self._has_registered_destinations:
            if self.dependencies.sends_alerts:
                self.dependencies.create_notifier(state).register()
            self._has_registered_destinations = True
        return state

    @cached_property
    def _empty_state_notifier(self) -> Notifier | None:
        dependencies = self.dependencies
        return (
            dependencies.create_notifier(self._empty_state) if dependencies.sends_alerts else None
        )

    @cached_property
    def _empty_state(self) -> State:
        directory = Path(self.enter_context(TemporaryDirectory(prefix="newsprism-")))
        settings = replace(self.settings, state=directory, database_url=None, qdrant_url=None)
        return self.enter_context(State(settings, create=True))
