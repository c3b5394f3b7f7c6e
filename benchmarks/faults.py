"""Stream articles while disrupting the services, Kafka, PostgreSQL and Qdrant."""

import signal
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from uuid import uuid4

from benchmarks.corpus import create_parser, read_rows
from newsprism.settings import Settings
from newsprism.storage.opening import State
from newsprism.storage.vectors import read_vectors
from scripts.kafka import Broker
from tests.harness.consistency import count_discrepancies
from tests.harness.faults import FaultInjector, build_limit_records
from tests.harness.fleet import STAGES, Fleet
from tests.harness.plain_client import PlainClient
from tests.postgres import run_postgres

INDEX_PROBE_COUNT = 100
MAX_BACKLOG_SIZE = 6000  # headlines


def plan_faults(faults):
    kills = [partial(faults.kill, stage) for stage in STAGES]
    pauses = [partial(faults.pause, stage) for stage in ("tracker", "clusterer")]
    scaled = ["embedder", "gate", "clusterer", "tracker"]
    return [
        *kills,
        partial(faults.restart_broker, signal.SIGTERM),
        partial(faults.restart_database, "fast"),
        *(partial(faults.add, stage) for stage in scaled),
        *pauses,
        *kills[-2:],
        faults.restart_broker,
        faults.restart_database,
        *pauses,
        *(partial(faults.remove, stage) for stage in scaled),
        *kills[-2:],
        *([faults.wipe_qdrant] if faults.fleet.settings.qdrant_url else []),
    ]


def count_missing_from_index(settings, count):
    """Search for evenly spread articles by their own vectors, and count those not found."""
    with State(settings) as state:
        with state.database.read() as connection:
            numbers = range(1, count, max(1, count // INDEX_PROBE_COUNT))
            _, vectors = read_vectors(
                connection, numbers, state.read_header().build_profile().dimensions
            )
        return sum(state.article_index.find_nearest(vector, 3)[0][1] < 0.999 for vector in vectors)


def load_records(data, count):
    """Return headlines with sources and times, which make stories, then some in 58 languages."""
    splits = [
        ("story-stream", "all"),
        *(("mm18x58", split) for split in ("valid", "test", "off-topic")),
    ]
    rows = [row for name, split in splits for row in read_rows(data, name, split)][:count]
    fields = ("title", "source", "url", "published_at")
    return [
        {"id": str(index)} | {field: row.get(field) for field in fields}
        for index, row in enumerate(rows)
    ]


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--articles", type=int, default=20_000)
    parser.add_argument("--qdrant-url", help="a server of your own; without one, none is wiped")
    parser.add_argument("--logs", type=Path, help="keep the services' logs in this directory")
    options = parser.parse_args()
    headlines = load_records(options.data, options.articles)
    backlog = [record for record in headlines if not record["title"].isascii()][-MAX_BACKLOG_SIZE:]
    backlog_ids = {record["id"] for record in backlog}
    stream = [record for record in headlines if record["id"] not in backlog_ids]
    backlog = build_limit_records() + backlog
    records = backlog + stream
    with (
        tempfile.TemporaryDirectory() as temporary,
        Broker(Path(temporary, "kafka")) as broker,
        run_postgres(durable=True) as postgres,
    ):
        settings = Settings(
            encoder=options.encoder,
            kafka=broker.address,
            state=Path(temporary, "state"),
            database_url=postgres.create_database(),
            qdrant_url=options.qdrant_url,
            collection_prefix=f"faults-{uuid4().hex[:8]}",
            session_seconds=6,
        )
        with Fleet(settings, options.logs or temporary) as fleet, PlainClient(settings) as client:
            fleet.start_each()
            faults = FaultInjector(fleet, client, broker, postgres, timeout=30)
            plan = [partial(faults.restart_cold, backlog, kill_count=2), *plan_faults(faults)]
            faults.run(stream, plan)
            fleet.wait_until(client.is_drained, 3600, 0.5)
            print(f"{len(records):,} articles, {len(plan)} faults")
            print(f"labelled records: {client.count('articles.labeled'):,}")
            for topic in ("topics.events", "stories.events"):
                types = {event["id"]: event["type"] for event in client.json(topic)}
                print(f"{topic}: {dict(Counter(types.values()))}", flush=True)
            counts = count_discrepancies(fleet, client, records)
        counts["articles missing from the index"] = count_missing_from_index(settings, len(records))
    for fault, count in counts.items():
        print(f"{fault}: {count}")
    sys.exit(any(counts.values()))


if __name__ == "__main__":
    main()
