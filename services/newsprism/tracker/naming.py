"""Selects the headline that names a story."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from newsprism.clustering.cluster import Cluster
from newsprism.clustering.member import Member
from newsprism.clustering.records import StoryRecord
from newsprism.core.arrays import Floats
from newsprism.text.casing import normalize_all_caps
from newsprism.text.representatives import ENGLISH, get_headline_in_language, select_naming_language
from newsprism.text.terms import extract_terms

TERM_WEIGHT = 2.0  # Weight of the similarity of headline terms, relative to that of the vectors.
MAX_CONCISE_TERMS = 9  # The term similarity of a longer headline is reduced in proportion.
_ELLIPSES = ("...", "…")


def select_story_name(
    story: Cluster[StoryRecord], new_members: Sequence[Member], preferred: str
) -> str:
    """Return the headline in the naming language that agrees best with the other publishers.

    A large story's sample may lack that language, so `new_members` are candidates too, and a name
    is never replaced by one in a lower-ranked language.
    """
    members = story.list_members()
    members += [member for member in new_members if member.key not in story.sample]
    language, record = select_naming_language(members, preferred), story.record
    is_sampled = story.size > len(story.sample)
    if is_sampled and _rank_languages(record.languages, preferred) > _rank_languages(
        [language], preferred
    ):
        return record.name
    headlines = [get_headline_in_language(language, member) for member in members]
    if not any(headlines):
        return record.name
    scores = _score_consensus(members, headlines, story.directions(members), language)
    candidates = [(text, score) for text, score in zip(headlines, scores, strict=True) if text]
    name, _ = max(candidates, key=lambda pair: (not pair[0].endswith(_ELLIPSES), pair[1]))
    return normalize_all_caps(name)


def _score_consensus(
    members: Sequence[Member],
    headlines: Sequence[str | None],
    directions: Floats,
    language: str | None,
) -> list[float]:
    """Return each member's mean similarity to the others, with one vote for each publisher.

    Similarity is the cosine of the vectors, which works across languages, plus the cosine of the
    terms of `headlines`: a tangential article can have a typical body under an atypical headline.
    """
    publishers = [member.publisher_or_key for member in members]
    article_counts = Counter(publishers)
    weights = np.array([1 / article_counts[publisher] for publisher in publishers])
    scores = (directions @ (weights @ directions) - weights) / weights.sum()

    term_lists = [extract_terms(headline or "", language) for headline in headlines]
    term_totals: dict[str, float] = defaultdict(float)
    for term_list, weight in zip(term_lists, weights, strict=True):
        for term in term_list:
            term_totals[term] += weight / math.sqrt(len(term_list))
    language_weight = weights[[bool(headline) for headline in headlines]].sum()
    for index, term_list in enumerate(term_lists):
        if term_list:
            overlap = sum(map(term_totals.__getitem__, term_list)) / math.sqrt(len(term_list))
            brevity = min(1.0, MAX_CONCISE_TERMS / len(term_list))
            scores[index] += TERM_WEIGHT * brevity * (overlap - weights[index]) / language_weight
    # Rounding makes two members tie on every machine, and the earlier one then wins.
    return list(scores.round(4))


def may_improve_name(story: Cluster[StoryRecord], member: Member, preferred: str) -> bool:
    """Return whether `story` should be renamed after `member` joins it.

    This holds for the first or second article in the preferred language, and for the first with an
    English headline if the story has neither language.
    """
    if member.language == preferred and story.languages.get(preferred) == 1 and story.size > 1:
        return True
    member_rank = _rank_languages([member.language, member.english and ENGLISH], preferred)
    if member_rank <= _rank_languages(story.record.languages, preferred):
        return False
    return member.language == preferred or not any(other.english for other in story.sample.values())


def _rank_languages(languages: Sequence[str | None], preferred: str) -> int:
    return 2 if preferred in languages else int(ENGLISH in languages)
