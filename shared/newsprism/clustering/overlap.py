"""Measures of shared wording between two articles, and the test for shared boilerplate."""

from newsprism.clustering.member import Member

MIN_BODY_OVERLAP = 0.2  # A lower overlap can occur by chance.
MIN_HEADLINE_OVERLAP = 0.2  # Articles with a lower overlap have different subjects.


def shares_only_boilerplate(first: Member, second: Member) -> bool:
    """Return whether unrelated headlines have overlapping bodies, such as a paywall notice."""
    return (
        estimate_body_overlap(first, second) >= MIN_BODY_OVERLAP
        and compute_headline_overlap(first, second) < MIN_HEADLINE_OVERLAP
    )


def estimate_body_overlap(first: Member, second: Member) -> float:
    """Estimate the containment of the shorter body in the longer from their MinHash sketches."""
    shared_count = len(set(first.sketch).intersection(second.sketch))
    if not shared_count:
        return 0.0
    # Each sketch is complete up to its largest hash, so below the lower one they are comparable.
    limit = min(first.sketch[-1], second.sketch[-1])
    sample_size = min(sum(value <= limit for value in member.sketch) for member in (first, second))
    return shared_count / max(sample_size, min(4, len(first.sketch), len(second.sketch)))


def compute_headline_overlap(first: Member, second: Member) -> float:
    """Return the larger share of either headline's terms that the other article has."""
    shares = [
        len(set(headline).intersection(article.terms.split())) / len(headline)
        for headline, article in ((first.headline_terms, second), (second.headline_terms, first))
        if headline
    ]
    return max(shares, default=1.0)
