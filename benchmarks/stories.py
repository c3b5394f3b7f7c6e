"""Measure story quality in several arrival orders, emerging events, and predicted reach."""

import random
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.corpus import DiskCachedEncoder, create_parser, read_corpus_articles
from benchmarks.lookalikes import load_lookalikes
from newsprism.app.memory import raise_gc_thresholds
from newsprism.app.wiring import create_wiring
from newsprism.archive.rebuild import rebuild
from newsprism.core.arrays import limit_blas_threads
from newsprism.core.events import Classified, Labeled, StoryEvent, TopicLabel, Verdict
from newsprism.encoding.articles import embed_articles
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.storage.header import claim_encoder
from tests.harness.streams import compute_b_cubed, run_batches

SEED_COUNT = 5  # The look-alike set is run in this many random orders.


def track_stories(items, profile):
    """Return the articles with their final stories, the events, and the tracker's CPU seconds."""
    topics, verdict = [TopicLabel("news", "news", 1.0)], Verdict(0.0, "none")
    known = [Classified(item.article, item.embedding, verdict, "known", topics) for item in items]
    with create_wiring(Settings()) as wiring, limit_blas_threads(), raise_gc_thresholds():
        with wiring.open_state(create=True).database.write() as connection:
            claim_encoder(connection, profile)
        tracker, start = wiring.create_tracker(writes=True), time.process_time()
        outputs = run_batches([tracker], known)
        seconds = time.process_time() - start
    events = [output for output in outputs if isinstance(output, StoryEvent)]
    labeled = (output for output in outputs if isinstance(output, Labeled))
    final = {article.key: article for article in rebuild(labeled, [], events)}
    return [final[item.article.key] for item in items], events, seconds


def compute_story_f1(labeled):
    return compute_b_cubed(
        [article.story.id for article in labeled],
        [article.meta["gold_story"] for article in labeled],
    )


def format_f1_columns(labeled):
    return (
        f"{compute_story_f1(labeled):.3f}",
        f"{compute_story_f1(labeled[len(labeled) // 3 :]):.3f}",
    )


def stretch_times(items, factor):
    start = items[0].article.time
    times = (datetime.fromtimestamp(start + factor * (i.article.time - start), UTC) for i in items)
    return [
        replace(item, article=replace(item.article, published_at=stretched_time))
        for item, stretched_time in zip(items, times, strict=True)
    ]


def find_emerging_stories(labeled):
    sources = defaultdict(set)
    for article in labeled:
        sources[article.meta["gold_story"]].add(article.source)
    return {story for story, names in sources.items() if len(names) >= 3}


def format_emerging_f1(labeled, events, start):
    """An alert stands for the true story of most of its articles so far. A second one is false."""
    members, redirects = defaultdict(list), {e.story: e.into for e in events if e.into}
    for article in labeled:
        members[article.story.id].append(article)
    first_by_story = {a.meta["gold_story"]: a.published_at for a in reversed(labeled)}
    alerted = []
    for event in (event for event in events if event.type == "emerging"):
        story = event.story
        while story in redirects:
            story = redirects[story]
        earlier_stories = (
            a.meta["gold_story"] for a in members[story] if a.published_at <= event.time
        )
        alerted.append(Counter(earlier_stories).most_common(1)[0][0])
    alerted = [story for story in alerted if first_by_story[story] >= start]
    expected = {story for story in find_emerging_stories(labeled) if first_by_story[story] >= start}
    correct_count = len(expected.intersection(alerted))
    score = 2 * correct_count / (len(alerted) + len(expected))
    return (
        f"{score:.3f} (P {correct_count / len(alerted):.2f}, R {correct_count / len(expected):.2f})"
    )


def format_reach_auroc(labeled, start):
    """Score the reach that each true story's first article came out with."""
    first_by_story = {article.meta["gold_story"]: article for article in reversed(labeled)}
    expected = find_emerging_stories(labeled)
    scored = [
        (story in expected, article.story.reach)
        for story, article in first_by_story.items()
        if article.story.reach is not None and article.published_at >= start
    ]
    truth, probabilities = np.array(scored).T
    return (
        f"{roc_auc_score(truth, probabilities):.3f} (F1 {f1_score(truth, probabilities > 0.5):.2f})"
    )


def format_english_name_count(labeled):
    english = {(article.story.id, article.title) for article in labeled if article.language == "en"}
    names = {
        article.story.id: article.story.name for article in labeled if article.language == "en"
    }
    return f"{len(english & names.items())} of {len(names)}"


def generate_story_stream_rows(stream, profile):
    labeled, events, seconds = track_stories(stream, profile)
    starts = [labeled[index].published_at for index in (0, len(labeled) // 3)]
    yield "story-stream, B-cubed F1", *format_f1_columns(labeled)
    yield "emerging, F1", *(format_emerging_f1(labeled, events, start) for start in starts)
    yield "reach, AUROC", *(format_reach_auroc(labeled, start) for start in starts)
    yield "articles per CPU second", f"{len(stream) / seconds:,.0f}", ""
    stretched = track_stories(stretch_times(stream, 3), profile)[0]
    yield "story-stream, times stretched threefold", *format_f1_columns(stretched)
    orders = {
        "as two files of the same days": stream[::2] + stream[1::2],
        "newest first": stream[::-1],
        "shuffled": random.Random(0).sample(stream, len(stream)),
    }
    for name, items in orders.items():
        by_date = sorted(track_stories(items, profile)[0], key=lambda article: article.published_at)
        yield f"story-stream, {name}", *format_f1_columns(by_date)


def main():
    options = create_parser(__doc__).parse_args()
    encoder = DiskCachedEncoder(options.encoder)

    def embed(rows):
        return embed_articles(rows, encoder, Settings())

    def format_lookalike_f1(*parts):
        runs = (
            [article for part in parts for article in load_lookalikes(part, seed)]
            for seed in range(SEED_COUNT)
        )
        ordered = (embed(sorted(run, key=lambda article: article.time)) for run in runs)
        scores = [compute_story_f1(track_stories(items, encoder.profile)[0]) for items in ordered]
        return f"{np.mean(scores):.3f}"

    def format_top_stories_f1():
        by_day = defaultdict(list)
        for article in read_corpus_articles(options.data, "top-stories", "all"):
            by_day[article.meta["batch"]].append(article)
        runs = (track_stories(embed(by_day[day]), encoder.profile) for day in sorted(by_day)[-4:])
        return f"{np.mean([compute_story_f1(labeled) for labeled, _, _ in runs]):.3f}"

    stream, parallel = (
        embed(read_corpus_articles(options.data, name, "all"))
        for name in ("story-stream", "parallel-news")
    )
    translations = track_stories(parallel, encoder.profile)[0]
    rows = [
        (
            "look-alikes, B-cubed F1",
            format_lookalike_f1("tuning", "held out"),
            format_lookalike_f1("held out"),
        ),
        ("top-stories, last four days, B-cubed F1", "", format_top_stories_f1()),
        ("parallel-news, B-cubed F1", *format_f1_columns(translations)),
        ("parallel-news, stories named in English", format_english_name_count(translations), ""),
        *generate_story_stream_rows(stream, encoder.profile),
    ]
    print_table(["measure", "all rows", "rows not tuned on"], rows)


if __name__ == "__main__":
    main()
