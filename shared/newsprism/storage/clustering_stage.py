"""A stage that runs the clustering engine on the state, with one transaction for each batch."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Generic

from newsprism.clustering import frequencies
from newsprism.clustering.centring import LanguageMean
from newsprism.clustering.engine import Engine
from newsprism.clustering.member import Member
from newsprism.clustering.records import R
from newsprism.clustering.scorer import Parameters, Scorer, load_parameters
from newsprism.core.events import Article, Classified, Event, Translated
from newsprism.core.stage import In, Stage
from newsprism.storage import counters, properties
from newsprism.storage.clusters import ClusterTables
from newsprism.storage.header import read_header
from newsprism.storage.identity import resolve_event_identities
from newsprism.storage.opening import State
from newsprism.storage.outbox import E, Outbox
from newsprism.storage.placements import Placements
from newsprism.storage.topic_members import ensure_memberships
from newsprism.storage.vectors import store_vectors

CONTENTION_SECONDS = 60  # After a write conflict, batches are computed under the lock this long.


class ClusteringStage(Stage[In], Generic[In, R, E]):
    """A stage with optimistic concurrency control, whose memory only caches the database.

    A batch is computed on a snapshot, and written if the clusters' version is unchanged. Otherwise
    it is computed again under the write lock.
    """

    tables: ClusterTables[R]
    outbox: Outbox[E]
    engine: Engine[R]
    placements: Placements[R]

    def __init__(self, state: State) -> None:
        self.state = state
        self.resolves_identities = True  # False if the runner resolves them.
        self.after_batch: Callable[[], None] = lambda: None
        self.events: list[E] = []  # the events of the current batch
        # The epoch and the sequence number of the stored clusters that memory reflects.
        self._version: tuple[str, int] | None = None
        self._contended_until = 0.0
        self._unacknowledged = 0
        with state.database.read() as self.connection:
            self._refresh_cache()

    def process(self, batch: Sequence[In]) -> Sequence[Event]:
        database = self.state.database
        if not batch:
            with database.read() as self.connection:
                self.check_writer()
                return self._read_unpublished()
        try:
            if time.monotonic() > self._contended_until:
                with database.read() as self.connection:
                    outputs = self._compute_batch(batch)
                with database.write() as self.connection:
                    if self.is_snapshot_current():
                        return [*outputs, *self._write_batch()]
                self._contended_until = time.monotonic() + CONTENTION_SECONDS
                with database.read() as self.connection:
                    if self._version and self._version[0] == self.header.epoch:
                        self._roll_back()
                    self._refresh_cache()
            with database.write() as self.connection:
                return [*self._compute_batch(batch), *self._write_batch()]
        except BaseException:
            self._version, self._unacknowledged = None, 0
            raise

    def preview(self, batch: Sequence[In]) -> Sequence[Event]:
        """Return the articles' outputs as `process` would, and store nothing."""
        with self.state.database.read() as self.connection:
            try:
                outputs = self._compute_batch(batch)
                self._roll_back()
            except BaseException:
                self._version = None
                raise
        return outputs

    def acknowledge_published(self) -> None:
        if self._unacknowledged:
            with self.state.database.write() as connection:
                self.outbox.mark_published(connection, self._unacknowledged)
            self._unacknowledged = 0
        self.after_batch()

    @abstractmethod
    def load(self) -> None:
        """Build the engine and its working set from `self.connection`."""

    @abstractmethod
    def handle(self, batch: Sequence[In]) -> Sequence[Event]:
        """Run the engine, append to `self.events`, and return the articles' outputs."""

    @abstractmethod
    def is_candidate(self, record: R) -> bool:
        """Return whether the working set may hold `record`."""

    @abstractmethod
    def write_dependents(self, merges: dict[str, str], moved: list[str]) -> None:
        """Write the dependent rows, given merge targets by id and the moved members' keys."""

    def load_values(self) -> None:
        """Reload the stage's other cached values."""

    def check_writer(self) -> None:
        """Raise `LeaseLost` if this process may no longer write."""

    def is_snapshot_current(self) -> bool:
        """Return whether no other writer has changed what the batch was computed on."""
        return self._read_version() == self._version

    def load_parameters(self) -> Parameters:
        return load_parameters(self.tables.name)

    def create_scorer(self) -> Scorer:
        """Return the stage's scorer, which reads its language means from the state."""

        def load_mean(name: str) -> LanguageMean:
            stored = properties.read(self.connection, self._get_mean_key(name), LanguageMean)
            return stored or LanguageMean()

        return Scorer(self.load_parameters(), self.header.build_profile(), load_mean)

    def load_members(self, record: R) -> list[Member]:
        load_stored = partial(self.tables.load_memberships, self.connection)
        return self.placements.list_members(record.id, load_stored)

    def load_samples(self, records: Sequence[R]) -> list[list[Member]]:
        return self.tables.read_samples(self.connection, records)

    def create_members(self, items: Sequence[Translated | Classified]) -> list[Member | None]:
        """Return a member for each new or edited article, and None for a repeated or older one."""
        keys = [item.article.key for item in items]
        ids = [self.engine.derive_id(item.article.revision) for item in items]
        self.engine.used_ids = set(self.tables.get(self.connection, ids))
        self.placements = Placements(
            self.engine, self.tables.read_memberships(self.connection, keys)
        )
        latest = {key: stored.member for key, stored in self.placements.stored.items()}
        members: list[Member | None] = []
        for key, item in zip(keys, items, strict=True):
            self.header.check_encoder(item.embedding.encoder)
            old = latest.get(key)
            if old and not item.article.replaces(old.revision, old.received_at):
                members.append(None)
            else:
                latest[key] = Member.from_event(item)
                members.append(latest[key])
        return members

    def fetch(self, ids: Iterable[str]) -> None:
        """Load the stored clusters in `ids` into the working set."""
        cached, modified = self.engine.candidates.records, self.engine.modified
        missing = {id for id in ids if id not in cached and id not in modified}
        stored = self.tables.get_with_summaries(self.connection, missing)
        stored = [entry for entry in stored if self.is_candidate(entry[0])]
        self.engine.candidates.add(stored)
        # Load all their samples with one query.
        self.engine.candidates.get_clusters([record.id for record, _ in stored])

    def _get_mean_key(self, name: str) -> str:
        """Return a property name that includes the fingerprint, since means are per encoder."""
        return f"{self.tables.name}:{self.header.fingerprint}:centre:{name}"

    def _compute_batch(self, batch: Sequence[In]) -> Sequence[Event]:
        self._refresh_cache()
        self.events = []
        self._discovered: list[tuple[Article, Classified]] = []
        return self.handle(self._resolve_identities(batch) if self.resolves_identities else batch)

    def _resolve_identities(self, batch: Sequence[In]) -> Sequence[In]:
        resolved = resolve_event_identities(self.connection, batch)
        self._discovered = [
            (before.article, after)
            for before, after in zip(batch, resolved, strict=True)
            if isinstance(before, Classified) and isinstance(after, Classified)
            if after.status == "new"
        ]
        return resolved

    def _read_version(self) -> tuple[str, int]:
        self.header = read_header(self.connection)
        return self.header.epoch, counters.read(self.connection, self.tables.name)

    def _refresh_cache(self) -> None:
        """Load the changes that other replicas and decisions have written since the last batch."""
        version = self._read_version()
        if version == self._version:
            return
        if self._version is None or self._version[0] != version[0]:
            cached_sequence = 0
            self.load()
        else:
            cached_sequence = self._version[1]
            changed = self.tables.find_clusters(
                self.connection, self.tables.clusters.c.sequence > cached_sequence
            )
            self._reload_clusters(record.id for record, _ in changed)
        for founder in self.tables.load_founders(
            self.connection, cached_sequence, frequencies.WINDOW
        ):
            self.engine.scorer.frequencies.add(*founder)
        self.load_values()
        self._version, self.engine.sequence = version, version[1]

    def _reload_clusters(self, ids: Iterable[str]) -> None:
        self.engine.scorer.centring.clear_cache()
        ids = list(ids)
        for id in ids:
            self.engine.candidates.discard(id)
        self.fetch(ids)

    def _roll_back(self) -> None:
        engine, modified = self.engine, self.engine.modified
        assert self._version
        engine.changes, engine.modified, engine.sequence = [], {}, self._version[1]
        engine.scorer.frequencies.roll_back(engine.sequence)
        self._reload_clusters(modified)
        self.load_values()

    def _write_batch(self) -> list[E]:
        connection, engine, tables = self.connection, self.engine, self.tables
        self.check_writer()
        working_set, added = engine.candidates, self.placements.get_added()
        summaries = {
            id: working_set.get_summary(id) for id in engine.modified if id in working_set.records
        }
        tables.write(
            connection, ((value, summaries.get(id)) for id, value in engine.modified.items())
        )

        merges, moves = self.placements.get_merges(), self.placements.get_moves()
        moved = [*tables.list_member_keys(connection, merges), *moves]
        tables.merge_members(connection, merges)
        tables.write_memberships(connection, added.values())
        tables.move_members(connection, moves)
        store_vectors(connection, {key: value.member.vector for key, value in added.items()})
        counters.write(connection, tables.name, engine.sequence)
        while engine.scorer.centring.modified:
            name, mean = engine.scorer.centring.modified.popitem()
            properties.write(connection, self._get_mean_key(name), mean)
        discovered = [
            (original, item.topics[0], added[item.article.key].member)
            for original, item in self._discovered
            if item.article.key in added
        ]
        ensure_memberships(connection, discovered)
        self.write_dependents(merges, moved)

        engine.changes, engine.modified = [], {}
        self._version = self.header.epoch, engine.sequence
        unpublished = self._read_unpublished()
        self.outbox.append(connection, self.events)
        events = [*unpublished, *self.events]
        self._unacknowledged = self.outbox.get_last_sequence(connection) if events else 0
        return events

    def _read_unpublished(self) -> list[E]:
        events = self.outbox.read_unpublished(self.connection)
        self._unacknowledged = self.outbox.get_last_sequence(self.connection) if events else 0
        return events
