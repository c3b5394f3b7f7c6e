"""Article keys, and the rule that distinguishes an edit from another article with the same id.

A key is the digest of an id, a source and a URL. That is not sufficient, because ids and links are
reused, and a feed may change the link or the source of an entry. `resolve_identity` therefore
compares an article with the stored versions that have its id.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from html.entities import entitydefs
from typing import Any, NamedTuple

from msgspec.structs import replace

from newsprism.core.events import Article, compute_digest
from newsprism.intake.redirectors import unwrap_url
from newsprism.text.publishers import remove_publisher_suffix
from newsprism.text.terms import extract_terms
from newsprism.text.words import tokenize_words

COMPARED_BODY_LENGTH = 1000  # characters
KEYED_BODY_LENGTH = 20_000  # Derived ids and keys depend on this many characters of a body.
# Minimum term overlaps at which two texts with one id are versions of one article.
RELIABLE_ID_OVERLAP, WEAK_ID_OVERLAP, STRICT_OVERLAP = 0.25, 0.5, 0.8
# With a weak id and no body, more changed headline terms than this require `STRICT_OVERLAP`.
MAX_CHANGED_TERMS = 4
MIN_DAY_GAP = timedelta(hours=12)

# A split id is the shared id of a link or a guid, followed by this suffix.
_SPLIT_SUFFIX = re.compile(r"~[0-9a-f]{8}$")
# Excel shows a long number as 1.23457E+17, and keeps only its first 15 digits.
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+|\d{15}0+")
_ROW_NUMBER = re.compile(r"\D{0,10}\d{1,6}")
# An article URL has a number or a slug in its path, unlike a section URL.
_ARTICLE_URL = re.compile(r"\w+://[^/]*/.*(?:\d|-[^-/]+-)")


class Version(NamedTuple):
    """The fields of a stored article that determine whether a new text is an edit of it."""

    key: str
    id: str
    source: str | None
    url: str | None
    title: str
    body: str  # The first `COMPARED_BODY_LENGTH` characters.
    published_at: datetime | None


def create_version(article: Article) -> Version:
    identity = article.key, article.id, article.source, article.url
    body = _get_original_body(article)[:COMPARED_BODY_LENGTH]
    return Version(*identity, article.title, body, article.published_at)


def _get_original_body(article: Article) -> str:
    """Return the body as the input gave it, so that a page's text never changes an identity."""
    return article.body if article.teaser is None else article.teaser


def compute_key(id: str, source: str | None, url: str | None) -> str:
    return compute_digest(id, source, url)


def compute_revision(
    key: str,
    title: str,
    body: str,
    language: str | None,
    published_at: datetime | None,
    meta: dict[str, Any],
) -> str:
    return compute_digest(key, title, body, language, published_at, meta)


def compute_url_id(url: str) -> str:
    return compute_digest(url)[:16]


def compute_split_id(id: str, *content: object) -> str:
    """Return a distinct id, derived from `content`, for one of several articles that share `id`."""
    return f"{get_base_id(id)}~{compute_digest(*content)[:8]}"


def get_base_id(id: str) -> str:
    """Return `id` without the suffix that `compute_split_id` adds."""
    return _SPLIT_SUFFIX.sub("", id) if "~" in id else id


def compute_former_ids(article: Article) -> set[str]:
    """Return the ids that state format 1 may have derived from the link of `article`.

    Format 1 left "//host/path" without a scheme, and decoded "&copy" in "&copy=1" as an entity.
    """
    url = article.url
    if not (article.from_feed and url and get_base_id(article.id) == compute_url_id(url)):
        return set()
    decoded = re.sub(r"&(\w+)", lambda match: entitydefs.get(match[1], match[0]), url)
    return {compute_url_id(link) for link in (url.partition(":")[2], decoded) if link != url}


def resolve_identity(article: Article, stored: Sequence[Version]) -> Article:
    """Return `article` with the key of the version that it edits, or else with an unused key.

    `stored` holds the versions with the same base id, or with an id from `compute_former_ids`.
    """
    new = create_version(article)
    candidates = (old for old in stored if _has_same_origin(article, old))
    scores = {old: _compute_edit_score(new, old) for old in candidates}
    best = max(scores, key=lambda old: (scores[old], old.key == new.key), default=None)
    if best and scores[best]:
        return _replace_identity(article, best.id, best.key)
    used_keys = {old.key for old in stored}
    while article.key in used_keys:
        article = assign_distinct_key(article)
    return article


def assign_distinct_key(article: Article) -> Article:
    """Return `article` with a key derived from its text. A user-supplied id is preserved."""
    body = _get_original_body(article)[:KEYED_BODY_LENGTH].rstrip()
    key = compute_digest(article.key, article.title, body)
    is_derived = article.url and get_base_id(article.id) == compute_url_id(article.url)
    id = compute_split_id(article.id, key) if is_derived or article.from_feed else article.id
    return _replace_identity(article, id, key)


def _replace_identity(article: Article, id: str, key: str) -> Article:
    if key == article.key:
        return article
    content = article.title, article.body, article.language, article.published_at, article.meta
    return replace(article, id=id, key=key, revision=compute_revision(key, *content))


def _has_same_origin(new: Article, old: Version) -> bool:
    old = old._replace(url=old.url and unwrap_url(old.url))  # Formats 1 and 2 stored it wrapped.
    if new.key == old.key or (new.source, new.url) == (old.source, old.url):
        return True
    has_same_url = new.url is not None and new.url == old.url
    if not new.from_feed:
        # Earlier formats stored the articles of some exports with no source, or an object for one.
        lacked_source = old.source is None or old.source.startswith("{")
        has_same_body = new.url == old.url and new.body[:COMPARED_BODY_LENGTH] == old.body
        return lacked_source and new.title == old.title and (has_same_url or has_same_body)
    if new.source == old.source:
        return True
    if new.url and old.url:
        return has_same_url or new.url.split("/")[2:3] == old.url.split("/")[2:3]
    return (new.title, new.published_at) == (old.title, old.published_at)


def _compute_edit_score(new: Version, old: Version) -> float:
    """Return the similarity of `new` and `old`, or 0 if they are different articles."""
    both_split = new.id != get_base_id(new.id) and old.id != get_base_id(old.id)
    has_bodies = new.body and old.body
    if (new.title, new.body) == (old.title, old.body):
        # A feed lists a recurring notice several times, with other dates and so other split ids.
        return 0 if both_split and new.id != old.id and _is_different_day(new, old) else 2
    if _is_shared_id(new.id) or _is_shared_id(old.id):
        # The id is shared by several articles, so only the texts distinguish them.
        if new.title != old.title:
            overlap = _compute_title_overlap(new, old) if has_bodies and new.body == old.body else 0
            return _apply_threshold(WEAK_ID_OVERLAP, overlap)
        threshold = WEAK_ID_OVERLAP if new.published_at == old.published_at else STRICT_OVERLAP
        overlap = _compute_overlap(new.body, old.body) if has_bodies else 1
        return _apply_threshold(threshold, overlap)
    overlaps = _compute_field_overlaps(new, old)
    mean = sum(overlaps) / len(overlaps)
    if _is_different_day(new, old) and (new.url != old.url or not _has_reliable_id(new)):
        return _apply_threshold(STRICT_OVERLAP, mean)
    if _has_reliable_id(new):
        return _apply_threshold(RELIABLE_ID_OVERLAP, max(overlaps))
    if not has_bodies and not (new.published_at and old.published_at):
        # Only the headlines are evidence, and different reports on a subject share many terms.
        return mean if _is_extension(new.title or new.body, old.title or old.body) else 0
    changed_terms = _extract_term_set(new.title) ^ _extract_term_set(old.title)
    is_strict = len(changed_terms) > MAX_CHANGED_TERMS and not has_bodies
    return _apply_threshold(STRICT_OVERLAP if is_strict else WEAK_ID_OVERLAP, mean)


def _is_extension(first: str, second: str) -> bool:
    """Return whether one text is the other with words inserted, up to twice its word count."""
    shorter, longer = sorted((tokenize_words(text.casefold()) for text in (first, second)), key=len)
    remaining = iter(longer)
    return len(longer) <= 2 * len(shorter) and all(word in remaining for word in shorter)


def _is_shared_id(id: str) -> bool:
    return id != get_base_id(id) or _ROUNDED_ID.fullmatch(id) is not None


def _has_reliable_id(version: Version) -> bool:
    """Return whether the id is unlikely to be reused, unlike a row number or a section URL."""
    id, url = version.id, version.url or ""
    is_reusable = _ROW_NUMBER.fullmatch(id) or id in (url, compute_url_id(url))
    return not is_reusable or _ARTICLE_URL.match(url) is not None


def _is_different_day(new: Version, old: Version) -> bool:
    first, second = new.published_at, old.published_at
    return first is not None and second is not None and abs(first - second) >= MIN_DAY_GAP


def _compute_field_overlaps(new: Version, old: Version) -> list[float]:
    """Return the overlaps of the titles and of the bodies, where both versions have them."""
    overlaps = [_compute_title_overlap(new, old)] if new.title and old.title else []
    if new.body and old.body:
        overlaps.append(_compute_overlap(new.body, old.body))
    return overlaps or [_compute_overlap(new.title or new.body, old.title or old.body)]


def _compute_title_overlap(new: Version, old: Version) -> float:
    titles = (remove_publisher_suffix(item.title, item.source, item.url) for item in (new, old))
    return _compute_overlap(*titles)


def _compute_overlap(first: str, second: str) -> float:
    """Return the Szymkiewicz-Simpson coefficient, which is robust to extension and truncation."""
    first_terms, second_terms = _extract_term_set(first), _extract_term_set(second)
    if not (first_terms and second_terms):
        return float(first == second)
    return len(first_terms & second_terms) / min(len(first_terms), len(second_terms))


@lru_cache(maxsize=256)
def _extract_term_set(text: str) -> frozenset[str]:
    return frozenset(extract_terms(text, None))


def _apply_threshold(threshold: float, overlap: float) -> float:
    return overlap if overlap >= threshold else 0
