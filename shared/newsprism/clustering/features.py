"""The named features of a pair of clusters. An article is compared as a cluster of one."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from newsprism.clustering.cluster import Cluster
from newsprism.clustering.member import MAX_TERM_WEIGHT
from newsprism.clustering.names import Agreement, NameType, compare_subjects

TEMPLATE_OVERLAP = 0.3  # Headlines with a higher term cosine may be one template.


class PairFeatures(NamedTuple):
    """A share or a mean is over all pairs of one sampled member from each cluster."""

    bias: float
    # Meaning
    cosine: float  # mean cosine of the centred vectors, which is average linkage
    centroid_cosine: float
    cross_language_groups: float  # `centroid_cosine` times `min_size`, between two languages
    cosine_same_language: float  # Each `cosine_X` is `cosine` times the share or value X.
    cosine_same_publisher: float
    cosine_length: float
    # Words, each weighted by its rarity
    headline_terms: float  # square root of the mean cosine of the headlines' terms
    terms_same_language: float  # the same for all terms, times `same_language`
    centroid_terms: float  # cosine of the two sums of term vectors
    shared_term_weight: float  # log of the mean summed weight of the shared terms
    leading_term: float  # how common the smaller side's first rare terms are in the larger one
    novel_terms_size: float  # weight of its headline terms that the larger lacks, times `max_size`
    # Context
    same_language: float
    low_resource: float  # share of pairs in languages that the encoder knows badly
    length: float  # geometric mean of the body lengths, from 0 to 1
    time_distance: float  # log of the squared distance, in standard deviations of the times
    time_excess: float  # the distance beyond 1.5 standard deviations
    min_size: float  # log of the smaller sample size
    max_size: float
    cohesion: float  # mean cosine within the larger side, or 0 for a single article
    # Names, places and figures in the headlines
    shared_names: float = 0.0
    shared_names_cross_language: float = 0.0
    missing_names_cross_language: float = 0.0
    cosine_name_conflict: float = 0.0  # Each side has a name that the other lacks.
    cosine_place_conflict: float = 0.0  # Both name a place, and they share none.
    organization_conflict: float = 0.0  # in one language
    location_conflict: float = 0.0  # in one language, for places that the gazetteer lacks
    shared_organization: float = 0.0
    figure_conflict: float = 0.0
    template: float = 0.0  # The same words surround a different subject.


def compute_features(
    smaller: Cluster[Any],
    larger: Cluster[Any],
    cosine_offset: float,
    is_promising: Callable[[PairFeatures], bool],
) -> PairFeatures:
    """Return the features of two non-empty clusters, with `cosine_offset` taken off the cosines.

    The features of names cost most, so they stay 0 unless `is_promising` accepts the others.
    """
    count = len(larger.sample)
    pair_count = len(smaller.sample) * count
    min_size, max_size = math.log(len(smaller.sample)), math.log(count)
    product = float(smaller.total @ larger.total)
    cosine = product / pair_count - cosine_offset
    centroid_cosine = product / (smaller.norm * larger.norm or 1) - cosine_offset
    same_language = _count_matching_pairs(smaller.languages, larger.languages) / pair_count
    same_publisher = _count_matching_pairs(smaller.publishers, larger.publishers) / pair_count
    length = math.sqrt(smaller.length * larger.length)
    deviations = abs(smaller.time - larger.time) / 3600 / max(smaller.spread, larger.spread)

    ours, theirs = smaller.terms, larger.terms
    term_product = ours.dot(theirs)
    term_cosine = term_product / (ours.norm_sum * theirs.norm_sum or 1)
    headline_cosine = leading_share = 0.0
    novel_share = 1.0
    if term_product:
        headline, other_headline = smaller.headline_terms, larger.headline_terms
        norms = headline.norm_sum * other_headline.norm_sum
        headline_cosine = headline.dot(other_headline) / (norms or 1)
        weights = theirs.weights
        novel = sum([weight**2 for term, weight in headline.weights.items() if term not in weights])
        novel_share = novel / (headline.norm_squared or 1)
        leading_weight = max([weights.get(term, 0) for term in smaller.leading_terms], default=0)
        leading_share = leading_weight / (count * MAX_TERM_WEIGHT)

    features = PairFeatures(
        bias=1.0,
        cosine=cosine,
        centroid_cosine=centroid_cosine,
        cross_language_groups=centroid_cosine * min_size * (1 - same_language),
        cosine_same_language=cosine * same_language,
        cosine_same_publisher=cosine * same_publisher,
        cosine_length=cosine * length,
        headline_terms=math.sqrt(headline_cosine),
        terms_same_language=math.sqrt(term_cosine) * same_language,
        centroid_terms=term_product / math.sqrt(ours.norm_squared * theirs.norm_squared or 1),
        shared_term_weight=math.log1p(term_product / (pair_count * MAX_TERM_WEIGHT**2)),
        leading_term=math.sqrt(leading_share),
        novel_terms_size=novel_share * same_language * max_size,
        same_language=same_language,
        low_resource=smaller.low_resource_count * larger.low_resource_count / pair_count,
        length=length,
        time_distance=math.log1p(deviations**2),
        time_excess=max(0.0, deviations - 1.5),
        min_size=min_size,
        max_size=max_size,
        cohesion=(larger.norm**2 - count) / (count * (count - 1)) if count > 1 else 0.0,
    )
    if not is_promising(features):
        return features

    # English names must match by spelling, because sounds also match by chance.
    by_sound = smaller.languages.keys() | larger.languages.keys() != {"en"}
    first = compare_subjects(smaller.subjects, larger.name_keys, theirs.weights, by_sound)
    second = compare_subjects(larger.subjects, smaller.name_keys, ours.weights, by_sound)
    missing = [_sum_names(agreement.missing) for agreement in (first, second)]
    confirmed = [_sum_names(agreement.confirmed) for agreement in (first, second)]
    missing_shares = [m / max(1.0, m + c) for m, c in zip(missing, confirmed, strict=True)]
    shared_names = min(1.0, max(confirmed))
    overlap = math.sqrt(max(0.0, headline_cosine - TEMPLATE_OVERLAP))
    return features._replace(
        shared_names=shared_names,
        shared_names_cross_language=shared_names * (1 - same_language),
        missing_names_cross_language=max(missing_shares) * (1 - same_language),
        cosine_name_conflict=cosine * min(missing_shares) * (1 - length),
        cosine_place_conflict=cosine * _compute_conflict(first, second, "place"),
        organization_conflict=same_language * _compute_conflict(first, second, "organization"),
        location_conflict=same_language * _compute_conflict(first, second, "location"),
        shared_organization=min(1.0, first.confirmed["organization"]),
        figure_conflict=_compute_conflict(first, second, "figure"),
        template=overlap * min(1.0, *missing),
    )


def _sum_names(weights: Mapping[NameType, float]) -> float:
    return sum([weight for type, weight in weights.items() if type != "figure"])


def _compute_conflict(first: Agreement, second: Agreement, type: NameType) -> float:
    """Return a score in [0, 1] for both sides having subjects of `type`, and sharing none."""
    is_shared = first.confirmed[type] or second.confirmed[type]
    return 0.0 if is_shared else min(1.0, first.missing[type], second.missing[type])


def _count_matching_pairs(ours: dict[str, int], theirs: dict[str, int]) -> int:
    total = 0
    for key, count in ours.items():
        total += count * theirs.get(key, 0)
    return total
