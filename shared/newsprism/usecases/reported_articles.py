"""Articles as shown in alerts, digests and feeds: headline, source, link and extract."""

from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct

from newsprism.storage.queries.views import ArticleView
from newsprism.text.publishers import remove_publisher_suffix
from newsprism.text.query.excerpts import create_excerpt, split_whole_sentences
from newsprism.text.representatives import ENGLISH
from newsprism.text.sites import extract_site
from newsprism.text.words import fold_alphanumeric

# Translates texts from the given language to English. None marks a failure.
Translate = Callable[[Sequence[str], str | None], list[str | None]]

MAX_HEADLINE_CHARS, MAX_EXTRACT_CHARS, MAX_SOURCE_CHARS = 250, 400, 80
ELLIPSES = "…", "..."


class ReportedArticle(Struct):
    key: str
    headline: str
    extract: str | None
    language: str | None  # The language of `headline`, after any translation.
    source: str | None
    url: str | None
    time: datetime | None  # None for an undated article.
    translated_from: str | None = None


def build_report(
    view: ArticleView, translate: Translate | None, with_extract: bool = True
) -> ReportedArticle:
    """Return the report of `view`, in English if a translation is stored or `translate` is set.

    A translated headline is never paired with an untranslated extract.
    """
    article = view.article
    headline = remove_publisher_suffix(view.headline, article.source, article.url)
    source = article.source or extract_site(article.url)
    report = ReportedArticle(
        key=article.key,
        headline=create_excerpt(headline, MAX_HEADLINE_CHARS),
        extract=_select_extract(view, headline) if with_extract else None,
        language=article.language,
        source=create_excerpt(source, MAX_SOURCE_CHARS) or None,
        url=article.url,
        time=view.time if article.published_at else None,
    )
    if article.language == ENGLISH:
        return report
    english = article.translation.english if article.translation else None
    if translate and not english:
        (english,) = translate([report.headline], article.language)
    if english:
        report.headline = create_excerpt(english, MAX_HEADLINE_CHARS)
        report.language, report.translated_from = ENGLISH, article.language
        extract, report.extract = report.extract, None
        if translate and extract:
            (report.extract,) = translate([extract], article.language)
    return report


def is_matched_in_body(view: ArticleView) -> bool:
    """Return whether the query matched a sentence other than the headline."""
    if view.sentence is None:
        return False
    return fold_alphanumeric(view.sentence) != fold_alphanumeric(view.headline)


def _select_extract(view: ArticleView, headline: str) -> str | None:
    """Return the sentence that the query matched, or else the first one or two of the body."""
    if view.sentence and is_matched_in_body(view):
        return create_excerpt(view.sentence, MAX_EXTRACT_CHARS)
    redundant = fold_alphanumeric(headline), ""
    sentences = split_whole_sentences(view.excerpt)
    lead = [sentence for sentence in sentences if fold_alphanumeric(sentence) not in redundant]
    is_truncated = len(lead) > 1 and lead[1].endswith(ELLIPSES)
    return " ".join(lead[: 1 if is_truncated else 2]) or None
