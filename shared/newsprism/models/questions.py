"""Selection of the articles to ask a person about: informative, and unlike each other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.core.events import Embedded
from newsprism.encoding.articles import stack_vectors
from newsprism.text.headlines import extract_headline
from newsprism.text.words import tokenize_words

MIN_ACCEPTED_FOR_UNCERTAINTY_SAMPLING = 6
SHORTLIST_SIZE = 500  # the most informative candidates, among which variety is sought
NAME_DECAY = 0.6  # for each earlier question that has the candidate's most repeated name
MIN_DISCOUNT = 0.2  # This bound keeps an irrelevant article from winning by novelty alone.
MAX_NAME_SHARE = 0.9  # A name in a larger share of the shortlist is the subject itself.


def select_questions(
    candidates: Sequence[Embedded],
    probabilities: Floats,
    accepted: Sequence[Embedded],
    rejected: Sequence[Embedded],
    count: int,
) -> list[int]:
    """Return the indexes of the next `count` `candidates` to accept or reject, best first.

    Rank by `probabilities` until most answers are positive, and then by uncertainty. As in maximal
    marginal relevance, discount the names and the meaning of answered and selected articles.
    """
    answered = [*accepted, *rejected]
    min_accepted = max(MIN_ACCEPTED_FOR_UNCERTAINTY_SAMPLING, 2 * len(rejected) + 1)
    uncertainties = np.minimum(probabilities, 1 - probabilities)
    gains = uncertainties if len(accepted) >= min_accepted else probabilities
    indexes = sorted(find_unanswered(candidates, answered), key=lambda index: -gains[index])
    if not (indexes := indexes[:SHORTLIST_SIZE]):
        return []
    items, gains = [*(candidates[index] for index in indexes), *answered], gains[indexes]
    vectors = stack_vectors(items)
    vectors = normalize_vectors(vectors - vectors.mean(axis=0))
    name_sets = _extract_names(items)

    asked_rows = list(range(len(indexes), len(items)))
    selected = []
    for _ in range(min(count, len(indexes))):
        name_counts = Counter(name for row in asked_rows for name in name_sets[row])
        repeats = [max(map(name_counts.__getitem__, names), default=0) for names in name_sets]
        cosines = (vectors @ vectors[asked_rows].T).max(axis=1, initial=0)
        discounts = NAME_DECAY ** np.array(repeats) * (1 - cosines**2)
        scores = gains * np.maximum(discounts[: len(indexes)], MIN_DISCOUNT)
        scores[asked_rows[len(answered) :]] = -1
        asked_rows.append(int(np.argmax(scores)))
        selected.append(indexes[asked_rows[-1]])
    return selected


def find_unanswered(candidates: Sequence[Embedded], answered: Sequence[Embedded]) -> list[int]:
    """Return the first index in `candidates` of each passage that is not in `answered`."""
    passages = {item.embedding.passage for item in answered}
    first_indexes: dict[str, int] = {}
    for index, item in enumerate(candidates):
        first_indexes.setdefault(item.embedding.passage, index)
    return [index for passage, index in first_indexes.items() if passage not in passages]


def _extract_names(items: Sequence[Embedded]) -> list[set[str]]:
    """Return each headline's capitalised words that no headline of `items` has in lower case."""
    word_lists = [tokenize_words(extract_headline(item.article)) for item in items]
    name_sets = [{word.lower() for word in words if word[0].isupper()} for words in word_lists]
    counts = Counter(name for names in name_sets for name in names)
    excluded = {name for name, count in counts.items() if count > MAX_NAME_SHARE * len(items)}
    excluded.update(word for words in word_lists for word in words if word.islower())
    return [names - excluded for names in name_sets]
