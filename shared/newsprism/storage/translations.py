"""The stored articles whose translation failed."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from newsprism.core.events import Article, Translation
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.schema.articles import IS_TRANSLATION_FAILED

_FAILED = (
    select(
        *article_texts.c["number", "id", "key", "revision", "received_at", "title", "body", "url"],
        *articles.c["source", "language"],
    )
    .join(articles, articles.c.number == article_texts.c.number)
    .where(IS_TRANSLATION_FAILED)
    .order_by(article_texts.c.number.desc())
)


def list_failed_translations(
    connection: Connection, before_number: int | None, limit: int
) -> dict[int, Article]:
    """Return up to `limit` articles by number, the newest first."""
    query = _FAILED.limit(limit)
    if before_number is not None:
        query = query.where(article_texts.c.number < before_number)
    rows = (row._asdict() for row in connection.execute(query))
    return {row.pop("number"): Article(**row) for row in rows}


def update_translations(
    connection: Connection, results: Sequence[tuple[Article, Translation]]
) -> None:
    """Store each translation, unless its article has been edited or deleted since it was read."""
    for article, translation in results:
        connection.execute(
            update(article_texts)
            .where(article_texts.c.key == article.key, article_texts.c.revision == article.revision)
            .values(translation_status=translation.status, english=translation.english)
        )
