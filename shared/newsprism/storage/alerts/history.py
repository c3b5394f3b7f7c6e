"""The `watch_history` table: the articles and stories that each watch has reported."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec.msgpack import decode, encode
from sqlalchemy import Connection, func, select

from newsprism.storage.clusters import STORIES
from newsprism.storage.copies import ORIGINAL_KEY
from newsprism.storage.queries.sql import build_in_condition
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.schema.watches import watch_history
from newsprism.storage.statements import AnyRow, select_in, upsert_rows
from newsprism.text.claims import Claims

# An original and its copies form one report, identified by `story` and `original`.
_ORIGINAL = func.coalesce(ORIGINAL_KEY, articles.c.duplicate_of, article_texts.c.key)
_REPORTS = select(articles.c.number, articles.c.story, _ORIGINAL.label("original")).join(
    article_texts, article_texts.c.number == articles.c.number
)
_HISTORY = _REPORTS.add_columns(watch_history.c.watch, watch_history.c.claims).join(
    watch_history, watch_history.c.number == articles.c.number
)
_TEXTS = _REPORTS.add_columns(
    *articles.c["source", "language"],
    *article_texts.c["title", "url"],
    # The arrival of a page's text is no correction, so an entry's claims are those of its teaser.
    func.coalesce(article_texts.c.teaser, article_texts.c.body).label("body"),
)


def read_report_texts(connection: Connection, numbers: Iterable[int]) -> dict[int, AnyRow]:
    """Return the text, `story` and `original` of each article in `numbers`."""
    return {row.number: row for row in select_in(connection, _TEXTS, articles.c.number, numbers)}


def read_reported_claims(
    connection: Connection, reports: Collection[AnyRow]
) -> defaultdict[tuple[str, str, str], dict[int, Claims]]:
    """Return the reported claims by (watch id, story, original) and article number."""
    originals, story_ids = {row.original for row in reports}, {row.story for row in reports}
    query = _HISTORY.where(build_in_condition(connection, _ORIGINAL, originals))
    history = defaultdict[tuple[str, str, str], dict[int, Claims]](dict)
    for row in select_in(connection, query, articles.c.story, story_ids):
        if row.claims:
            claims = decode(row.claims, type=Claims)
            history[row.watch, row.story, row.original][row.number] = claims
    return history


def record_articles(connection: Connection, watch_id: str, claims: Mapping[int, Claims]) -> None:
    """Record `claims`, by article number, as the versions that the watch has reported."""
    rows = [
        {"watch": watch_id, "number": number, "claims": encode(value), "story": None}
        for number, value in claims.items()
    ]
    upsert_rows(connection, watch_history, rows)


def record_stories(connection: Connection, watch_id: str, story_ids: Iterable[str]) -> None:
    """Record each story on its first article, which follows the story through merges."""
    query = select(func.min(articles.c.number), articles.c.story).group_by(articles.c.story)
    rows = [
        {"watch": watch_id, "number": number, "claims": None, "story": story_id}
        for number, story_id in select_in(connection, query, articles.c.story, story_ids)
    ]
    upsert_rows(connection, watch_history, rows)


def read_reported_stories(connection: Connection, story_ids: Iterable[str]) -> set[tuple[str, str]]:
    """Return the (watch id, story id) pairs recorded for `story_ids` or stories merged into them.

    The recorded id is resolved, because a first article may also have moved to another story.
    """
    query = select(watch_history).join(articles, articles.c.number == watch_history.c.number)
    query = query.where(watch_history.c.story.is_not(None))
    rows = select_in(connection, query, articles.c.story, story_ids)
    current = STORIES.resolve(connection, {row.story for row in rows})
    return {(row.watch, current[row.story].id) for row in rows if row.story in current}
