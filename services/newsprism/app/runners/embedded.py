"""The embedded runner: all stages in one process, as a loop over batches."""

import queue
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TypeVar, cast

from newsprism.app.memory import raise_gc_thresholds
from newsprism.app.preloading import preload_modules
from newsprism.app.runners.topology import NODES
from newsprism.app.wiring import Wiring
from newsprism.core.arrays import limit_blas_threads
from newsprism.core.events import Article, Embedded, Event, Labeled
from newsprism.core.failures import Failure, FailurePolicy
from newsprism.intake import Rejected
from newsprism.storage.clustering_stage import ClusteringStage
from newsprism.storage.identity import resolve_event_identities
from newsprism.text.language import load_detector
from newsprism.tracker.stage import Tracker

T = TypeVar("T")

BATCH_SIZE = 256
IDLE_TIMEOUT = 0.05  # seconds without input after which a partial batch is labelled


class Pipeline:
    """The stages of one process. It is not thread-safe."""

    def __init__(self, wiring: Wiring) -> None:
        wiring.lock_state_directory(alone=True)
        preload_modules([NODES[0].name])  # The other stages all run on the caller's thread.
        # With two threads, one batch is preprocessed while the encoder runs the previous one.
        self._executor = wiring.enter_context(ThreadPoolExecutor(2, "embedder"))
        self._executor.submit(load_detector)
        # Create the tracker first, so that an encoder mismatch fails before the models load.
        self._stages = {node.name: wiring.create_stage(node.name) for node in reversed(NODES)}
        self._database = wiring.state.database
        for stage in self._stages.values():
            if isinstance(stage, ClusteringStage):
                stage.resolves_identities = False
        self._policy = FailurePolicy[Article]("labelling", wiring.settings)
        wiring.enter_context(limit_blas_threads())
        wiring.enter_context(raise_gc_thresholds())

    @property
    def outcomes(self) -> Counter[str]:
        """The counts of articles stored as "new" and as "updated". The rest were unchanged."""
        return cast(Tracker, self._stages["tracker"]).outcomes

    def label(self, articles: Sequence[Article]) -> list[Labeled | Rejected]:
        """Store `articles`, and return one result for each, in order."""
        return self._finish_batch(articles, self._start_embedding(articles))

    def stream(self, batches: Iterable[Sequence[Article]]) -> Iterator[Labeled | Rejected]:
        """Label `batches` as `label` does, embedding each while the previous one is labelled.

        An empty batch signals a pause in the input, and flushes the pending batch.
        """
        pending = None
        for batch in chain(batches, [[]]):
            ready, pending = pending, (batch, self._start_embedding(batch)) if batch else None
            if ready:
                yield from self._finish_batch(*ready)

    def _start_embedding(self, articles: Sequence[Article]) -> Future[Sequence[Event]]:
        return self._executor.submit(self._stages[NODES[0].name].process, articles)

    def _finish_batch(
        self, articles: Sequence[Article], embedding: Future[Sequence[Event]]
    ) -> list[Labeled | Rejected]:
        def process(subset: Sequence[Article]) -> list[Labeled]:
            embedded = (embedding if subset is articles else self._start_embedding(subset)).result()
            return [event for event in self._run_stages(embedded) if isinstance(event, Labeled)]

        return [
            Rejected(f"article {result.record.id}", result.reason)
            if isinstance(result, Failure)
            else result
            for result in self._policy.run(articles, process)
        ]

    def _run_stages(self, events: Sequence[Event]) -> Sequence[Event]:
        with self._database.read() as connection:
            events = resolve_event_identities(connection, events)
        # The gate splits the batch, and the tracker must see it in order again. A repeat has the
        # same revision as its original, so articles are keyed by object identity.
        input_order = {
            id(item.article): index
            for index, item in enumerate(events)
            if isinstance(item, Embedded)
        }

        def get_input_index(event: Event) -> int:
            return (
                input_order[id(event.article)] if isinstance(event, Embedded) else len(input_order)
            )

        for node in NODES[1:]:
            inputs = sorted(
                (event for event in events if type(event) in node.takes), key=get_input_index
            )
            others = [event for event in events if type(event) not in node.takes]
            events = [*others, *self._stages[node.name].process(inputs)]
        for stage in self._stages.values():
            stage.acknowledge_published()
        return events


def iter_micro_batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Yield full batches of `items`. On a pause, yield the partial batch and then an empty one."""
    item_queue: queue.Queue[T | BaseException] = queue.Queue(2 * BATCH_SIZE)

    def read_items() -> None:
        try:
            for item in items:
                item_queue.put(item)
            raise StopIteration
        except BaseException as error:
            item_queue.put(error)

    threading.Thread(target=read_items, daemon=True).start()
    batch: list[T] = []
    timeout = None
    while True:
        try:
            item = item_queue.get(timeout=timeout)
        except queue.Empty:
            yield from (batch, [])
            batch, timeout = [], None
            continue
        if isinstance(item, BaseException):
            yield from (batch, [])
            if isinstance(item, StopIteration):
                return
            raise item
        batch.append(item)
        timeout = IDLE_TIMEOUT
        if len(batch) == BATCH_SIZE:
            yield batch
            batch = []
