"""The composition root, which builds components from settings.

Each component is imported and loaded on first use, so a service loads only what it runs.
"""

from __future__ import annotations

import fcntl
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from newsprism.core.access import derive_id
from newsprism.errors import NewsprismError, NoState
from newsprism.settings import Settings

if TYPE_CHECKING:
    from newsprism.clusterer.stage import Clusterer
    from newsprism.core.arrays import Floats
    from newsprism.core.events import Mention
    from newsprism.core.stage import Stage
    from newsprism.encoding.base import Encoder, Profile
    from newsprism.models import ModelRepository, SectionClassifier
    from newsprism.storage.index import VectorIndex
    from newsprism.storage.opening import State
    from newsprism.storage.queries.reader import Reader
    from newsprism.tracker.stage import Tracker
    from newsprism.translator.headlines import HeadlineTranslator
    from newsprism.translator.retries import TranslationRetrier
    from newsprism.usecases.curation.curator import Curator


class Wiring(ExitStack):
    """The components that one process shares. Exiting its `with` block closes them."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._state: State | None = None
        self._state_lock = threading.Lock()
        self._holds_directory_lock = False

    def create_stage(self, name: str) -> Stage[Any]:
        """Return a new instance of the stage `name`, initialised from the current database."""
        match name:
            case "embedder":
                from newsprism.embedder.stage import Embedder

                return Embedder(self.encoder, self.model_settings)
            case "gate":
                from newsprism.gate.stage import Gate

                return Gate(self.models, self.settings, self.sections)
            case "classifier":
                from newsprism.classifier.stage import Classifier
                from newsprism.translator.stage import TranslatingClassifier

                classifier = Classifier(self.models, self.settings)
                return TranslatingClassifier(classifier, self.headline_translator)
            case "translator":
                from newsprism.translator.stage import Translator

                return Translator(self.headline_translator)
            case "clusterer":
                self.claim_state()
                return self.create_clusterer()
            case "tracker":
                from newsprism.storage.maintenance.housekeeping import Housekeeping

                self.claim_state()
                tracker = self.create_tracker(writes=True)
                housekeeping = Housekeeping(self.state, self.story_index)

                def run_periodic_tasks() -> None:
                    housekeeping.run()
                    # A tracker that runs alone has no memory budget for a local model.
                    if self.settings.translator != "local" or "headline_translator" in vars(self):
                        self.retry_translations()

                tracker.after_batch = run_periodic_tasks
                return tracker
        raise ValueError(f"unknown stage {name!r}")

    def create_clusterer(self) -> Clusterer:
        from newsprism.clusterer.naming import Namer
        from newsprism.clusterer.stage import Clusterer

        namer = Namer(lambda: self.encoder, self.settings.name_language)
        return Clusterer(
            self.state, namer, lambda command: self.curator.apply_command(command), self.settings
        )

    def create_tracker(self, writes: bool) -> Tracker:
        from newsprism.tracker.stage import Tracker

        return Tracker(self.state, self.story_index, self.settings, writes)

    @cached_property
    def model_settings(self) -> Settings:
        """The settings, with the embedding defaults of the trained model."""
        from newsprism.models import apply_model_defaults

        return apply_model_defaults(self.settings)

    @cached_property
    def models(self) -> ModelRepository:
        from newsprism.trainer.starter import open_models

        return open_models(self.settings, lambda: self.encoder)

    @cached_property
    def sections(self) -> SectionClassifier:
        from newsprism.trainer.starter import load_section_classifier

        return load_section_classifier(self.model_settings, lambda: self.encoder)

    @cached_property
    def encoder(self) -> Encoder:
        from newsprism.encoding import load_encoder

        return load_encoder(self.model_settings)

    @cached_property
    def profile(self) -> Profile:
        from newsprism.encoding import load_profile

        return load_profile(self.model_settings)

    @cached_property
    def headline_translator(self) -> HeadlineTranslator:
        from newsprism.translator.headlines import open_headline_translator

        return self.enter_context(open_headline_translator(self.settings))

    def retry_translations(self) -> None:
        """Retry the stored articles' failed translations that are due, if a translator is set."""
        if self.settings.translator != "none":
            self._translation_retrier.run()

    @cached_property
    def _translation_retrier(self) -> TranslationRetrier:
        from newsprism.translator.retries import TranslationRetrier

        return TranslationRetrier(self.state.database, lambda: self.headline_translator)

    @property
    def state(self) -> State:
        """The existing state. Raises `NoState` if there is none."""
        return self.open_state(create=False)

    def open_state(self, create: bool, upgrade: bool = True) -> State:
        """Open the state once. With `upgrade`, first migrate a state of an older format.

        Raise `NotFound` if the state has no project `settings.project`.
        """
        from newsprism.app.opening import open_state
        from newsprism.storage.projects import read_project

        with self._state_lock:
            if self._state is None:
                state = self.enter_context(open_state(self.settings, create, upgrade))
                with state.database.read() as connection:
                    read_project(connection, derive_id(self.settings.project))
                self._state = state
            return self._state

    @cached_property
    def story_index(self) -> VectorIndex:
        from newsprism.storage.clusters import STORIES

        return self.enter_context(closing(self.state.open_cluster_index(STORIES)))

    @cached_property
    def curator(self) -> Curator:
        from newsprism.trainer.model_updater import RepositoryModelUpdater
        from newsprism.usecases.curation.curator import Curator

        teacher = RepositoryModelUpdater(lambda: self.models, lambda: self.encoder, self.settings)
        return Curator(self.state, teacher)

    def open_reader(self) -> AbstractContextManager[Reader]:
        """Open a snapshot for queries. The encoder is loaded only for a semantic search."""
        from newsprism.storage.queries.reader import open_reader

        return open_reader(self.state, self.embed)

    def embed(self, texts: Sequence[str]) -> Floats:
        """Embed `texts` with the encoder of the stored articles."""
        return self._load_stored_encoder().encode(texts)

    def tag_mentions(self, texts: Sequence[str]) -> list[tuple[Mention, ...]]:
        """Tag the names in `texts` with the encoder of the stored articles."""
        return self._load_stored_encoder().tag_mentions(texts)

    def _load_stored_encoder(self) -> Encoder:
        self.adopt_stored_encoder()
        self.state.read_header().check_encoder(
            self.encoder.profile.fingerprint, self.encoder.profile.name
        )
        return self.encoder

    def adopt_stored_encoder(self) -> None:
        """Use the encoder recorded in the state, unless the settings name one."""
        state = self.state
        if self.settings.encoder is None:
            with suppress(NoState):
                self.settings = replace(self.settings, encoder=state.read_header().encoder)

    def lock_state_directory(self, alone: bool) -> None:
        """Lock the state directory: exclusively if `alone`, otherwise shared.

        Kafka services can share the directory, because their consumer groups select the writers.
        """
        directory = self.settings.state
        if self._holds_directory_lock or directory is None or self.settings.database_url:
            return
        directory.mkdir(parents=True, exist_ok=True)
        lock = self.enter_context((directory / "in-use.lock").open("a"))
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise NewsprismError(
                f"another newsprism is labelling into {directory}: stop it, or change --state"
            ) from None
        self._holds_directory_lock = True

    def claim_state(self) -> None:
        """Create the state for the configured encoder, or check that an existing one matches."""
        from newsprism.storage.header import claim_encoder

        self.lock_state_directory(alone=False)
        database, profile = self.open_state(create=True).database, self.profile
        with database.write() as connection:
            claim_encoder(connection, profile)


def create_wiring(settings: Settings) -> Wiring:
    """Return a `Wiring`, with a temporary state directory if `settings` configure no storage."""
    if settings.has_storage:
        return Wiring(settings)
    directory = TemporaryDirectory(prefix="newsprism-")
    wiring = Wiring(replace(settings, state=Path(directory.name)))
    wiring.enter_context(directory)
    return wiring
