"""The speed of every interface, against the peers. It requires an idle machine.

Each part takes about two minutes on two cores, except `systems` and `scale`.
"""

import os
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

from benchmarks import corpus, workloads
from benchmarks.peer_comparison import PeerComparison
from newsprism.rendering.terminal import print_table

ARTICLE_COUNT = 1000
DEFAULT_PARTS = ["embedder", "pipeline", "articles", "fast"]
PARTS = [*DEFAULT_PARTS, "scripts", "backends", "systems", "commands", "scale"]


class Benchmark:
    def __init__(self, options, directory):
        self.data, self.directory = options.data, directory
        self.headlines = workloads.load_headlines(self.data)
        self.articles = workloads.load_full_articles(self.data)
        comparison = PeerComparison(
            self.data, options.peers, directory, self.headlines, self.articles
        )
        self.parts = {
            "embedder": comparison.compare_embedder,
            "pipeline": comparison.compare_pipeline,
            "articles": comparison.compare_full_articles,
            "fast": comparison.compare_fast,
            "scripts": comparison.compare_scripts,
            "backends": comparison.compare_backends,
            "systems": comparison.compare_systems,
            "commands": self.time_commands,
            "scale": self.measure_scale,
        }

    def time_commands(self):
        """Time each command from the start of its process to its end, with warm caches."""
        examples = workloads.write_records(
            self.directory / "train.jsonl",
            corpus.read_rows(self.data, "bbc", "train")[:ARTICLE_COUNT],
        )
        new_topic = [
            {"title": title, "labels": ["migration"]} for title in self.migration_headlines[:50]
        ]
        model, repeated = self.directory / "model", self.headlines[:10] * (ARTICLE_COUNT // 10)
        state = ["--state", self.directory / "state"]
        commands = {
            "--help": ["--help"],
            "run, 1 headline": ["run", self.write_input("one", self.headlines[:1])],
            "run, 1 full article": ["run", self.write_input("long", self.articles[:1])],
            "run, 1,000 headlines": [
                "run",
                self.write_input("distinct", self.headlines[:ARTICLE_COUNT]),
                *state,
            ],
            "run, 10 headlines 100 times": ["run", self.write_input("repeated", repeated)],
            "run, 1,000 full articles": ["run", self.write_input("full", self.articles)],
            "embed, 1,000 headlines": [
                "embed",
                self.directory / "distinct.jsonl",
                "--out",
                self.directory / "v.npy",
            ],
            "train, 1,000 full articles": ["train", examples, "--out", model],
            "learn, 50 headlines": [
                "learn",
                self.write_input("new_topic", new_topic),
                "--model",
                model,
            ],
            "export, 1,000 headlines": ["export", *state],
            "search, a word": ["search", "NATO", *state],
            "search, by meaning": ["search", 'about:"rail strike in France"', *state],
            "trends": ["trends", "NATO", *state],
            "topics": ["topics", *state],
            "stories": ["stories", *state],
            "digest": ["digest", *state],
            "backup": ["backup", self.directory / "backup", *state],
            "audit, 1,000 full articles": ["audit", examples],
        }
        time_command("prepare")
        rows = []
        for name, arguments in commands.items():
            is_fast = name == "--help" or ", 1 " in name  # These get the median of five runs.
            rows.append(
                (name, *median_low(time_command(*arguments) for _ in range(5 if is_fast else 1)))
            )
        print_table(["command", "seconds", "peak MB"], rows)

    def measure_scale(self):
        """Measure rate and memory as one run goes from 10,000 distinct headlines to 100,000."""
        source, state = (
            self.write_input("many", workloads.load_all_headlines(self.data)[:100_000]),
            self.directory / "many",
        )
        command_line = [sys.executable, "-m", "newsprism.app", "run", source, "--state", state]
        rows, started = [], time.perf_counter()
        with subprocess.Popen(
            command_line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            for output_count, _ in enumerate(process.stdout, 1):
                if output_count % 10_000 == 9_500:  # The process is still running then.
                    status = dict(
                        line.split(":")
                        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
                    )
                    memory = [int(status[key].split()[0]) // 1024 for key in ("RssAnon", "RssFile")]
                if output_count % 10_000 == 0:
                    rows.append(
                        (output_count, round(10_000 / (time.perf_counter() - started)), *memory)
                    )
                    started = time.perf_counter()
        print_table(["articles", "articles/s", "private MB", "mapped MB"], rows)
        disk = sum(file.stat().st_blocks * 512 for file in state.rglob("*"))
        print(f"on disk: {disk / output_count / 1000:.1f} KB an article")
        print(
            "one more article through run: {:.1f} s".format(
                time_command("run", self.write_input("one", ["Dam fails"]), "--state", state)[0]
            )
        )

    @cached_property
    def migration_headlines(self):
        return [
            row["title"]
            for row in corpus.read_rows(self.data, "mm18x58", "valid")
            if "Migration" in row["labels"]
        ]

    def write_input(self, name, records):
        return workloads.write_records(self.directory / f"{name}.jsonl", records)


def time_command(*arguments):
    """Run a command, and return its seconds and its peak resident megabytes."""
    started = time.perf_counter()
    command_line = [Path(sys.executable).with_name("newsprism"), *arguments]
    with subprocess.Popen(
        command_line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors.decode())
    return time.perf_counter() - started, usage.ru_maxrss // 1024


def main():
    parser = corpus.create_parser(__doc__)
    parser.add_argument(
        "--peers", type=Path, default=Path(".venv-peers"), help="the peers' virtualenv"
    )
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "all"], default=DEFAULT_PARTS)
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        benchmark = Benchmark(options, Path(directory))
        for part in PARTS if "all" in options.parts else options.parts:
            print(f"\n## {part}\n", flush=True)
            benchmark.parts[part]()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
