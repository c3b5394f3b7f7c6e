"""Measures reading speed, language detection, and how often a reused id loses an article."""

import csv
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from benchmarks import corpus
from newsprism.intake import parse_article, read_articles
from newsprism.intake.identity import create_version, resolve_identity
from newsprism.text.language import detect_language

PAIR_COUNT = 20_000


def measure_read_rate(path):
    """Return the articles read per second of CPU time, in the best of three runs."""
    best = 0.0
    for _ in range(3):
        started = time.process_time()
        count = sum(1 for _ in read_articles([str(path)]))
        best = max(best, count / (time.process_time() - started))
    return best


def write_csv(articles, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", "source", "date"])
        for article in articles:
            writer.writerow(
                [
                    article.id,
                    article.title,
                    article.source,
                    f"{article.published_at:%d/%m/%Y %H:%M}",
                ]
            )
    return path


def write_rss(articles, path):
    items = "".join(
        f"<item><title>{escape(article.title)}</title><link>https://wire.example/{number}</link>"
        f"<pubDate>{article.published_at:%a, %d %b %Y %H:%M:%S} GMT</pubDate></item>"
        for number, article in enumerate(articles)
    )
    path.write_text(f"<rss><channel><title>Wire</title>{items}</channel></rss>", encoding="utf-8")
    return path


def measure_language_accuracy(articles, case=str):
    """Return the fraction of articles whose language is detected correctly from the headline."""
    agreed = sum(detect_language(case(article.title)) == article.language for article in articles)
    return agreed / len(articles)


def count_false_edits(articles, dates):
    """Count the random pairs of different articles in which the second would replace the first.

    Both get the same row number and source, and no URL, which is the hardest case for the rule.
    """
    generator, false_edit_count = random.Random(0), 0
    for _ in range(PAIR_COUNT):
        first, second = (
            parse_article(
                {"id": "1", "title": article.title, "body": article.body, "date": date}, 0
            )
            for article, date in zip(generator.sample(articles, 2), dates, strict=True)
        )
        is_edit = resolve_identity(second, [create_version(first)]).key == first.key
        false_edit_count += is_edit and first.title != second.title
    return false_edit_count


def main():
    data = corpus.create_parser(__doc__).parse_args().data
    stream = corpus.read_corpus_articles(data, "story-stream", "all")
    for name, split in [("story-stream", "all"), ("mm18x58", "test"), ("bbc", "test")]:
        speed = measure_read_rate(data / name / f"{split}.jsonl.gz")
        print(f"reading {name}: {speed:,.0f} articles/s")
    with TemporaryDirectory() as directory:
        for write, name in [(write_csv, "news.csv"), (write_rss, "news.rss")]:
            speed = measure_read_rate(write(stream, Path(directory, name)))
            print(f"reading story-stream as {name}: {speed:,.0f} articles/s")
    held_out = stream[len(stream) // 3 :]
    multilingual = corpus.read_corpus_articles(data, "mm18x58", "test")
    for name, articles in [("story-stream, last two thirds", held_out), ("mm18x58", multilingual)]:
        undated = count_false_edits(articles, [None, None])
        dated = count_false_edits(articles, ["2027-01-04", "2027-01-05"])
        print(
            f"false edits in {PAIR_COUNT:,} pairs, {name}: {undated} undated, {dated} a day apart"
        )
    for name, accuracy in {
        "story-stream": measure_language_accuracy(stream),
        "story-stream, last two thirds": measure_language_accuracy(held_out),
        "the same in Title Case": measure_language_accuracy(held_out, str.title),
        "the same in capitals": measure_language_accuracy(held_out, str.upper),
        "mm18x58 test": measure_language_accuracy(multilingual),
        "masakhanews test": measure_language_accuracy(
            corpus.read_corpus_articles(data, "masakhanews", "test")
        ),
    }.items():
        print(f"language, {name}: {accuracy:.3f}")


if __name__ == "__main__":
    main()
