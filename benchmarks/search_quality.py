"""Precision and recall of name queries and of `about:` queries.

Run it as `python -m benchmarks.search_quality --data DATA [--first-third] [--names-only]`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import corpus
from newsprism.core.events import Article
from newsprism.encoding.articles import embed_articles, stack_vectors
from newsprism.encoding.base import Encoder, Profile
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.storage.opening import State
from newsprism.storage.queries.articles import select_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader, open_reader
from tests.harness.synthetic import store_articles

# A model wrote this list of names that have nothing to do with the subjects of `mentions`.
# A match is false unless the article contains the name as a substring.
UNRELATED_NAMES = """Tesla Nvidia Unilever Starbucks Kellogg Nintendo Heineken Lagerfeld Federer
Beyonce Ardern Mandela Zuckerberg Spotify Pepsi Colgate Hyundai Rolex Ikea
Lego""".split()  # noqa: SIM905
MIN_STORY_SIZE = 10  # The first headline of each story of this size serves as a phrase.


@contextmanager
def open_temporary_reader(
    articles: Sequence[Article], encoder: Encoder | None = None
) -> Iterator[Reader]:
    """Yield a reader of a temporary state, in which `articles[i]` has the number `i + 1`."""
    profile = encoder.profile if encoder else Profile("none", "none", 0, np.zeros(1), 1)
    vectors = np.ones((len(articles), 1))
    if encoder:
        vectors = stack_vectors(embed_articles(articles, encoder, Settings()))
    with (
        TemporaryDirectory() as directory,
        State(Settings(state=Path(directory)), create=True) as state,
    ):
        store_articles(state, articles, vectors, profile)
        with open_reader(state, encoder.encode if encoder else None) as reader:
            yield reader


def find_matches(reader: Reader, query: str, strictness: float = 1) -> set[int]:
    return set(select_articles(reader, Filter(queries=(query,), strictness=strictness)).numbers)


def group_numbers(articles: Sequence[Article], field: str) -> dict[str, set[int]]:
    gold = defaultdict(set)
    for number, article in enumerate(articles, 1):
        value = article.meta.get(field) or []
        for label in value if isinstance(value, list) else [value]:
            gold[label].add(number)
    return gold


def score_names(articles: Sequence[Article]) -> list[object]:
    """Return the mean precision, recall and F1 of the names, and the false match count."""
    scores = []
    with open_temporary_reader(articles) as reader:
        for name, gold in group_numbers(articles, "gold_names").items():
            matches = find_matches(reader, name)
            true_positives = len(matches & gold)
            precision = true_positives / len(matches) if matches else 1
            scores.append(
                (
                    precision,
                    true_positives / len(gold),
                    2 * true_positives / (len(matches) + len(gold)),
                )
            )
        false_match_count = sum(
            name.lower() not in f"{articles[number - 1].title} {articles[number - 1].body}".lower()
            for name in UNRELATED_NAMES
            for number in find_matches(reader, name)
        )
    return [*(f"{mean(column):.3f}" for column in zip(*scores, strict=True)), false_match_count]


def score_phrases(
    articles: Sequence[Article], field: str, encoder: Encoder
) -> Iterator[list[object]]:
    """Yield, for each strictness, the mean recall and the mean false positive rate."""
    groups = {
        label.replace("_", " ") if field == "gold_topic" else articles[min(gold) - 1].title: gold
        for label, gold in group_numbers(articles, field).items()
        if len(gold) >= MIN_STORY_SIZE
    }
    with open_temporary_reader(articles, encoder) as reader:
        for strictness in (0.8, 1.0, 1.2):
            recalls, false_positive_rates = [], []
            for phrase, gold in list(groups.items())[:30]:
                query = 'about:"{}"'.format(phrase.translate(dict.fromkeys(map(ord, '"“”\\'))))
                matches = find_matches(reader, query, strictness)
                recalls.append(len(matches & gold) / len(gold))
                false_positive_rates.append(len(matches - gold) / (len(articles) - len(gold)))
            yield [strictness, f"{mean(recalls):.0%}", f"{mean(false_positive_rates):.2%}"]


def main() -> None:
    parser = corpus.create_parser(__doc__)
    parser.add_argument("--first-third", action="store_true", help="score only the rows for tuning")
    parser.add_argument("--names-only", action="store_true", help="skip the sets that need vectors")
    options = parser.parse_args()

    def load_splits(name: str) -> dict[str, list[Article]]:
        articles = corpus.read_corpus_articles(options.data, name, "all")
        third = len(articles) // 3
        if options.first_third:
            return {"first third": articles[:third]}
        return {"all": articles, "last two thirds": articles[third:]}

    rows = [[part, *score_names(articles)] for part, articles in load_splits("mentions").items()]
    print_table(["mentions", "precision", "recall", "F1", "invented matches"], rows)
    if options.names_only:
        return
    encoder = corpus.DiskCachedEncoder(options.encoder)
    rows = [
        [name, part, *row]
        for name, field in (("slavic-topics", "gold_topic"), ("story-stream", "gold_story"))
        for part, articles in load_splits(name).items()
        for row in score_phrases(articles, field, encoder)
    ]
    print_table(["set", "rows", "strictness", "its articles found", "others matched"], rows)


if __name__ == "__main__":
    main()
