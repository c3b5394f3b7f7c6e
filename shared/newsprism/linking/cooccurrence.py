"""How strongly two entities occur in the same stories, each in its own languages."""

import math
from collections import Counter, defaultdict
from heapq import nlargest
from typing import NamedTuple, Self

from newsprism.linking.window import Window

SAMPLE_SIZE = 200  # the latest articles of an entity, whose stories are the evidence
MAX_CANDIDATES = 15
MIN_LANGUAGE_SHARE = 0.05  # of an entity's articles, for a language to count as one of its own
PRIOR_MASS = 1.0  # A pair in one story of two articles scores 0.5.


class Occurrences(NamedTuple):
    id: str
    stories: list[str]  # the latest first
    languages: list[str]  # the commonest first

    @classmethod
    def from_window(cls, id: str, window: Window) -> Self:
        articles = window.list_by_entity(id, SAMPLE_SIZE)
        counts = Counter(article.language for article in articles).most_common()
        languages = [code for code, count in counts if count >= MIN_LANGUAGE_SHARE * len(articles)]
        stories = list(dict.fromkeys(article.story for article in articles))
        return cls(id, stories, languages or [code for code, _ in counts[:1]])


class Association(NamedTuple):
    """The evidence that a local entity, in one language, is a foreign one."""

    score: float  # from 0 to 1: the Bhattacharyya coefficient of their rates in each story
    confidence: float  # like `score`, but a commoner foreign entity is not penalised
    story_count: int
    foreign_share: float  # of both entities' occurrences in the local language


def list_candidates(local: Occurrences, language: str, window: Window) -> list[str]:
    """Return the entities that other languages name most where `language` names `local`."""
    scores: dict[str, float] = defaultdict(float)
    for story in local.stories:
        coverage = window.coverage[story]
        if (own := coverage.get(language)) and (count := own.entity_counts[local.id]):
            for code in sorted(coverage.keys() - {language}):
                other = coverage[code]
                weight = count / max(own.article_count, other.article_count)
                for id, other_count in other.entity_counts.items():
                    scores[id] += math.sqrt(weight * other_count)
    scores.pop(local.id, None)
    return nlargest(MAX_CANDIDATES, scores, key=lambda id: (scores[id], id))


def measure_association(
    local: Occurrences, foreign: Occurrences, language: str, window: Window
) -> Association:
    """Compare the two over the stories that have both `language` and one of `foreign`."""
    overlap = local_mass = foreign_mass = rival_mass = 0.0
    story_count = 0
    for story in dict.fromkeys([*local.stories, *foreign.stories]):
        coverage = window.coverage[story]
        if len(coverage) < 2 or not (own := coverage.get(language)):
            continue
        others = [
            coverage[code] for code in foreign.languages if code != language and code in coverage
        ]
        if other_count := sum(other.article_count for other in others):
            weight = math.sqrt(min(own.article_count, other_count))
            local_rate = own.entity_counts[local.id] / own.article_count
            foreign_rate = sum(other.entity_counts[foreign.id] for other in others) / other_count
            overlap += weight * math.sqrt(local_rate * foreign_rate)
            local_mass += weight * local_rate
            foreign_mass += weight * foreign_rate
            rival_mass += weight * own.entity_counts[foreign.id] / own.article_count
            story_count += bool(local_rate and foreign_rate)
    return Association(
        overlap / math.sqrt((local_mass + PRIOR_MASS) * (foreign_mass + PRIOR_MASS)),
        overlap / (local_mass + PRIOR_MASS),
        story_count,
        rival_mass / (rival_mass + local_mass or 1),
    )
