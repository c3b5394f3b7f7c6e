"""Finding the entity that is another form of a given one, from the stories that name both.

Two translations of a name occur in the same stories, at similar rates and in different articles.
Names that also sound alike need less of that evidence. The limits were set on one real day.
"""

from heapq import nlargest

from newsprism.linking.cooccurrence import (
    SAMPLE_SIZE,
    Association,
    Occurrences,
    list_candidates,
    measure_association,
)
from newsprism.linking.coreference import is_short_name
from newsprism.linking.records import Entity
from newsprism.linking.registry import Registry
from newsprism.linking.similarity import (
    compute_similarity,
    is_transcription,
    is_variant,
)
from newsprism.linking.window import Window

MAX_COMPARED_SPELLINGS = 6
VARIANT_CONTEXT_SIZE = 30  # the latest articles of a story
MAX_SHARED_ARTICLES = 0.1  # Names that share more of the rarer one's articles are two entities.
MAX_FOREIGN_SHARE, NEAR_IDENTITY = 0.5, 0.87
HIGH_SIMILARITY, MIN_CONFIDENCE = 0.8, 0.2
MIN_SIMILARITY, MIN_SIMILAR_SCORE = 0.7, 0.55
MIN_HOMOPHONE_ARTICLES = 5  # without a shared story
MAX_TRANSLATION_SHARE = 0.3  # replaces `MAX_FOREIGN_SHARE` without any similarity
MIN_SCORE, MIN_STORIES, MIN_MARGIN = 0.65, 3, 0.15  # without any similarity


def find_equivalent(entity: Entity, registry: Registry, window: Window) -> Entity | None:
    """Return the entity to merge with `entity`, which must be in `window`, or None."""
    local = Occurrences.from_window(entity.id, window)
    if variant := _find_variant(entity, local, registry, window):
        return variant
    if homophone := _find_homophone(entity, registry, window):
        return homophone
    language = local.languages[0]
    candidates = _load_candidates(entity, list_candidates(local, language, window), registry)
    candidates = [other for other in candidates if not _share_articles(entity, other, window)]
    similarities = [_compare_spellings(entity, other) for other in candidates]
    if max(similarities, default=0) >= MIN_SIMILARITY:
        similarity = max(similarities)
        other = candidates[similarities.index(similarity)]
        foreign = Occurrences.from_window(other.id, window)
        evidence = measure_association(local, foreign, language, window)
        if _is_transliteration(similarity, evidence):
            return None if _is_ambiguous(entity, window) or _is_ambiguous(other, window) else other
    best = _find_translation(entity, local, candidates, window)
    if best is None:
        return None
    # The choice must be mutual, among the entities of this language.
    foreign = Occurrences.from_window(best.id, window)
    foreign_language = next(code for code in foreign.languages if code != language)
    rivals = _load_candidates(best, list_candidates(foreign, foreign_language, window), registry)
    scores = {
        rival.id: measure_association(
            Occurrences.from_window(rival.id, window), foreign, language, window
        ).score
        for rival in rivals
        if rival.type == entity.type
    }
    own_score = scores.pop(entity.id, 0)
    return best if own_score >= max(scores.values(), default=0) + MIN_MARGIN else None


def _is_transliteration(similarity: float, evidence: Association) -> bool:
    if evidence.foreign_share > MAX_FOREIGN_SHARE and similarity < NEAR_IDENTITY:
        return False  # The language already has another name for that entity.
    is_similar = similarity >= HIGH_SIMILARITY and evidence.confidence >= MIN_CONFIDENCE
    return is_similar or evidence.score >= MIN_SIMILAR_SCORE


def _is_ambiguous(entity: Entity, window: Window) -> bool:
    """Return whether the name of `entity` is a short name of several others in its latest story."""
    ids = {
        mention.entity
        for latest in window.list_by_entity(entity.id, 1)
        for article in window.list_by_story(latest.story, SAMPLE_SIZE)
        for mention in article.mentions
        if mention.entity != entity.id and is_short_name(entity.name, mention.text)
    }
    return entity.type == "person" and len(ids) > 1


def _find_translation(
    entity: Entity, local: Occurrences, candidates: list[Entity], window: Window
) -> Entity | None:
    """Return the one of `candidates` that stands out by co-occurrence alone, or None."""
    if len(local.stories) < MIN_STORIES:
        return None
    ranking = [
        (
            measure_association(
                local, Occurrences.from_window(other.id, window), local.languages[0], window
            ),
            other,
        )
        for other in candidates
        if other.type == entity.type
    ]
    ranking = [pair for pair in ranking if pair[0].foreign_share <= MAX_TRANSLATION_SHARE]
    ranking.sort(key=lambda pair: -pair[0].score)
    if not ranking:
        return None
    (best, other), runner_up_score = ranking[0], ranking[1][0].score if ranking[1:] else 0
    is_clear = best.score >= max(MIN_SCORE, runner_up_score + MIN_MARGIN)
    return other if is_clear and best.story_count >= MIN_STORIES else None


def _find_variant(
    entity: Entity, local: Occurrences, registry: Registry, window: Window
) -> Entity | None:
    """Return an entity in the latest story that differs only by inflection or character set."""
    (latest,) = window.list_by_entity(entity.id, 1)
    text = next(mention.text for mention in latest.mentions if mention.entity == entity.id)
    ids = [
        mention.entity
        for article in window.list_by_story(latest.story, VARIANT_CONTEXT_SIZE)
        for mention in article.mentions
        if mention.entity != entity.id and mention.spelling == mention.referent
        if is_variant(text, latest.language, mention.text, article.language)
    ]
    return next(iter(_load_candidates(entity, ids, registry)), None)


def _find_homophone(entity: Entity, registry: Registry, window: Window) -> Entity | None:
    """Return the only other frequent entity that has this name in another script, in any story."""
    if window.count_articles(entity.id) < MIN_HOMOPHONE_ARTICLES:
        return None
    text = _list_common_spellings(entity)[0]
    ids = {
        mention.entity
        for article in window.list_by_sound(text, SAMPLE_SIZE)
        for mention in article.mentions
        if mention.spelling == mention.referent and is_transcription(text, mention.text)
    }
    matches = [
        other
        for other in _load_candidates(entity, sorted(ids), registry)
        if other.type == entity.type and window.count_articles(other.id) >= MIN_HOMOPHONE_ARTICLES
    ]
    return matches[0] if len(matches) == 1 else None


def _load_candidates(entity: Entity, ids: list[str], registry: Registry) -> list[Entity]:
    """Return those of `ids` that are locations if `entity` is one, and otherwise are not."""
    registry.prefetch(ids)
    return [
        other
        for other in map(registry.find_entity, ids)
        if other and other is not entity
        if (other.type == "location") == (entity.type == "location")
    ]


def _share_articles(first: Entity, second: Entity, window: Window) -> bool:
    rarer_count = min(window.count_articles(first.id), window.count_articles(second.id))
    return window.count_articles(first.id, second.id) >= MAX_SHARED_ARTICLES * rarer_count


def _compare_spellings(first: Entity, second: Entity) -> float:
    first_texts, second_texts = map(_list_common_spellings, (first, second))
    return max(compute_similarity(one, other) for one in first_texts for other in second_texts)


def _list_common_spellings(entity: Entity) -> list[str]:
    ranked = ((item.article_count, item.text) for item in entity.spellings)
    return [text for _, text in nlargest(MAX_COMPARED_SPELLINGS, ranked)]
