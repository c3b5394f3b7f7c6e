"""The CPU overhead of watches on the pipeline, and the CPU time of adding one.

    python -m benchmarks.watches --data DATA --projects 50 --watches 2000

Headlines are labelled into a new state with a notifier in the same process, as a console runs one.
The cost is that thread's share of the CPU time, which a machine's drifting speed does not change.
The notifier has the default settings, and posts to a server on loopback, with one destination for
each project. The first alerts are sent before the clock starts, because a run is much shorter than
the cool-down, and are timed apart.
"""

import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import mean

from benchmarks.corpus import create_parser
from benchmarks.workloads import group_by_script, load_headlines
from newsprism.app.runners.embedded import BATCH_SIZE, Pipeline
from newsprism.app.wiring import create_wiring
from newsprism.core.access import Actor, act_as
from newsprism.intake import parse_article
from newsprism.notifier.matching import queue_matches
from newsprism.notifier.service import Notifier
from newsprism.settings import Settings
from newsprism.storage.schema.watches import watches
from newsprism.usecases.projects import add_project
from newsprism.usecases.watches import MAX_WATCHES, add_watch
from tests.notifier.servers import run_receiver

ADDED_SAMPLE = 25  # The number of watches over which the time of adding one is averaged.
WARM_UP_COUNT = 3 * BATCH_SIZE


def generate_queries(texts, count):
    """Return queries that match often: 80% frequent names, 10% Boolean and 10% by meaning."""
    words = (word for text in texts for word in re.findall(r"(?<= )[A-Z][a-z]{3,}\b", text))
    names = [name for name, _ in Counter(words).most_common(count - count // 10 * 2)]
    generator = random.Random(0)
    boolean = ["({} OR {}) NOT {}".format(*generator.sample(names, 3)) for _ in range(count // 10)]
    phrases = (
        " ".join(re.findall(r"\w+", text)[:6]) for text in generator.sample(texts, count // 10)
    )
    queries = [*names, *boolean, *(f'about:"{phrase}"' for phrase in phrases)]
    return generator.sample(queries, len(queries))


def measure_adding():
    """Return the CPU seconds of adding a watch to a project that has about 50, and about 500."""
    with create_wiring(Settings()) as wiring:
        database, times = wiring.open_state(create=True).database, []
        for index in range(MAX_WATCHES):
            cpu = time.process_time()
            add_watch(database, f"Brand{index}")
            times.append(time.process_time() - cpu)
    return [mean(times[count - ADDED_SAMPLE : count]) for count in (50, MAX_WATCHES)]


def label_texts(pipeline, texts):
    batches = (
        [parse_article({"title": text}, time.time()) for text in texts[start : start + BATCH_SIZE]]
        for start in range(0, len(texts), BATCH_SIZE)
    )
    return sum(1 for _ in pipeline.stream(batches))


def measure_overhead(settings, texts, queries, project_count):
    """Return matching's share of the CPU time, and the share of a core that sending takes."""
    with create_wiring(settings) as wiring, run_receiver() as receiver:
        pipeline = Pipeline(wiring)
        projects = [f"client-{index}" for index in range(project_count)]
        destinations = [f"{name}={receiver.url}/{name}" for name in projects]
        settings = replace(wiring.settings, destination=destinations)
        notifier = Notifier(wiring.state, settings, wiring.embed)
        notifier.register()
        for index, name in enumerate(projects):
            add_project(wiring.state.database, name, [name])
            with act_as(Actor(project=name)):
                for query in queries[index::project_count]:
                    add_watch(wiring.state.database, query)
        label_texts(pipeline, texts[:WARM_UP_COUNT])
        queue_matches(wiring.state, wiring.embed)
        cpu = time.thread_time()
        first_alerts = notifier.run_once().sent
        per_alert = (time.thread_time() - cpu) / first_alerts
        with wiring.state.database.write() as connection:  # Every watch starts its cool-down.
            connection.execute(watches.update().values(alerted_at=time.time()))

        stop = threading.Event()

        def notify():
            notifier.run(stop)
            notifier.run_once()  # This matches whatever is left.
            return time.thread_time()

        with ThreadPoolExecutor(1) as thread:
            cpu, notifier_cpu = time.process_time(), thread.submit(notify)
            label_texts(pipeline, texts[WARM_UP_COUNT:])
            stop.set()
            matching = notifier_cpu.result() / (time.process_time() - cpu)
        return matching, len(queries) * per_alert / (60 * settings.cooldown_minutes)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--articles", type=int, default=6000)
    parser.add_argument("--projects", type=int, default=50)
    parser.add_argument("--watches", type=int, default=2000)
    options = parser.parse_args()
    texts = group_by_script(load_headlines(options.data), WARM_UP_COUNT + options.articles)["Latin"]
    few, many = measure_adding()
    print(f"Adding a watch takes {few * 1000:.1f} ms among 50, and {many * 1000:.1f} ms among 500.")
    settings, queries = Settings(encoder=options.encoder), generate_queries(texts, options.watches)
    matching, sending = measure_overhead(settings, texts, queries, options.projects)
    print(f"Matching {len(queries):,} watches of {options.projects} projects", end=" ")
    print(f"takes {matching:.1%} of the process's CPU time.")
    print(f"If every watch alerts in every cool-down, sending takes {sending:.1%} of a core.")


if __name__ == "__main__":
    main()
