"""Measure the quality of discovered topics and their names, or the clusterer's rate."""

import random
import time
from collections import Counter, defaultdict

from benchmarks.corpus import DiskCachedEncoder, create_parser, read_corpus_articles
from newsprism.app.wiring import create_wiring
from newsprism.core.events import Article, New, Translated, Translation
from newsprism.encoding.articles import embed_articles
from newsprism.intake import read_articles
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from tests.harness.streams import (
    compute_b_cubed,
    compute_purity_and_coverage,
    discover_topics,
    open_clusterers,
    run_batches,
)

NAME_COUNT = 30
SMALL_TOPIC_SIZE, BACKGROUND_SIZE = 15, 5000


def run_gate(rows, encoder, name):
    """Return the articles with the default model's verdicts, and those of them that are new."""
    with create_wiring(Settings(encoder=name)) as wiring:
        wiring.encoder = encoder
        verdicts = run_batches(
            [wiring.create_stage("gate")], embed_articles(rows, encoder, wiring.settings)
        )
    items = [
        Translated(event.article, event.embedding, event.verdict, Translation("off"))
        for event in verdicts
    ]
    return items, [item for item, event in zip(items, verdicts, strict=True) if type(event) is New]


def get_gold_labels(items, field):
    return [item.article.meta[field] for item in items]


def get_ids(topics):
    return [topic.id for topic in topics]


def generate_wire_rows(items, new, topics):
    """The last two thirds are scored within the topics of the whole stream."""
    predicted, gold, third = get_ids(topics), get_gold_labels(new, "gold_section"), len(new) // 3
    whole, rest = (
        compute_purity_and_coverage(predicted, gold),
        compute_purity_and_coverage(predicted, gold, third),
    )
    largest = max(Counter(predicted).values())
    yield "mixed-wire, purity", f"{whole[0]:.3f}", f"{rest[0]:.3f}"
    yield "mixed-wire, coverage", f"{whole[1]:.3f}", f"{rest[1]:.3f}"
    yield "mixed-wire, largest topic", f"{largest} ({largest / len(items):.1%})", ""


def generate_slavic_rows(items, encoder):
    gold, third = get_gold_labels(items, "gold_topic"), len(items) // 3
    predicted = get_ids(discover_topics(items, encoder, named=False))
    scores = compute_b_cubed(predicted, gold), compute_b_cubed(predicted[third:], gold[third:])
    yield "slavic-topics, B-cubed F1", *(f"{score:.3f}" for score in scores)
    brexit = [item for item, answer in zip(items, gold, strict=True) if answer == "brexit"]
    largest = max(Counter(get_ids(discover_topics(brexit, encoder, named=False))).values())
    yield "Brexit's articles alone, in the largest topic", f"{largest} of {len(brexit)}", ""


def generate_small_topic_rows(slavic, stream, encoder):
    """Shuffle a few articles on each of four subjects into a stream of other articles."""
    groups = defaultdict(list)
    for item in slavic:
        groups[item.article.meta["gold_topic"]].append(item)
    large = [item for name in ("brexit", "nord_stream", "covid-19") for item in groups.pop(name)]
    small = {subject: group[-SMALL_TOPIC_SIZE:] for subject, group in groups.items()}
    mixed = (
        large
        + stream[len(large) - BACKGROUND_SIZE :]
        + [item for group in small.values() for item in group]
    )
    random.Random(0).shuffle(mixed)
    keys = (item.article.key for item in mixed)
    topics = dict(zip(keys, discover_topics(mixed, encoder), strict=True))
    for subject, group in small.items():
        predicted = [topics[item.article.key] for item in group]
        ((id, member_count),) = Counter(get_ids(predicted)).most_common(1)
        topic = predicted[get_ids(predicted).index(id)]
        yield (
            subject,
            f"{member_count} of {len(group)}",
            f"{member_count / topic.size:.2f}",
            topic.name,
        )


def format_largest_names(topics):
    distinct = sorted({topic.id: topic for topic in topics}.values(), key=lambda topic: -topic.size)
    return "; ".join(f"{topic.name} ({topic.size})" for topic in distinct[:NAME_COUNT])


def measure_rate(items, encoder):
    """Return the articles a second that one clusterer places and stores, naming aside."""
    with open_clusterers(encoder, named=False) as stages:
        run_batches(stages, items[:1])  # The first batch also loads the word lists.
        started = time.perf_counter()
        run_batches(stages, items[1:])
        return f"{(len(items) - 1) / (time.perf_counter() - started):,.0f}"


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--speed", action="store_true", help="time the clusterer instead")
    options = parser.parse_args()
    encoder = DiskCachedEncoder(options.encoder)
    (wire, new_wire), (slavic, _), (_, new_stream) = (
        run_gate(read_corpus_articles(options.data, name, "all"), encoder, options.encoder)
        for name in ("mixed-wire", "slavic-topics", "story-stream")
    )
    if options.speed:
        sets = {"story-stream": new_stream, "mixed-wire": new_wire, "slavic-topics": slavic}
        rows = [(name, measure_rate(items, encoder)) for name, items in sets.items()]
        return print_table(["data", "articles a second"], rows)

    wire_topics = discover_topics(new_wire, encoder)
    rows = [
        *generate_wire_rows(wire, new_wire, wire_topics),
        *generate_slavic_rows(slavic, encoder),
    ]
    print_table(["measure", "all rows", "last two thirds"], rows)
    print()
    rows = generate_small_topic_rows(slavic, new_stream, encoder)
    print_table([f"{SMALL_TOPIC_SIZE} among {BACKGROUND_SIZE}", "together", "purity", "name"], rows)

    feeds = [item for item in read_articles([str(options.data / "feeds")]) if type(item) is Article]
    _, new_feeds = run_gate(feeds, encoder, options.encoder)
    print(f"\nmixed-wire: {format_largest_names(wire_topics)}")
    for name, items in (("story-stream", new_stream), ("feeds", new_feeds)):
        print(f"\n{name}: {format_largest_names(discover_topics(items, encoder))}")


if __name__ == "__main__":
    main()
