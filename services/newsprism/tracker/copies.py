"""Copy detection, and the fingerprints by which candidate pairs are looked up."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from newsprism.clustering.member import Member
from newsprism.clustering.overlap import compute_headline_overlap, estimate_body_overlap
from newsprism.text.claims import Claims, has_changed_headline, is_correction
from newsprism.text.words import fold_alphanumeric

MIN_BODY_OVERLAP = 0.6
MIN_HEADLINE_OVERLAP = 0.5  # for articles with the same body
MIN_SAME_URL_OVERLAP = 0.75  # of the headlines; some feeds use one URL for all entries
MIN_EDITION_SECONDS = 12 * 3600  # between two editions of a series with a constant title
MAX_SERIES_TITLE_TERMS = 3

# A fingerprint includes the period of publication, so that lookups don't grow with history.
PERIOD_SECONDS = 7 * 86_400
MAX_DELAY_SECONDS = PERIOD_SECONDS // 2  # between an original and its copy
# This many MinHash values of a body are indexed. Two bodies with a Jaccard similarity of 0.6 share
# at least one with a probability of 97%.
INDEXED_SKETCH_SIZE = 4


def is_copy(first: Member, second: Member) -> bool:
    """Return whether two articles share a body, a page or only a headline, and agree in meaning."""
    if abs(first.time - second.time) > MAX_DELAY_SECONDS or _is_next_edition(first, second):
        return False
    claims = _get_claims(first), _get_claims(second)
    overlap = compute_headline_overlap(first, second)
    is_same_publisher = first.publisher == second.publisher
    if estimate_body_overlap(first, second) >= MIN_BODY_OVERLAP:
        return overlap >= MIN_HEADLINE_OVERLAP and not is_correction(*claims, is_same_publisher)
    if _have_same_url(first, second) and overlap >= MIN_SAME_URL_OVERLAP:
        return not has_changed_headline(*claims, is_same_publisher)
    headlines = {fold_alphanumeric(member.full_headline) for member in (first, second)}
    return len(headlines) == 1 and not (first.sketch and second.sketch)


def add_copies(selected: list[Member], members: Sequence[Member]) -> list[Member]:
    """Return `selected`, followed by all other `members` that are the same reports."""
    by_hash = _index_by_content_hash(members)
    group, keys = selected.copy(), {member.key for member in selected}
    for member in group:  # The list grows during the loop, which makes the closure transitive.
        hashes = compute_content_hashes(member)
        for other in chain.from_iterable(by_hash[value] for value in hashes):
            if other.key not in keys and is_copy(member, other):
                group.append(other)
                keys.add(other.key)
    return group


def select_originals(members: Sequence[Member]) -> list[Member]:
    """Return the `members` that are not copies of an earlier one among them."""
    by_hash = _index_by_content_hash(members)
    return [
        member
        for member in members
        if not any(
            get_precedence(other) < get_precedence(member) and is_copy(member, other)
            for value in compute_content_hashes(member)
            for other in by_hash[value]
        )
    ]


def get_precedence(member: Member) -> tuple[int, int]:
    """Return a sort key that is lowest for the original: publication time, then arrival."""
    return member.time, member.sequence


def compute_fingerprints(member: Member) -> list[int]:
    """Return the fingerprints under which an original is stored."""
    return [create_fingerprint(value, member.time) for value in compute_content_hashes(member)]


def compute_content_hashes(member: Member) -> list[int]:
    """Return 32-bit hashes of the headline, the URL and parts of the body."""
    texts = fold_alphanumeric(member.full_headline), member.address
    hashes = [zlib.crc32(text.encode()) for text in texts if text]
    return hashes + list(member.sketch[:INDEXED_SKETCH_SIZE])


def create_fingerprint(content_hash: int, time: int) -> int:
    """Return `content_hash` prefixed with the period of `time`, for index locality."""
    return (time // PERIOD_SECONDS << 32) + content_hash


def _index_by_content_hash(members: Sequence[Member]) -> dict[int, list[Member]]:
    by_hash = defaultdict(list)
    for member in members:
        for value in compute_content_hashes(member):
            by_hash[value].append(member)
    return by_hash


def _is_next_edition(first: Member, second: Member) -> bool:
    """Return whether these are two editions of a series such as "Morning briefing"."""
    if abs(first.time - second.time) < MIN_EDITION_SECONDS or _have_same_url(first, second):
        return False
    is_short = len(first.headline_terms) <= MAX_SERIES_TITLE_TERMS
    is_series_title = is_short and not (first.sketch and second.sketch)
    return first.publisher == second.publisher or is_series_title


def _have_same_url(first: Member, second: Member) -> bool:
    return bool(first.address) and first.address == second.address


def _get_claims(member: Member) -> Claims:
    return member.claims or Claims.from_text(member.headline, "", member.language)
