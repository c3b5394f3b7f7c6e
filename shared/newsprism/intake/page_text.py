"""The decision whether a page's text is the article of a feed entry, and their combination."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from newsprism.core.events import Article
from newsprism.core.events.text_extent import PARTIAL_PAGE_MARK
from newsprism.errors import BadRecord
from newsprism.intake.identity import KEYED_BODY_LENGTH, compute_revision
from newsprism.intake.records import MAX_BODY_LENGTH
from newsprism.text.cleaning import clean_text, escape_text
from newsprism.text.terms import extract_matching_terms

# Lengths are in characters. An overlap is the share of the entry's terms that the page has too.
COMPARED_LENGTH = 5000
MIN_UNRELATED_LENGTH = 250  # A shorter text needs a term in common with the entry.
MAX_PREVIEW_LENGTH, MAX_OFFER_LENGTH = 2000, 300  # a paywall's free opening, and its offer
NOTICE_TERM_SPACING = 300  # A notice has a `_NOTICE_TERM` at least this often.
MIN_ARTICLE_OVERLAP, MIN_TEASER_OVERLAP = 0.4, 0.8

_OFFER_TERM = re.compile(
    r"subscri[bp]|\b(?:sign|log) in\b|abonn|abbona|suscr[ií]|assinante|prenumer|předplat|tilaaj"
    r"|подписк|подписчик|передплат|اشترك|订阅|訂閱|付费|有料|会員|ログイン|구독|유료|로그인",
    re.IGNORECASE,
)
_NOTICE_TERM = re.compile(
    rf"{_OFFER_TERM.pattern}|cookie|consent|privacy|personal data|accept all|reject all|tracking"
    r"|javascript|captcha|your browser|are (?:a )?human|not a robot|ad.?block|einwillig|zustimm"
    r"|datenschutz|confidentialité|privacidad|toestemming|samtyk|souhlas|ciastecz|çerez|eväste"
    r"|\bkakor|\bsüti|куки|конфиденциальн|تعريف الارتباط|隐私|隱私|验证|クッキー|쿠키|개인정보",
    re.IGNORECASE,
)


def add_page_text(article: Article, paragraphs: Sequence[str], has_paywall: bool) -> Article:
    """Return the feed entry `article` with the `paragraphs` of its page as the body.

    Raise `BadRecord` if they are a notice, or add nothing. `received_at` is kept, so that the
    result neither counts as a new arrival nor replaces a later edit of the entry.
    """
    text = clean_text(escape_text("\n".join(paragraphs)), MAX_BODY_LENGTH)
    lines = [line for line in text.splitlines() if line != article.title]
    _check_is_article(article, "\n".join(line for line in lines if line not in article.body))
    is_partial = False
    if sum(map(len, lines)) < MAX_PREVIEW_LENGTH:
        line_count = len(lines)
        while lines and len(lines[-1]) < MAX_OFFER_LENGTH and _OFFER_TERM.search(lines[-1]):
            lines.pop()
        is_partial = has_paywall or len(lines) < line_count
    body, teaser = "\n".join(lines), article.body[:KEYED_BODY_LENGTH].rstrip()
    if len(body) <= len(article.body):
        raise BadRecord("the page has no more text than the feed")
    # A standfirst is often outside the extracted text, and its mentions must stay searchable.
    if teaser and _compute_overlap(teaser, body, article.language) < MIN_TEASER_OVERLAP:
        body = f"{teaser}\n{body}"[:MAX_BODY_LENGTH].rstrip()
    body += f"\n{PARTIAL_PAGE_MARK}" if is_partial else ""
    content = article.title, body, article.language, article.published_at, article.meta
    revision = compute_revision(article.key, *content)
    return replace(article, body=body, teaser=teaser, revision=revision)


def _check_is_article(article: Article, added_text: str) -> None:
    """Raise `BadRecord` if `added_text` is unrelated to `article`, and is short or a notice."""
    if not added_text:
        raise BadRecord("the page has no more text than the feed")
    overlap = _compute_overlap(f"{article.title}\n{article.body}", added_text, article.language)
    notice_length = NOTICE_TERM_SPACING * len(_NOTICE_TERM.findall(added_text))
    if overlap < MIN_ARTICLE_OVERLAP and notice_length >= len(added_text):
        raise BadRecord("the page is a consent wall, a paywall or a challenge")
    if not overlap and len(added_text) < MIN_UNRELATED_LENGTH:
        raise BadRecord("the page has no article")


def _compute_overlap(entry_text: str, page_text: str, language: str | None) -> float:
    terms = set(extract_matching_terms(entry_text[:COMPARED_LENGTH], language))
    page_terms = extract_matching_terms(page_text[:COMPARED_LENGTH], language)
    return len(terms.intersection(page_terms)) / len(terms) if terms else 0.0
