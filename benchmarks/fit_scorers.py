"""Fit the weights of the story scorer or the topic scorer, and write them into the package.

Only the rows that may be tuned on are used: 9 November of world-days, the tuning part of the
look-alike set, and the start of every other set. The thresholds and the choice of features are
read from the existing file.
"""

import math
import random
from pathlib import Path

import msgspec

from benchmarks.clustering import run_gate
from benchmarks.corpus import (
    RECEIVED_AT,
    DiskCachedEncoder,
    create_parser,
    read_corpus_articles,
    read_rows,
)
from benchmarks.lookalikes import load_lookalikes
from newsprism.clustering import fitting
from newsprism.clustering.fitting import Answer, LabeledStream, fit_parameters
from newsprism.clustering.member import Member
from newsprism.clustering.scorer import load_parameters
from newsprism.intake import parse_article
from newsprism.settings import Settings

# A pair of different events in one thread counts this much, as a positive example for stories.
THREAD_WEIGHT = 0.3
SECTION_TARGET = 0.3  # assumed probability that two near articles of one section share a topic


def get_first_third(items):
    return items[: len(items) // 3]


def get_world_answer(meta):
    return Answer(meta["gold_event"], meta["gold_thread"]) if "gold_event" in meta else None


def get_story_answer(meta):
    return Answer(meta["gold_story"], meta["gold_story"])


def build_stream(items, get_answer, weight, **options):
    answers = {item.article.key: get_answer(item.article.meta) for item in items}
    labeled = {key: answer for key, answer in answers.items() if answer}
    return LabeledStream([Member.from_event(item) for item in items], labeled, weight, **options)


def load_top_stories(data, batch_index):
    day = read_corpus_articles(data, "top-stories", "all")
    batch = sorted({article.meta["batch"] for article in day})[batch_index]
    return [article for article in day if article.meta["batch"] == batch]


def load_pairs(data):
    """Return the articles of 800 pairs. Only the two articles of a pair give an example."""
    by_key = {}
    for index, pair in enumerate(read_rows(data, "article-pairs", "train")[:1600:2]):
        for side, row in enumerate((pair["a"], pair["b"])):
            event, thread = (side * (pair["gold_overall"] > limit) for limit in (1.5, 2.5))
            gold = {"event": f"{index} {event}", "thread": f"{index} {thread}", "scope": index}
            article = parse_article(row | gold, RECEIVED_AT)
            by_key.setdefault(article.key, article)
    return sorted(by_key.values(), key=lambda article: article.time)


def build_story_streams(data, judge):
    day, _ = judge(read_corpus_articles(data, "world-days", "nov-09"))
    generator = random.Random(0)
    sparse = [i for i in day if "gold_event" in i.article.meta or generator.random() < 0.25]
    yield build_stream(day, get_world_answer, 0.55, thread_weight=THREAD_WEIGHT)
    yield build_stream(sparse[::-1], get_world_answer, 0.3, thread_weight=THREAD_WEIGHT)
    for stream, weight in (
        (load_lookalikes("tuning", 0), 0.08),
        (load_lookalikes("tuning", 1), 0.08),
        (get_first_third(read_corpus_articles(data, "story-stream", "all")), 0.15),
        (get_first_third(read_corpus_articles(data, "parallel-news", "all")), 0.1),
        (load_top_stories(data, 0), 0.03),
        (load_top_stories(data, 1), 0.03),
        (read_corpus_articles(data, "wikinews", "all")[:1000], 0.04),
    ):
        yield build_stream(judge(stream)[0], get_story_answer, weight)
    pairs, _ = judge(load_pairs(data))
    yield build_stream(
        pairs,
        lambda meta: Answer(meta["event"], meta["thread"], meta["scope"]),
        0.02,
        thread_weight=THREAD_WEIGHT,
    )


def build_topic_streams(data, judge):
    _, day = judge(read_corpus_articles(data, "world-days", "nov-09"))
    yield build_stream(day, get_world_answer, 0.4)
    slavic, _ = judge(get_first_third(read_corpus_articles(data, "slavic-topics", "all")))
    yield build_stream(slavic, lambda meta: Answer(meta["gold_topic"], meta["gold_topic"]), 0.25)
    _, wire = judge(get_first_third(read_corpus_articles(data, "mixed-wire", "all")))
    yield build_stream(
        wire, lambda meta: Answer(object(), meta["gold_section"]), 0.2, thread_target=SECTION_TARGET
    )
    yield build_stream(judge(load_top_stories(data, 0))[0], get_story_answer, 0.08)
    stream, _ = judge(get_first_third(read_corpus_articles(data, "story-stream", "all")))
    yield build_stream(stream, get_story_answer, 0.07)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("stage", choices=["stories", "topics"])
    options = parser.parse_args()
    encoder = DiskCachedEncoder(options.encoder)
    is_stories = options.stage == "stories"
    build_streams = build_story_streams if is_stories else build_topic_streams
    streams = build_streams(options.data, lambda items: run_gate(items, encoder, options.encoder))
    horizon = Settings().story_hours * 3600 if is_stories else math.inf
    initial = load_parameters(options.stage)
    parameters = fit_parameters(initial, list(streams), encoder.profile, horizon)
    output_path = Path(fitting.__file__).with_name(f"{options.stage}.json")
    output_path.write_bytes(msgspec.json.format(msgspec.json.encode(parameters)) + b"\n")
    print(f"wrote {output_path}")


if __name__ == "__main__":
    main()
