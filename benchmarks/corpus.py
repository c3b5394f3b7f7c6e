"""Reads the public data sets, and caches their embeddings for repeated quality runs."""

import argparse
import gzip
import json
import sqlite3
from pathlib import Path

import msgspec
import numpy as np

from newsprism.core.arrays import pack_vector, unpack_vector
from newsprism.encoding import load_encoder
from newsprism.encoding.base import Encoder, Mentions
from newsprism.encoding.heads import find_heads
from newsprism.intake import parse_article
from newsprism.settings import Settings

RECEIVED_AT = 1_798_880_400.0  # It is fixed, so that runs repeat.


def create_parser(description):
    """Return a parser with the options that all benchmarks take."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="directory of the data sets")
    parser.add_argument("--encoder", help="as for newsprism; LaBSE by default")
    return parser


def read_rows(data, name, split):
    with gzip.open(data / name / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_corpus_articles(data, name, split):
    return [parse_article(row, RECEIVED_AT) for row in read_rows(data, name, split)]


class DiskCachedEncoder(Encoder):
    """The encoder with a disk cache, for quality benchmarks only: it invalidates timings."""

    def __init__(self, name=None):
        settings = Settings(encoder=name)
        self._encoder = load_encoder(settings)
        self.profile, self.provider = self._encoder.profile, self._encoder.provider
        self.count_tokens = self._encoder.count_tokens
        path = settings.cache / f"benchmark-vectors-{self.profile.fingerprint}.sqlite"
        self._database = sqlite3.connect(path, timeout=600, check_same_thread=False)
        # Mentions depend on the heads, so each pair of heads has its own table.
        heads = find_heads(self.profile.fingerprint, settings.heads)
        self._mentions_table = f"mentions_{heads.compute_version() if heads else 'none'}"
        for table in ("vectors", self._mentions_table):
            self._database.execute(f"CREATE TABLE IF NOT EXISTS {table} (text PRIMARY KEY, value)")

    def encode(self, texts):
        vectors = list(map(unpack_vector, self._read_values("vectors", list(texts))))
        return np.array(vectors, np.float32).reshape(len(texts), self.profile.dimensions)

    def encode_and_tag(self, texts):
        values = self._read_values(self._mentions_table, list(texts))
        return self.encode(texts), [msgspec.json.decode(value, type=Mentions) for value in values]

    def _read_values(self, table, texts):
        """Yield the value of each text in `table`. Fill both tables for the texts that it lacks."""
        for start in range(0, len(texts), 1024):
            chunk = texts[start : start + 1024]
            query = f"SELECT * FROM {table} WHERE text IN ({','.join('?' * len(chunk))})"
            cached = dict(self._database.execute(query, chunk))
            if missing := [text for text in chunk if text not in cached]:
                self._store_results(missing)
                cached = dict(self._database.execute(query, chunk))
            yield from (cached[text] for text in chunk)

    def _store_results(self, texts):
        vectors, mentions = self._encoder.encode_and_tag(texts)
        values_by_table = {
            "vectors": map(pack_vector, vectors),
            self._mentions_table: map(msgspec.json.encode, mentions),
        }
        with self._database:
            for table, values in values_by_table.items():
                rows = zip(texts, values, strict=True)
                self._database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)
