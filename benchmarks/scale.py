"""The state at a million articles and 300,000 open stories, on synthetic vectors.

    python -m benchmarks.scale --data DATA [--articles 1000000] [--database-url URL]

The state is written once through the storage layer, bypassing only the engine, and is cached.
Headlines are shuffled words of story-stream. All articles are within 48 hours, so all stories are
open. A new process then reopens the state and labels new articles.
"""

import multiprocessing
import resource
import time
from collections import Counter
from contextlib import closing
from itertools import islice

import numpy as np
from msgspec.structs import replace
from wordfreq import zipf_frequency

from benchmarks.corpus import RECEIVED_AT, create_parser, read_rows
from newsprism.app.memory import raise_gc_thresholds
from newsprism.clusterer.stage import Clusterer
from newsprism.clustering.records import StoryRecord, TopicRecord
from newsprism.clustering.scorer import LABSE_CHANCE
from newsprism.clustering.sources import create_source
from newsprism.clustering.working_set import ClusterSummary
from newsprism.core.arrays import dequantize_all, limit_blas_threads, normalize_vectors, pack_vector
from newsprism.core.events import (
    Article,
    Classified,
    Embedding,
    Labeled,
    SectionLabel,
    StoryEvent,
    StoryLabel,
    TopicLabel,
    Translated,
    Translation,
    Verdict,
    compute_digest,
    timestamp_to_datetime,
)
from newsprism.encoding.base import Profile
from newsprism.settings import Settings
from newsprism.storage import counters
from newsprism.storage.articles import NewArticle, write_articles
from newsprism.storage.clusters import STORIES, TOPICS, Membership
from newsprism.storage.header import claim_encoder
from newsprism.storage.opening import State
from newsprism.storage.outbox import STORY_EVENTS
from newsprism.storage.queries.articles import export_articles
from newsprism.storage.queries.filter import EMPTY_FILTER
from newsprism.storage.statements import batched
from newsprism.storage.vectors import store_vectors
from newsprism.tracker.members import create_story_member
from newsprism.tracker.stage import Tracker
from tests.harness.streams import FirstHeadlines

DIMENSIONS, TOPIC_COUNT, STORY_SHARE, SPAN_SECONDS = 768, 3000, 0.3, 48 * 3600
PROFILE = Profile("given", "given", 0, np.zeros(DIMENSIONS, np.float32), LABSE_CHANCE)
VERDICT = Verdict(1.0, "1-00000000", section=SectionLabel.from_id("politics and government", 0.8))
KNOWN = {"status": "known", "topics": [TopicLabel("news", "news", 0.9)]}  # No clusterer runs.
BATCH_SIZE, TIMED_COUNT = 256, 5120


class ArticleGenerator:
    """Stories lie around topics, and articles around stories, at cosines of about 0.5 and 0.8."""

    def __init__(self, data, articles):
        titles = [row["title"] for row in read_rows(data, "story-stream", "all")]
        self.words = " ".join(titles).split()
        counts = Counter(word.lower() for word in self.words)
        self.common = [
            word for word, _ in counts.most_common(3000) if zipf_frequency(word, "en") > 4.5
        ]
        self.stories = int(articles * STORY_SHARE)
        self.random = np.random.default_rng(articles)
        self.topics = normalize_vectors(
            np.random.default_rng(0).normal(size=(TOPIC_COUNT, DIMENSIONS))
        )

    def get_story_time(self, story):
        return int(RECEIVED_AT - SPAN_SECONDS + SPAN_SECONDS * story / self.stories)

    def generate_reports(self, story, count, serial):
        """Return `count` articles of `story`, labelled with its topic."""
        story_random, topic = np.random.default_rng([1, story]), story % TOPIC_COUNT
        subject = 0.5 * self.topics[topic] + 0.87 * normalize_vectors(
            story_random.standard_normal(DIMENSIONS)
        )
        names = [self.words[n] for n in story_random.integers(len(self.words), size=4)]
        vectors = normalize_vectors(
            0.8 * subject
            + 0.6 * normalize_vectors(self.random.standard_normal((count, DIMENSIONS)))
        )
        label, items = TopicLabel(compute_digest("topic", topic)[:16], f"Topic {topic}", 0.7), []
        for n, vector in enumerate(vectors, serial):
            draws = self.random.integers(len(self.words), size=6).tolist()
            title, site = (
                " ".join(names + [self.common[i % len(self.common)] for i in draws[1:]]),
                draws[0] % 3000,
            )
            article = Article(
                id=f"a{n}",
                key=compute_digest("key", n),
                revision=compute_digest("revision", n),
                received_at=RECEIVED_AT,
                title=title,
                url=f"https://www.paper{site}.com/news/2027/01/{n}",
                source=f"Paper {site}",
                language="en",
                published_at=timestamp_to_datetime(
                    self.get_story_time(story) - draws[0] % 3600 - 1
                ),
            )
            embedding = Embedding(pack_vector(vector), title, PROFILE.fingerprint)
            items.append(
                Classified(article, embedding, VERDICT, "new", [label], Translation("off"))
            )
        return items


def fill_state(state, generator, articles):
    weights = np.minimum(generator.random.pareto(1.2, generator.stories), 500)
    sizes = 1 + generator.random.multinomial(articles - generator.stories, weights / weights.sum())
    topic_sizes = np.bincount(np.arange(generator.stories) % TOPIC_COUNT, sizes, TOPIC_COUNT)
    with state.database.write() as connection:
        claim_encoder(connection, PROFILE)
        TOPICS.write(
            connection, [_make_topic(generator, n, int(size)) for n, size in enumerate(topic_sizes)]
        )
    serial = 0
    for part in batched(enumerate(sizes.tolist()), 3000):
        stories = []
        for story, size in part:
            stories.append(generator.generate_reports(story, size, serial))
            serial += size
        with state.database.write() as connection:
            _write_stories(connection, stories, serial)


def _make_topic(generator, number, size):
    id, last = compute_digest("topic", number)[:16], int(RECEIVED_AT)
    record = TopicRecord(id=id, name=f"Topic {number}", size=size, named_at_size=size, last=last)
    return record, ClusterSummary(0.4 * generator.topics[number], last, 10.0, last, 0.15)


def _write_stories(connection, stories, end):
    records, events, in_stories, in_topics, new = [], [], [], [], []
    sequence = end - sum(map(len, stories))
    for items in stories:
        members, fingerprints = zip(*map(create_story_member, items), strict=True)
        first, times = members[0], [member.time for member in members]
        record = StoryRecord(id=compute_digest("story", first.key)[:16], name=first.headline)
        record.founder, record.founded, record.languages = first.key, sequence + 1, ["en"]
        record.size = record.named_at_size = len(items)
        record.first, record.last, record.reach_features = min(times), max(times), [0.123] * 11
        for item, member, hashes in zip(items, members, fingerprints, strict=True):
            record.sequence = member.sequence = sequence = sequence + 1
            record.sources.append(create_source(item.article.source, item.article.url, member.time))
            in_stories.append(Membership(record.id, 0.8, member))
            in_topics.append(Membership(item.topics[0].id, 0.7, replace(member, entities="")))
            new.append(_make_new_article(item, member, record, hashes))
        mean = dequantize_all([member.vector for member in members], DIMENSIONS).mean(axis=0)
        records.append((record, ClusterSummary(mean, np.mean(times), 10.0, record.last, 0.15)))
        created = {"type": "created", "story": record.id, "name": record.name, "size": 1}
        events.append(
            StoryEvent(
                id=compute_digest(record.id), time=timestamp_to_datetime(first.time), **created
            )
        )
    for tables, memberships in ((STORIES, in_stories), (TOPICS, in_topics)):
        tables.write_memberships(connection, memberships)
        counters.write(connection, tables.name, end)
    STORIES.write(connection, records)
    store_vectors(connection, {row.member.key: row.member.vector for row in in_stories})
    write_articles(connection, new)
    STORY_EVENTS.append(connection, events)
    STORY_EVENTS.mark_published(connection, STORY_EVENTS.get_last_sequence(connection))


def _make_new_article(item, member, story, fingerprints):
    shared = set(Labeled.__struct_fields__) & set(Article.__struct_fields__)
    labeled = Labeled(
        **{name: getattr(item.article, name) for name in shared},
        status="new",
        novelty=1.0,
        topics=item.topics,
        story=StoryLabel(story.id, story.name, len(story.sources)),
        duplicate_of=None,
        translation=item.translation,
        model=VERDICT.model,
        section=VERDICT.section,
    )
    return NewArticle(
        labeled=labeled,
        story=story.id,
        duplicate_of=None,
        body="",
        passage=labeled.title,
        received_at=RECEIVED_AT,
        time=member.time,
        dated=True,
        publisher=member.publisher,
        novelty=1.0,
        discovered=True,
        fingerprints=fingerprints,
    )


def get_peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def measure_tracker(settings, generator):
    """Each new article reports a stored story that is drawn at random, which is the worst case."""
    with State(settings) as state, state.database.read() as connection:
        serial = counters.read(connection, STORIES.name)
    generator.random = np.random.default_rng(serial)
    drawn = generator.random.integers(generator.stories, size=TIMED_COUNT).tolist()
    items = [generator.generate_reports(story, 1, serial + n)[0] for n, story in enumerate(drawn)]

    started = time.perf_counter()
    with (
        State(settings) as state,
        closing(state.open_cluster_index(STORIES)) as index,
        limit_blas_threads(),
        raise_gc_thresholds(),
    ):
        clusterer = Clusterer(state, FirstHeadlines(), None, settings)
        tracker, first = Tracker(state, index, settings), items.pop()
        print(f"Reopening both stages: {time.perf_counter() - started:.1f} s")
        translated = Translated(first.article, first.embedding, VERDICT, first.translation)
        tracker.process(clusterer.process([translated])[:1])
        seconds = time.perf_counter() - started
        print(f"With the first article, which loads the index and word lists: {seconds:.1f} s")

        started, cpu, joined_count = time.perf_counter(), time.process_time(), 0
        for batch in batched((replace(item, **KNOWN) for item in items), BATCH_SIZE):
            labeled = tracker.process(batch)[: len(batch)]
            tracker.acknowledge_published()
            joined_count += sum(item.story.sources > 1 for item in labeled)
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
        rate, milliseconds = len(items) / seconds, 1000 * cpu / len(items)
        print(f"Tracker: {rate:,.0f} a second ({milliseconds:.2f} ms of CPU each)")
        print(f"Joined their story: {joined_count / len(items):.1%}")
        print(f"Peak memory: {get_peak_megabytes():,} MB")


def measure_export(settings):
    with State(settings) as state:
        views = export_articles(state, EMPTY_FILTER, None)
        while True:
            started = time.perf_counter()
            if (count := sum(1 for _ in islice(views, 200_000))) < 50_000:
                return
            rate = count / (time.perf_counter() - started)
            print(f"Export of the next {count:,}: {rate:,.0f}/s; peak {get_peak_megabytes()} MB")


def build_state(settings, generator, articles):
    with State(settings, create=True) as state, closing(state.open_cluster_index(STORIES)) as index:
        with state.database.read() as connection:
            stored = counters.read(connection, STORIES.name)
        if not stored:
            fill_state(state, generator, articles)
        elif stored < articles:
            raise SystemExit(f"an earlier build was interrupted: delete {state.database.name}")
        index.sync()
        state.article_index.sync()
    files = [path for path in settings.state.rglob("*") if path.is_file()]
    size = sum(path.stat().st_blocks * 512 for path in files) / max(stored, articles)
    print(f"Disk in the state directory, with both vector indexes: {size / 1000:.2f} KB a headline")


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--articles", type=int, default=1_000_000)
    parser.add_argument("--database-url")
    parser.add_argument("--parts", nargs="+", default=["build", "tracker", "export"])
    options = parser.parse_args()
    name = f"scale-{options.articles}{'-pg' * bool(options.database_url)}"
    settings = Settings(
        state=Settings().cache / "benchmarks" / name, database_url=options.database_url
    )
    generator = ArticleGenerator(options.data, options.articles)
    parts = {
        "build": (build_state, settings, generator, options.articles),
        "tracker": (measure_tracker, settings, generator),
        "export": (measure_export, settings),
    }
    for target, *arguments in map(parts.get, options.parts):
        process = multiprocessing.get_context("spawn").Process(target=target, args=arguments)
        process.start()
        process.join()


if __name__ == "__main__":
    main()
