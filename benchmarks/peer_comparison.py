"""Throughput against the peers. Runs alternate, because a shared machine's speed drifts."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import corpus, limit, workloads
from benchmarks.timing import format_median_and_range, measure_rate
from newsprism.app.api import Monitor
from newsprism.encoding import load_encoder
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings

BACKENDS = ["torch", "onnx", "openvino"]
BATCH_SIZES = [16, 32]  # The peer runs at the better of these.
ROUND_COUNT = 3
HEADLINE_COUNT = 500  # per round, for the peer and for the embedder
PIPELINE_HEADLINES = 2500  # more, to amortise the pipeline's first and last batch
PEER_ARTICLES, PIPELINE_ARTICLES = 48, 600  # The peer embeds 256 tokens of each full article.


@dataclass
class PeerComparison:
    """Each public method is a part of `benchmarks.speed`."""

    data: Path
    peers: Path
    directory: Path
    headlines: list
    articles: list

    def compare_embedder(self):
        self._compare_embedders(
            {"Latin": self._select_script("Latin"), "58 languages": self.headlines}
        )

    def compare_scripts(self):
        self._compare_embedders({name: self._select_script(name) for name in ("Cyrillic", "CJK")})

    def compare_pipeline(self):
        latin = self._select_script("Latin")
        measure = partial(self._measure_pipeline, None, latin)
        self._run_alternating({"Latin": (latin[:HEADLINE_COUNT], {"pipeline": measure})})

    def compare_full_articles(self):
        texts = [
            f"{article['title']}\n{article['body']}" for article in self.articles[:PEER_ARTICLES]
        ]
        measure = partial(self._measure_pipeline, None, self.articles[:PIPELINE_ARTICLES])
        self._run_alternating({"full articles": (texts, {"pipeline": measure})})

    def compare_fast(self):
        headlines = self.headlines[:PIPELINE_HEADLINES]
        measurements = {
            "embedder, fast": partial(measure_embedder, "fast", headlines[:HEADLINE_COUNT]),
            "pipeline, fast": partial(self._measure_pipeline, "fast", headlines),
        }
        self._run_alternating({"58 languages": (headlines[:HEADLINE_COUNT], measurements)})

    def compare_backends(self):
        """Compare the peer's backends with each other, and all vectors with torch's."""
        texts, rows = self.headlines[:HEADLINE_COUNT], []
        for backend in BACKENDS:
            with self._start_peer() as run_task:
                result = run_task("embed", texts, **self._make_job(backend, BATCH_SIZES[-1]))
            cosines = self._format_cosines(np.load(self.directory / f"{backend}.npy"))
            rows.append((backend, result["rate"], round(result["megabytes"]), cosines))
        print_table(["sentence-transformers", "headlines/s", "MB", "cosine"], rows)
        print(
            f"\nnewsprism's cosine: {self._format_cosines(load_encoder(Settings()).encode(texts))}"
        )

    def compare_systems(self):
        """Compare whole systems on the same headlines."""
        texts = self.headlines[:1000]
        known, unknown = (corpus.read_rows(self.data, "mm18x58", s) for s in ("train", "off-topic"))
        examples = [(row["title"], "".join(row["labels"])) for row in known[::16] + unknown[::40]]
        with self._start_peer() as run_task:
            bertopic = run_task("bertopic", texts)
            paper = run_task("paper", texts, training=list(zip(*examples, strict=True)))
        rates = {
            "newsprism": self._measure_pipeline(None, texts),
            "BERTopic, batch, on OpenVINO": bertopic["rate"],
            f"the paper's system, its first {paper['count']}": paper["rate"],
        }
        print_table(["system", "headlines a second"], rates.items())

    def _compare_embedders(self, sets):
        sets = {name: texts[:HEADLINE_COUNT] for name, texts in sets.items()}
        self._run_alternating(
            {
                name: (texts, {"embedder": partial(measure_embedder, None, texts)})
                for name, texts in sets.items()
            }
        )
        for name, texts in sets.items():
            print(f"Compute bound, {name}: {limit.estimate_max_rate(Settings(), texts):.0f}")

    def _run_alternating(self, cases):
        """`cases` maps a name to the peer's texts and to newsprism's rate functions."""
        rows = []
        with self._start_peer() as run_task:

            def measure_peer(texts, batch_size):
                return run_task("embed", texts, **self._make_job("openvino", batch_size))["rate"]

            for name, (texts, measurements) in cases.items():
                batch_size = max(BATCH_SIZES, key=partial(measure_peer, texts[: len(texts) // 2]))
                rounds = [
                    [
                        measure_peer(texts, batch_size),
                        *(measure() for measure in measurements.values()),
                    ]
                    for _ in range(ROUND_COUNT)
                ]
                peer_rates, *own_rates = np.array(rounds).T
                for component, rates in zip(measurements, own_rates, strict=True):
                    ratio = format_median_and_range(rates / peer_rates)
                    rows.append(
                        (component, name, round(median(rates)), round(median(peer_rates), 1), ratio)
                    )
        print_table(["newsprism", "texts", "texts/s", "OpenVINO", "ratio"], rows)

    def _select_script(self, script):
        return workloads.group_by_script(self.headlines[:-300], PIPELINE_HEADLINES)[script]

    def _measure_pipeline(self, encoder, records):
        """Return the rate of the Python API, after a warm-up on other headlines."""
        with Monitor(encoder=encoder) as monitor:
            list(monitor.label(self.headlines[-300:]))
            return measure_rate(lambda batch: list(monitor.label(batch)), records)

    def _make_job(self, backend, batch_size):
        vectors = str(self.directory / f"{backend}.npy")
        return {"backend": backend, "batch_size": batch_size, "vectors": vectors}

    def _format_cosines(self, vectors):
        cosines = (vectors * np.load(self.directory / "torch.npy")).sum(axis=1)
        return f"{cosines.mean():.4f}, at worst {cosines.min():.4f}"

    @contextmanager
    def _start_peer(self):
        """Yield a function that gives a task to a process in the peers' environment."""
        command = [self.peers / "bin" / "python", "-P", Path(__file__).with_name("peers.py")]
        log, exports = self.directory / "peer.log", str(Settings().cache / "peers")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with log.open("w") as errors, subprocess.Popen(command, stderr=errors, **pipes) as peer:

            def run_task(task, texts, **job):
                job |= {"task": task, "texts": texts, "exports": exports}
                print(json.dumps(job), file=peer.stdin, flush=True)
                return json.loads(peer.stdout.readline() or sys.exit(log.read_text()))

            yield run_task


def measure_embedder(encoder, texts):
    """Return the embedding rate of a newly loaded encoder, whose cache is empty."""
    return measure_rate(load_encoder(Settings(encoder=encoder)).encode, texts)
