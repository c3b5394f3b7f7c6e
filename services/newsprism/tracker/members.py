"""The fields of a `Member` that only the tracker sets."""

from newsprism.clustering.member import Member
from newsprism.clustering.records import Source
from newsprism.clustering.sources import create_source
from newsprism.core.events import Article, Classified
from newsprism.text.claims import Claims
from newsprism.text.headlines import extract_body
from newsprism.tracker.copies import compute_fingerprints


def add_story_features(member: Member, article: Article) -> Source:
    """Set the member's claims, and return the article's source."""
    member.claims = Claims.from_text(member.headline, extract_body(article), article.language)
    return create_source(article.source, article.url, member.time)


def create_story_member(item: Classified) -> tuple[Member, list[int]]:
    """Return the member that the tracker would store for `item`, and its fingerprints."""
    member = Member.from_event(item)
    add_story_features(member, item.article)
    return member, compute_fingerprints(member)
