"""How well a watch learns from verdicts on an ambiguous name. The labels are model-labelled.

python -m benchmarks.relevance --data DIR
"""

import random
import re
from collections import defaultdict

import numpy as np

from benchmarks.corpus import RECEIVED_AT, DiskCachedEncoder, create_parser, read_rows
from newsprism.encoding.articles import embed_articles, stack_vectors
from newsprism.intake import parse_article
from newsprism.models.questions import select_questions
from newsprism.models.relevance import RelevanceClassifier
from newsprism.settings import Settings
from newsprism.storage.queries.semantic import centre_vectors

SPLITS = [
    *(("world-days", f"nov-{day}") for day in ("09", "10", "11")),
    ("top-stories", "all"),
    ("story-stream", "all"),
    ("ag-news", "test"),
]
# Each task has its group, its name, its sample size, and the indexes of the relevant matches.
TASKS = [
    ("tuning", "Ford", 36, "1 3 4 5 6 9 10 11 15 16 18 19 21 22 23 25 26 27 31 35"),  # the carmaker
    ("tuning", "Ford", 36, "0 2 7 8 12 13 14 17 20 24 28 30 32 33"),  # Ontario's premier
    ("tuning", "Delta", 36, "1 2 3 4 7 14 15 18 19 21 23 25 28 29 31 33 35"),  # the airline
    ("tuning", "Jordan", 36, "0 1 3 4 7 14 15 16 17 21 22 25 26 28 29 32 35"),  # the country
    ("tuning", "Orange", 36, "3 9 11 12 16 18 28 30 33"),  # the operator
    ("tuning", "Georgia", 36, " ".join(map(str, set(range(36)) - {2, 8, 22}))),  # the US state
    ("Visa", "Visa", 60, "0 4 17 19 27 29 31 45 47 50 52 53 58"),
    ("Shell", "Shell", 36, "2 3 4 5 6 8 9 10 11 13 14 16 18 20 21 23"),
]
TRIAL_COUNT = 20


def sample_matches(rows, name, size):
    """Return a seeded sample of the articles with `name`, one for each headline."""
    pattern, matches = re.compile(rf"\b{name}s?\b", re.IGNORECASE), {}
    for row in rows:
        text = f"{row.get('title') or ''} {(row.get('body') or '')[:600]}"
        if name.lower() in text.lower() and pattern.search(text):
            matches.setdefault(row.get("title") or text[:80], row)
    sample = list(matches.values())
    random.Random(0).shuffle(sample)
    return [parse_article(row, RECEIVED_AT) for row in sample[:size]]


def iter_answer_sets(items, labels):
    """Yield each scenario with the indexes that get a verdict, for several orders of `items`."""
    for seed in range(TRIAL_COUNT):
        order = list(range(len(items)))
        random.Random(seed).shuffle(order)
        shuffled = [items[index] for index in order]
        indexes = select_questions(shuffled, np.full(len(items), 0.5), [], [], 12)
        for count in (6, 12):
            yield f"{count} answers", [order[index] for index in indexes[:count]]
        for count in (1, 8):
            yield f"{count} rejected", [index for index in order if not labels[index]][:count]


def main():
    options = create_parser(__doc__).parse_args()
    encoder, outcomes = DiskCachedEncoder(options.encoder), defaultdict(list)
    rows = [row for name, split in SPLITS for row in read_rows(options.data, name, split)]
    for group, name, size, relevant in TASKS:
        items = embed_articles(sample_matches(rows, name, size), encoder, Settings())
        vectors = centre_vectors(stack_vectors(items), encoder.profile)
        labels = np.isin(range(len(items)), list(map(int, relevant.split())))
        for scenario, answered in iter_answer_sets(items, labels):
            examples, is_accepted = vectors[answered], labels[answered]
            classifier = RelevanceClassifier.fit(examples[is_accepted], examples[~is_accepted])
            pairs = np.column_stack([labels, classifier.predict(vectors)])
            outcomes[group, scenario].append(np.delete(pairs, answered, axis=0))
    for (group, scenario), trials in outcomes.items():
        labels, is_kept = np.vstack(trials).T
        print(
            f"{group}, {scenario}: precision {labels.mean():.2f} -> {labels[is_kept].mean():.2f}, "
            f"recall {is_kept[labels].mean():.2f}"
        )


if __name__ == "__main__":
    main()
