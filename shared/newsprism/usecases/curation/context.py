"""The resources of one decision: its prepared model change and its database transaction.

A decision that changes the model is validated, trained, and then validated again and applied, so
that the database is not locked during training. `models.prepared` describes the two-phase commit.
"""

from contextlib import ExitStack, suppress

from newsprism.clustering.records import TopicRecord
from newsprism.storage.curation.commit_record import build_coordinator
from newsprism.storage.curation.transaction import DecisionTransaction
from newsprism.storage.embedded import get_latest_model_version
from newsprism.storage.labels import register_known_topics
from newsprism.storage.opening import State
from newsprism.storage.queries.topic_resolution import TopicNotFoundError, resolve_topic
from newsprism.usecases.curation.model_updater import ModelUpdater


class DecisionContext(ExitStack):
    """Commits the transaction and then the model change on exit, unless the block raises."""

    def __init__(self, state: State, updater: ModelUpdater, id: str) -> None:
        super().__init__()
        self.state, self.updater, self.id = state, updater, id
        self._changes_model = False

    def resolve_topic(self, id_or_name: str) -> TopicRecord:
        """Resolve a topic, including a known one that has no stored articles yet."""
        with self.state.database.read() as connection, suppress(TopicNotFoundError):
            return resolve_topic(connection, id_or_name)
        store_known_topics(self.state, self.updater)
        with self.state.database.read() as connection:
            return resolve_topic(connection, id_or_name)

    def get_model_version(self) -> str | None:
        """Return the model version that labelled the latest stored article."""
        with self.state.database.read() as connection:
            return get_latest_model_version(connection)

    def prepare_model_change(self) -> ModelUpdater:
        """Return an updater for one change. Call this before `begin_transaction`."""
        store_known_topics(self.state, self.updater)
        self._changes_model = True
        return self.enter_context(self.updater.prepare(build_coordinator(self.state, self.id)))

    def begin_transaction(self) -> DecisionTransaction:
        connection = self.enter_context(self.state.database.write())
        return DecisionTransaction(connection, self.id, self._changes_model)


def store_known_topics(state: State, updater: ModelUpdater) -> None:
    """Give each of the model's topics a row, so that those without articles can be resolved."""
    names = updater.get_known_topics()
    with state.database.write() as connection:
        register_known_topics(connection, names)
