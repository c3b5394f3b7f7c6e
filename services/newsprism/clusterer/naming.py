"""Names for discovered topics: the phrases of their headlines that rank first by one score.

score = KeyBERT's cosine to the centroid * support among members * specificity
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from newsprism.clusterer.keybert_scoring import score_phrases
from newsprism.clustering.engine import MIN_NAMING_SIZE
from newsprism.clustering.member import Member
from newsprism.core.arrays import Floats, dequantize_all, normalize_vectors
from newsprism.encoding.base import Encoder
from newsprism.text.keyphrases import Keyphrase, find_shared_phrases, select_distinct
from newsprism.text.representatives import (
    ENGLISH,
    get_headline_in_language,
    select_naming_language,
    select_typical_headline,
)
from newsprism.text.section_names import SECTION_NAMES

MAX_CANDIDATES = 4  # Phrases that are embedded for one topic and language.
MAX_NAMES = 16  # Tagged names that are considered for one topic.
MAX_PHRASES = 3  # Phrases in one name.
MIN_NAME_SCORE = 0.075  # If its phrases score less in total, a topic is named after its section.
MIN_RELATIVE_SCORE = 0.15  # A further phrase needs this fraction of the best score.
OTHER_LANGUAGE_WEIGHT = 0.15  # For a name that is not in the naming language.
# A member in another language cannot contain a phrase, so it counts this much against its support.
UNOBSERVED_WEIGHT = 0.15
MIN_EVIDENCE = 0.15  # A phrase of one headline counts as this many headlines.

# The phrases of one language, with their scores before KeyBERT's cosine.
Candidates = dict[Keyphrase, float]


class Namer:
    def __init__(self, encoder: Callable[[], Encoder], language: str = ENGLISH) -> None:
        """`encoder` is called only when a topic first has a candidate phrase."""
        self._encoder = encoder
        self._language = language

    def generate_names(self, topics: Sequence[Sequence[Member]]) -> list[str]:
        """Return a name for each group of members. All phrases are embedded in one batch."""
        vectors = [_get_vectors(members) for members in topics]
        candidates = [_find_candidates(members, self._language) for members in topics]
        cosines = self._compute_cosines(candidates, vectors)
        return [
            _compose_name(candidates[index], cosines.get(index, {}))
            or _get_section_name(members)
            or select_typical_headline(members, vectors[index], self._language)
            for index, members in enumerate(topics)
        ]

    def _compute_cosines(
        self, candidates: list[list[Candidates]], vectors: list[Floats]
    ) -> dict[int, dict[str, float]]:
        """Return the cosine of each phrase to its centroid, by the index of the topic."""
        indexes = [index for index, group in enumerate(candidates) if any(group)]
        if not indexes:
            return {}
        phrases = [[phrase.text for phrase in chain(*candidates[index])] for index in indexes]
        centroids = [normalize_vectors(vectors[index].mean(axis=0)) for index in indexes]
        return dict(zip(indexes, score_phrases(phrases, centroids, self._encoder()), strict=True))


def _get_vectors(members: Sequence[Member]) -> Floats:
    return dequantize_all([member.vector for member in members], len(members[0].vector))


def _find_candidates(members: Sequence[Member], preferred_language: str) -> list[Candidates]:
    """Return the candidates in the naming language, and then those in the commonest language."""
    if len(members) < MIN_NAMING_SIZE:
        return []
    ((main_language, _),) = Counter(member.language for member in members).most_common(1)
    languages = dict.fromkeys([select_naming_language(members, preferred_language), main_language])
    return [_weight_phrases(members, language) for language in languages]


def _weight_phrases(members: Sequence[Member], language: str | None) -> Candidates:
    """Return the phrases in `language` with the highest product of support and specificity."""
    headlines = [get_headline_in_language(language, member) for member in members]
    publishers = [member.publisher_or_key for member in members]
    # Copies of a headline count once.
    publishers_by_headline = {
        text: name for text, name in zip(headlines, publishers, strict=True) if text
    }
    total = len(publishers_by_headline) + UNOBSERVED_WEIGHT * headlines.count(None)
    weights = {}
    for phrase in find_shared_phrases(publishers_by_headline, language, _select_names(members)):
        evidence = len(phrase.headlines) - 0.5
        publisher, *others = {publishers_by_headline[headline] for headline in phrase.headlines}
        if not others:  # It may be a label, unless that publisher wrote nearly all the members.
            evidence *= (publishers.count(publisher) / len(members)) ** 4
        weights[phrase] = max(evidence, MIN_EVIDENCE) / total * phrase.specificity
    return _prune_candidates(weights)


def _select_names(members: Sequence[Member]) -> set[str]:
    """Return the people and organisations that several members name, except their short forms."""
    counts = Counter(
        name.spelling
        for member in members
        for name in member.names
        if name.type in ("person", "organization")
    )
    frequent = dict(counts.most_common(MAX_NAMES))
    return {
        spelling
        for spelling, count in frequent.items()
        if count > 1 and sum(n for other, n in frequent.items() if spelling in other) < 2 * count
    }


def _prune_candidates(weights: Candidates) -> Candidates:
    """Return the few phrases that can get into a name, since embedding them is the main cost."""
    ranked = sorted(weights, key=lambda phrase: -weights[phrase])[:MAX_CANDIDATES]
    if sum(weights[phrase] for phrase in ranked[:MAX_PHRASES]) < MIN_NAME_SCORE:
        return {}
    min_weight = MIN_RELATIVE_SCORE * weights[ranked[0]]
    return {phrase: weights[phrase] for phrase in ranked if weights[phrase] >= min_weight}


def _compose_name(candidates: Sequence[Candidates], cosines: dict[str, float]) -> str:
    """Return the best phrases of one language, or "" if no language reaches `MIN_NAME_SCORE`."""
    names = {"": 0.0}
    for weights, language_weight in zip(candidates, (1, OTHER_LANGUAGE_WEIGHT), strict=False):
        scores = {phrase: weight * cosines[phrase.text] for phrase, weight in weights.items()}
        min_score = MIN_RELATIVE_SCORE * max(scores.values(), default=0)
        ranked = sorted(scores, key=lambda phrase: -scores[phrase])
        phrases = select_distinct(
            (phrase for phrase in ranked if scores[phrase] >= min_score), MAX_PHRASES
        )
        if (total := sum(scores[phrase] for phrase in phrases)) >= MIN_NAME_SCORE:
            name = ", ".join(_capitalize_phrase(phrase.text) for phrase in phrases)
            names.setdefault(name, language_weight * total)
    return max(names, key=names.__getitem__)


def _capitalize_phrase(text: str) -> str:
    """Return `text` with a capital first letter, unless it starts like "iPhone"."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


def _get_section_name(members: Sequence[Member]) -> str:
    """Return the name of the commonest section, or "" for a topic too small to be listed."""
    sections = Counter(member.section for member in members if member.section in SECTION_NAMES)
    if len(members) < MIN_NAMING_SIZE or not sections:
        return ""
    return SECTION_NAMES[sections.most_common(1)[0][0] or ""]
