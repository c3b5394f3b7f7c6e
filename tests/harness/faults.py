"""Fault injection into running services, Kafka, PostgreSQL and Qdrant."""

import random
import signal
import time
from contextlib import closing, suppress

from newsprism.intake.records import (
    MAX_BODY_LENGTH,
    MAX_ID_LENGTH,
    MAX_SOURCE_LENGTH,
    MAX_TITLE_LENGTH,
    MAX_URL_LENGTH,
)
from newsprism.storage.opening import State
from newsprism.storage.qdrant_server import create_client
from tests.harness.fleet import STAGES


class FaultInjector:
    """Sends records in chunks, and injects a fault while each chunk is in progress."""

    def __init__(self, fleet, client, broker=None, postgres=None, timeout=1):
        self.fleet, self.client, self.broker, self.postgres = fleet, client, broker, postgres
        self._timeout = timeout  # seconds to wait for work to reach a stage
        self._random = random.Random(0)

    def run(self, records, faults):
        chunk_size = -(-len(records) // (len(faults) + 1))
        for index, fault in enumerate([*faults, lambda: None]):
            # Otherwise all would queue at the first stage, and later faults meet the same records.
            self.fleet.wait_until_ready()
            self.fleet.wait_until(
                lambda: self.client.count_uncommitted("embedder") <= chunk_size, 900
            )
            self.client.send(records[index * chunk_size : (index + 1) * chunk_size])
            fault()

    def kill(self, *stages):
        """SIGKILL a replica of each stage as work reaches it, and start others."""
        for stage in stages:
            self.remove(stage, signal.SIGKILL)
        for stage in stages:
            self.add(stage)

    def restart_cold(self, backlog, kill_count):
        """SIGKILL every replica, queue `backlog`, and start the services cold on it.

        All stages first run as threads of one process, which is killed `kill_count` times as its
        first labels come out. Each stage then gets its own process again.
        """
        for stage in STAGES:
            while self.fleet.get_replicas(stage):
                self.remove(stage, signal.SIGKILL)
        for index in range(kill_count):
            self.client.send(backlog[index::kill_count])
            labeled_count = self.client.count("articles.labeled")
            replica = self.fleet.start(*STAGES)
            self.fleet.wait_until(
                lambda n=labeled_count: self.client.count("articles.labeled") > n, 900
            )
            self.fleet.stop(replica, signal.SIGKILL)
        self.fleet.start_each()

    def add(self, stage):
        self.fleet.start(stage)

    def remove(self, stage, signal_number=signal.SIGTERM):
        replica = self._find_active_replica(stage)
        status = self.fleet.stop(replica, signal_number)
        assert status == (0 if signal_number == signal.SIGTERM else -signal_number), (
            replica.read_log()
        )

    def pause(self, stage):
        """Suspend a replica at work until a second one has done that work, and then resume it."""
        paused = self._find_active_replica(stage)
        paused.process.send_signal(signal.SIGSTOP)
        others = [replica for replica in self.fleet.get_replicas(stage) if replica is not paused]
        assert others, f"no other {stage} is running"
        count = len(self.client.partitions(self.client.get_input_topic(stage)))
        self.fleet.wait_until(
            lambda: sum(replica.count_partitions() for replica in others) >= count, 900
        )
        self.fleet.wait_until(lambda: not self.client.count_uncommitted(stage), 900)
        paused.process.send_signal(signal.SIGCONT)

    def restart_broker(self, signal_number=signal.SIGKILL):
        self.broker.stop(signal_number)
        self.broker.start()

    def restart_database(self, mode="immediate"):
        """The mode "immediate" is a crash, from which PostgreSQL recovers by its log."""
        self._wait_for_work("tracker")
        self.postgres.stop(mode)
        time.sleep(1)
        self.postgres.start()

    def wipe_qdrant(self):
        """Fill the article index, as the console would, and then delete every collection."""
        settings = self.fleet.settings
        with State(settings) as state:
            state.article_index.sync()
        self._wait_for_work("tracker")
        with closing(create_client(settings.qdrant_url, settings.qdrant_api_key)) as qdrant:
            for collection in qdrant.get_collections().collections:
                if collection.name.startswith(settings.collection_prefix):
                    qdrant.delete_collection(collection.name)

    def _find_active_replica(self, stage):
        replica = max(
            self.fleet.get_replicas(stage), key=lambda replica: replica.count_partitions()
        )
        self._wait_for_work(stage)
        return replica

    def _wait_for_work(self, stage):
        with suppress(TimeoutError):  # The stage may have finished already.
            self.fleet.wait_until(lambda: self.client.count_uncommitted(stage), self._timeout, 0.01)
        time.sleep(self._random.uniform(0, 0.05))


def build_limit_records():
    """Return records with fields at the input limits, in random text that does not compress."""
    generator = random.Random(0)

    def generate_text(length, code_points=range(0x4E00, 0x9FA5)):
        return "".join(map(chr, generator.choices(code_points, k=length)))

    host = generate_text(MAX_URL_LENGTH - 20, range(ord("a"), ord("z") + 1))
    report = {"title": "Le barrage de Verrin cède après trois jours de pluie"}
    return [
        {"id": generate_text(MAX_ID_LENGTH), "source": "Le Quotidien", **report},
        {"id": "copy-of-long-id", "source": generate_text(MAX_SOURCE_LENGTH), **report},
        {"id": "long-host", "title": "Brücke über die Wümme gesperrt", "url": f"https://{host}.de"},
        {"id": "long-title", "title": generate_text(MAX_TITLE_LENGTH)},
        {"id": "long-body", "title": "听证会记录", "body": generate_text(MAX_BODY_LENGTH)},
        {"id": "nul", "title": "Se\0ñal perdida", "source": "\0Diario", "note": "a\0b"},
    ]
