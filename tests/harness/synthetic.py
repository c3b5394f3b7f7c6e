"""A synthetic state of any size, written by bulk insert and kept for reuse.

    python -m tests.harness.synthetic --articles 1000000 [--database-url URL]

It has the shape of a month of news: the sizes of stories and topics, and the frequencies of words
and sources, follow power laws. Its words are made up, except for `NAMES`. Its vectors are random
within a story. It has no cluster members and no events, so it serves reading only.
"""

import argparse
import hashlib
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, func, select

from newsprism.clustering.records import StoryRecord
from newsprism.core.arrays import Floats, quantize
from newsprism.core.events import Article, Labeled, StoryLabel, TopicLabel
from newsprism.encoding.base import Profile
from newsprism.settings import Settings
from newsprism.storage import counters, fulltext, schema
from newsprism.storage.articles import NewArticle, write_articles
from newsprism.storage.clusters import STORIES
from newsprism.storage.header import claim_encoder
from newsprism.storage.opening import State
from newsprism.storage.vectors import store_vectors

END = int(datetime(2026, 12, 1, tzinfo=UTC).timestamp())
DAYS = 30
BATCH_SIZE = 20_000

# Each name has the share of articles that mention it, and its forms in Polish and Russian.
NAMES = {
    "Trump": (0.02, "Trumpa", "Трампа"),
    "Tesla": (0.005, "Tesli", "Тесла"),
    "Ford": (0.003, "Forda", "Форд"),
    "Toyota": (0.002, "Toyoty", "Тойота"),
    "Boris Johnson": (0.002, "Borisa Johnsona", "Борис Джонсон"),
}
LANGUAGES = {"en": "US", "fr": "FR", "de": "DE", "ru": "RU", "pl": "PL", "es": "ES", "it": "IT"}
SECTIONS = [
    "politics and government",
    "economy, business and finance",
    "sport",
    "crime, law and justice",
    "health",
    "science and technology",
    "weather",
]
KNOWN_TOPICS = 18
KNOWN_SHARE = 0.2  # of the stories

_COPIED_FIELDS = "id title url source language published_at key revision meta country".split()  # noqa: SIM905
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
_CYRILLIC = str.maketrans("bdfgklmnprstvzaeiouBDFGKLMNPRSTVZ", "бдфгклмнпрствзаеиоуБДФГКЛМНПРСТВЗ")


def ensure_synthetic_state(
    articles: int, database_url: str | None = None, profile: Profile | None = None
) -> Settings:
    """Return the settings of such a state, and build it unless an earlier call has.

    Without a profile, its header names the default encoder, which is then loaded once.
    """
    directory = (
        Settings().cache / "benchmarks" / f"synthetic-{articles}{'-pg' * bool(database_url)}"
    )
    settings = Settings(state=directory, database_url=database_url)
    with State(settings, create=True) as state:
        with state.database.read() as connection:
            stored = connection.scalar(select(func.count()).select_from(schema.articles))
        if stored not in (0, articles):
            raise SystemExit(f"{state.database.name} already holds {stored:,} other articles")
        if not stored:
            from newsprism.encoding import load_encoder

            fill_state(state, articles, profile or load_encoder(settings).profile)
    return settings


def fill_state(state: State, count: int, profile: Profile, seed: int = 0) -> None:
    """Write all the articles in one transaction, so that an interrupted build leaves nothing."""
    news = _News(count, profile.dimensions, np.random.default_rng(seed))
    with state.database.write() as connection:
        claim_encoder(connection, profile)
        for start in range(0, count, BATCH_SIZE):
            news.write_articles(connection, range(start, min(start + BATCH_SIZE, count)))
        news.write_clusters(connection)
        counters.write(connection, "articles", count)
    with state.database.autocommit() as connection:
        sqlite = state.database.is_sqlite
        connection.exec_driver_sql(
            "PRAGMA wal_checkpoint(TRUNCATE)" if sqlite else "VACUUM ANALYZE"
        )


def store_articles(
    state: State, articles: Sequence[Article], vectors: Floats, profile: Profile
) -> None:
    """Store real articles without labelling them. They share one known topic.

    An article is a story of its own, unless its `meta` names one under "story". It is a copy if
    its `meta` has "copy_of".
    """
    new, stories = [], defaultdict(list)
    for article in articles:
        story = article.meta.get("story", article.key)
        stories[story].append(article)
        copied = {name: getattr(article, name) for name in _COPIED_FIELDS}
        labeled = Labeled(
            **copied,
            status="known",
            novelty=0.1,
            topics=[TopicLabel("news", "News", 1.0)],
            story=StoryLabel(story, article.title, 1),
            duplicate_of=article.meta.get("copy_of"),
            translation=None,
            model="none",
        )
        new.append(
            NewArticle(
                labeled=labeled,
                story=story,
                duplicate_of=labeled.duplicate_of,
                body=article.body,
                passage=article.title,
                received_at=article.received_at,
                time=int(article.time),
                dated=article.is_dated,
                publisher=article.source or "(unknown)",
                novelty=0.1,
                discovered=False,
            )
        )
    records = [
        StoryRecord(
            id=id, name=members[0].title, size=len(members), first=min(times), last=max(times)
        )
        for id, members in stories.items()
        for times in [[int(article.time) for article in members]]
    ]
    with state.database.write() as connection:
        claim_encoder(connection, profile)
        STORIES.write(connection, ((record, None) for record in records))
        write_articles(connection, new)
        keys = (article.key for article in articles)
        store_vectors(connection, dict(zip(keys, map(quantize, vectors), strict=True)))


class _News:
    """Each attribute is a column, with a row for each article in order of time."""

    def __init__(self, count: int, dimensions: int, random: np.random.Generator) -> None:
        self.random = random
        sizes = np.minimum(random.zipf(2.2, count), max(count // 1000, 30))
        story = np.repeat(np.arange(count), sizes)[:count]
        stories = int(story[-1]) + 1
        starts = random.uniform(END - DAYS * 86_400, END - 3600, stories)
        times = np.minimum(starts[story] + random.exponential(6 * 3600, count), END - 1)
        order = np.argsort(times, kind="stable")
        self.story, self.time = story[order], times[order].astype(int)

        discovered = KNOWN_TOPICS + self.ranks(max(count // 10, 10), stories, offset=30)
        known = self.ranks(KNOWN_TOPICS, stories)
        self.topic = np.where(random.random(stories) < KNOWN_SHARE, known, discovered)[self.story]
        self.source = self.ranks(max(count // 300, 12), count, offset=10)
        self.copy = random.random(count) < 0.1
        self.copy[np.unique(self.story, return_index=True)[1]] = False
        self.words = [_make_word(rank) for rank in range(max(count // 10, 200))]
        self.vectors = random.integers(-60, 60, (4096, dimensions), np.int8)
        self.names: dict[int, str] = {}

    def ranks(self, values: int, count: Any, offset: int = 1) -> Any:
        """Draw from a Zipf-Mandelbrot distribution over `range(values)`."""
        weights = 1 / (np.arange(values) + offset)
        return self.random.choice(values, count, p=weights / weights.sum())

    def write_articles(self, connection: Connection, rows: range) -> None:
        part = slice(rows.start, rows.stop)
        columns = self.time, self.story, self.topic, self.source, self.copy
        words = self.ranks(len(self.words), (len(rows), 9), offset=3).tolist()
        draws = self.random.random(len(rows)).tolist()
        articles, texts, labels, vectors, indexed = [], [], [], [], []
        for row, ranks, draw, timestamp, story, topic, source, copy in zip(
            rows, words, draws, *(column[part].tolist() for column in columns), strict=True
        ):
            number, key, known = (
                row + 1,
                _compute_digest(f"article {row}", 16),
                topic < KNOWN_TOPICS,
            )
            language = list(LANGUAGES)[source % 12 if source % 12 < len(LANGUAGES) else 0]
            title = self.title(ranks, language, draw)
            self.names.setdefault(story, title)
            articles.append(
                {
                    "number": number,
                    "sequence": number,
                    "time": timestamp,
                    "dated": True,
                    "status": "known" if known else "new",
                    "topic": _get_topic_id(topic),
                    "story": _compute_digest(f"story {story}"),
                    "section": SECTIONS[topic % len(SECTIONS)],
                    "language": language,
                    "source": f"The {_make_word(source + 70).title()} Times",
                    "publisher": _make_word(source + 70),
                    "country": LANGUAGES[language],
                    "duplicate_of": "a0" if copy else None,
                }
            )
            texts.append(
                {
                    "number": number,
                    "key": key,
                    "id": f"a{row}",
                    "revision": key,
                    "received_at": timestamp + 60.0,
                    "published_at": datetime.fromtimestamp(timestamp, UTC).isoformat(),
                    "novelty": 0.2 if known else 0.8,
                    "section_score": 0.7,
                    "model": "synthetic",
                    "discovered": not known,
                    "corrected": False,
                    "complete": True,
                    "url": f"https://{_make_word(source + 70)}.example/{row}",
                    "title": title,
                    "body": "",
                }
            )
            topics = [topic, (topic + 1) % KNOWN_TOPICS] if known and draw > 0.8 else [topic]
            labels += [
                {
                    "number": number,
                    "rank": rank,
                    "topic": _get_topic_id(topic_number),
                    "score": 0.9,
                    "time": timestamp,
                }
                for rank, topic_number in enumerate(topics)
            ]
            vector = self.vectors[story % 4096] + self.vectors[row % 4093] // 2
            vectors.append({"key": key, "vector": vector.tobytes()})
            indexed.append((number, title, "", language))
        _insert_rows(connection, schema.articles, articles)
        _insert_rows(connection, schema.article_texts, texts)
        _insert_rows(connection, schema.article_topics, labels)
        _insert_rows(connection, schema.vectors, sorted(vectors, key=lambda row: row["key"]))
        fulltext.add(connection, indexed)

    def title(self, ranks: list[int], language: str, draw: float) -> str:
        title = " ".join([self.words[rank] for rank in ranks]).capitalize()
        title = title.translate(_CYRILLIC) if language == "ru" else title
        for name, (share, polish, russian) in NAMES.items():
            if (draw := draw - share) < 0:
                return f"{title} " + {"pl": polish, "ru": russian}.get(language, name)
        return title

    def write_clusters(self, connection: Connection) -> None:
        width = int(self.source.max()) + 1
        reports = np.unique((self.story * width + self.source)[~self.copy]) // width
        sources = np.bincount(reports).tolist()
        stories = [
            {"id": _compute_digest(f"story {story}"), "name": self.names[story]}
            | columns
            | {
                "source_count": sources[story],
                "emerged": columns["first"] if sources[story] >= 5 else None,
                "sources": "[]",
                "languages": "[]",
                "reach_features": "[]",
            }
            for story, columns in self.clusters(self.story)
        ]
        _insert_rows(connection, schema.stories, sorted(stories, key=lambda row: row["id"]))
        topics = dict(self.clusters(self.topic))
        unsized = next(iter(topics.values())) | {
            "status": "known",
            "size": 0,
            "first": 0,
            "last": 0,
        }
        rows = [
            {
                "id": _get_topic_id(topic),
                "name": f"{_make_word(topic + 70).title()} {_make_word(topic % 50)}",
            }
            | columns
            | dict.fromkeys(["curated", "muted", "retired"], False)
            for topic, columns in (topics | dict.fromkeys(range(KNOWN_TOPICS), unsized)).items()
        ]
        _insert_rows(connection, schema.topics, rows)

    def clusters(self, of: Any) -> list[tuple[int, dict[str, Any]]]:
        """Return each value of a column, with the columns that topics and stories share."""
        values, firsts, sizes = np.unique(of, return_index=True, return_counts=True)
        lasts = len(of) - 1 - np.unique(of[::-1], return_index=True)[1]
        times, groups = self.time.tolist(), []
        for value, first, last, size in np.stack([values, firsts, lasts, sizes], 1).tolist():
            columns = {
                "status": "live" if times[last] > END - 3 * 86_400 else "closed",
                "founder": "",
                "founded": first + 1,
                "sequence": last + 1,
                "size": size,
                "named_at_size": size,
                "first": times[first],
                "last": times[last],
            }
            groups.append((value, columns))
        return groups


def _insert_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """All the rows have the same keys in the same order. The driver is faster than SQLAlchemy."""
    names, values = ", ".join(rows[0]), [tuple(row.values()) for row in rows]
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(rows[0]))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", values)
        return
    with connection.connection.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
        for row in values:
            copy.write_row(row)


def _make_word(rank: int) -> str:
    rest, syllable = divmod(rank, len(_SYLLABLES))
    return _SYLLABLES[syllable] + (_make_word(rest) if rest else "")


def _get_topic_id(topic: int) -> str:
    return f"Known{topic}" if topic < KNOWN_TOPICS else _compute_digest(f"topic {topic}")


def _compute_digest(text: str, size: int = 6) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--articles", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="an empty PostgreSQL database, in place of SQLite")
    options, start = parser.parse_args(), time.perf_counter()
    directory: Path | None = ensure_synthetic_state(options.articles, options.database_url).state
    print(f"{directory} is ready after {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
