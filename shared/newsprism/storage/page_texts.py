"""The rule that a feed's teaser never replaces the text that was read from the entry's page."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, select

from newsprism.core.events import Article, compute_digest
from newsprism.storage.schema import article_texts as texts
from newsprism.storage.statements import AnyRow, select_in

_PAGE_TEXTS = select(*texts.c["key", "revision", "title", "body", "teaser"]).where(
    texts.c.teaser.is_not(None)
)


def keep_page_texts(connection: Connection, articles: Sequence[Article]) -> list[Article]:
    """Return `articles`, with the stored page text as the body of each feed entry that has one.

    An entry with an unchanged title becomes a repeat of the stored revision.
    """
    keys = {article.key for article in articles if article.from_feed and article.teaser is None}
    pages: dict[str, AnyRow | Article] = {
        row.key: row for row in select_in(connection, _PAGE_TEXTS, texts.c.key, keys)
    }
    results = []
    for article in articles:
        if article.teaser is None and article.from_feed and (page := pages.get(article.key)):
            if article.title == page.title:
                revision, teaser = page.revision, page.teaser
            else:
                revision, teaser = compute_digest(article.revision, page.body), article.body
            article = replace(article, body=page.body, teaser=teaser, revision=revision)
        if article.teaser is not None:
            pages[article.key] = article
        results.append(article)
    return results
