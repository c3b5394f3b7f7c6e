"""The wiring of the preview, which can run beside the process that writes the state."""

import threading
from dataclasses import replace
from typing import Any

from newsprism.app.runners.topology import NODES
from newsprism.app.wiring import Wiring, create_wiring
from newsprism.core.events import Article, Labeled
from newsprism.core.stage import Stage
from newsprism.errors import NoState
from newsprism.usecases.preview import TypedStage, preview_article


class Previewer:
    """Keeps the stages between previews. It is thread-safe."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._stages: list[TypedStage] = []
        self._lock = threading.Lock()

    def label_article(self, article: Article) -> Labeled:
        """Preview `article` on the state or, until that exists, on a temporary empty state."""
        with self._lock:
            try:
                self._wiring.state.read_header()
            except NoState:
                return self._label_on_empty_state(article)
            self._stages = self._stages or self._create_stages(self._wiring)
            return preview_article(self._wiring.state, self._stages, article)

    def _label_on_empty_state(self, article: Article) -> Labeled:
        settings = self._wiring.model_settings
        settings = replace(settings, state=None, database_url=None, qdrant_url=None)
        with create_wiring(settings) as wiring:
            wiring.encoder = self._wiring.encoder
            wiring.claim_state()
            return preview_article(wiring.state, self._create_stages(wiring), article)

    def _create_stages(self, state_wiring: Wiring) -> list[TypedStage]:
        """Return all stages in order. The clusterer and the tracker come from `state_wiring`."""
        stateful: dict[str, Stage[Any]] = {
            "clusterer": state_wiring.create_clusterer(),
            "tracker": state_wiring.create_tracker(writes=False),
        }
        return [
            (node.takes, stateful.get(node.name) or self._wiring.create_stage(node.name))
            for node in NODES
        ]
