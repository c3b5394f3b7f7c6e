"""Run one real day through the whole pipeline, score its stories, and list the largest clusters."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from benchmarks.corpus import DiskCachedEncoder, create_parser, read_corpus_articles
from newsprism.app.runners.embedded import BATCH_SIZE, Pipeline
from newsprism.app.wiring import create_wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.storage.articles import get_article_numbers, read_labeled

STORY_COUNT, TOPIC_COUNT = 20, 30
MIN_PURITY = 0.8
PAIR_FILTERS = {
    "all": lambda article, other: True,
    "English": lambda article, other: article.language == "en",
    "Chinese": lambda article, other: article.language == "zh",
    "Korean": lambda article, other: article.language == "ko",
    "across languages": lambda article, other: article.language != other.language,
}


def label_day(articles, encoder_name, state_directory):
    """Return the stored articles after a run on an empty state, without their gold labels."""
    unlabeled = [replace(article, meta={}) for article in articles]
    batches = (unlabeled[i : i + BATCH_SIZE] for i in range(0, len(unlabeled), BATCH_SIZE))
    with create_wiring(Settings(encoder=encoder_name, state=state_directory)) as wiring:
        wiring.encoder = DiskCachedEncoder(encoder_name)
        keys = [article.key for article in Pipeline(wiring).stream(batches)]
        with wiring.state.database.read() as connection:
            numbers = get_article_numbers(connection, keys)
            return read_labeled(connection, [numbers[key] for key in keys])


def compute_agreement(sample, get_group, get_value, includes_pair):
    """Return the mean share of the other articles in an article's group that have its value."""
    groups = defaultdict(list)
    for article in sample:
        groups[get_group(article)].append(article)
    shares = [
        fmean(get_value(other) == get_value(article) for other in others)
        for group in groups.values()
        for article in group
        if (others := [o for o in group if o is not article and includes_pair(article, o)])
    ]
    return fmean(shares or [0])


def print_scores(labeled, gold_by_id):
    """Precision is against gold threads and recall against gold events, so either grain scores."""
    sample = [article for article in labeled if article.id in gold_by_id]
    events, threads = (
        {id: gold[field] for id, gold in gold_by_id.items()}
        for field in ("gold_event", "gold_thread")
    )
    rows = []
    for name, pair_filter in PAIR_FILTERS.items():
        precision = compute_agreement(
            sample, lambda a: a.story.id, lambda a: threads[a.id], pair_filter
        )
        recall = compute_agreement(
            sample, lambda a: events[a.id], lambda a: a.story.id, pair_filter
        )
        f1 = 2 * precision * recall / (precision + recall)
        rows.append((name, f"{precision:.3f}", f"{recall:.3f}", f"{f1:.3f}"))
    print_table(["pairs", "precision", "recall", "F1"], rows)

    thread_counts = defaultdict(Counter)
    for article in sample:
        thread_counts[article.story.id][threads[article.id]] += 1
    sizes = Counter(article.story.id for article in labeled)
    largest = [thread_counts[id] for id, _ in sizes.most_common() if id in thread_counts]
    pure_count = sum(max(c.values()) >= MIN_PURITY * c.total() for c in largest[:STORY_COUNT])
    print(f"\n{pure_count} of the {STORY_COUNT} largest stories are pure")


def print_largest(kind, labels, count):
    sizes = Counter((label.id, label.name) for label in labels)
    print()
    print_table(["articles", kind], [(size, name) for (_, name), size in sizes.most_common(count)])


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--day", default="nov-10")
    parser.add_argument("--state", type=Path, help="new directory in which to keep the state")
    options = parser.parse_args()
    articles = read_corpus_articles(options.data, "world-days", options.day)
    labeled = label_day(articles, options.encoder, options.state)
    if gold_by_id := {a.id: a.meta for a in articles if "gold_event" in a.meta}:
        print_scores(labeled, gold_by_id)
    print_largest("story", (article.story for article in labeled), STORY_COUNT)
    print_largest("topic", (a.topics[0] for a in labeled if a.status == "new"), TOPIC_COUNT)


if __name__ == "__main__":
    main()
