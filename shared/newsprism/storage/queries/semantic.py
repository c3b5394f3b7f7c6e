"""Cross-lingual semantic matching of articles with an about: phrase.

The score is hybrid: the scaled cosine of the centred vectors, plus a bonus for the phrase's content
words. The default match threshold is 1.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.encoding.base import Profile
from newsprism.text.index_terms import fold_word, split_words
from newsprism.text.query.syntax import About, Words
from newsprism.text.stopwords import get_stop_words
from newsprism.text.words import tokenize_words

Embed = Callable[[Sequence[str]], Floats]

# Both constants were tuned on the first thirds of slavic-topics, story-stream and mixed-wire.
MATCH_DEVIATIONS = 3.0  # standard deviations of unrelated news at which the cosine scores 1
WORD_BONUS = 0.4  # divided among the content words; having all of them adds 1 instead
MAX_CONTENT_WORDS = 8
CACHE_SIZE = 2048

_phrase_vectors: dict[tuple[str, str], Floats] = {}


def embed_phrase(about: About, profile: Profile, embed: Embed) -> Floats:
    """Return the vector of `about`, cached per encoder because watches and pages repeat phrases."""
    key = profile.fingerprint, about.text
    if (vector := _phrase_vectors.get(key)) is None:
        if len(_phrase_vectors) >= CACHE_SIZE:
            _phrase_vectors.clear()
        vector = _phrase_vectors[key] = embed([about.text])[0]
    return vector


@lru_cache(maxsize=CACHE_SIZE)
def extract_content_words(about: About) -> list[Words]:
    """Return the words of `about` without English stop words and two-letter lower-case words."""
    content_words = [
        word
        for word in dict.fromkeys(tokenize_words(about.text))
        if fold_word(word) not in get_stop_words("en") or (word.isupper() and len(word) > 1)
        if len(word) > 1 + word.islower()
    ]
    return [Words(word) for word in content_words[:MAX_CONTENT_WORDS] if split_words(word)]


def centre_vectors(vectors: Floats, profile: Profile) -> Floats:
    return normalize_vectors(vectors - profile.centre)


def compute_similarity(phrase: Floats, centred_vectors: Floats, profile: Profile) -> Floats:
    """Return the score of each of `centred_vectors` without the word bonus."""
    cosines = centred_vectors @ centre_vectors(phrase, profile)
    scores: Floats = np.maximum(cosines, 0) / (MATCH_DEVIATIONS * profile.chance)
    return scores


def score_articles(
    phrase: Floats,
    numbers: Sequence[int],
    centred_vectors: Floats,
    word_matches: Sequence[Collection[int]],
    profile: Profile,
    strictness: float,
) -> dict[int, float]:
    """Return the scores of at least `strictness`, by article number.

    `centred_vectors` is parallel to `numbers`. `word_matches` has the numbers of the articles that
    contain each content word.
    """
    similarities = compute_similarity(phrase, centred_vectors, profile)
    word_counts = Counter(chain.from_iterable(word_matches))
    full_matches = {number for number, count in word_counts.items() if count == len(word_matches)}
    bonus_per_word = WORD_BONUS / max(len(word_matches), 1)
    scores = dict.fromkeys(full_matches, 1.0)
    is_candidate = (similarities >= strictness - WORD_BONUS) | np.isin(numbers, list(full_matches))
    for index in is_candidate.nonzero()[0].tolist():
        number = numbers[index]
        bonus = 1 if number in full_matches else bonus_per_word * word_counts[number]
        scores[number] = round(float(similarities[index]) + bonus, 3)
    return {number: score for number, score in scores.items() if score >= strictness}
