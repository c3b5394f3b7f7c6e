"""Selecting the articles to forget, with the filter that `export` uses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select

from newsprism.clustering.member import Member
from newsprism.storage.maintenance.deletion import list_untracked_members
from newsprism.storage.opening import State
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import is_period_filter, open_reader
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.queries.sql import build_in_condition, datetime_to_timestamp, sanitize_text
from newsprism.storage.schema import article_texts, articles


class SelectedArticle(NamedTuple):
    key: str
    id: str
    source: str | None
    title: str


def select_articles(
    state: State, ids: Sequence[str], keys: Sequence[str], filter: Filter, embed: Embed | None
) -> list[SelectedArticle]:
    """Return the articles that pass `filter`, and are in `ids` and in `keys` unless empty."""
    texts = article_texts.c
    query = select(texts.key, texts.id, articles.c.source, texts.title).join_from(
        articles, article_texts, articles.c.number == texts.number
    )
    with open_reader(state, embed) as reader:
        connection, conditions = reader.connection, [reader.build_condition(filter)]
        for column, values in ((texts.id, ids), (texts.key, keys)):
            if values:
                conditions.append(
                    build_in_condition(connection, column, map(sanitize_text, values))
                )
        rows = connection.execute(query.where(*conditions).order_by(articles.c.number))
        selected = [SelectedArticle(*row) for row in rows]
        selected += [
            SelectedArticle(member.key, member.id, None, member.headline)
            for member in list_untracked_members(connection)
            if (not ids or member.id in ids) and (not keys or member.key in keys)
            if _matches_untracked(member, filter)
        ]
    return selected


def _matches_untracked(member: Member, filter: Filter) -> bool:
    """Match an article that only the clusterer has stored, which has no labels and no source."""
    return (
        is_period_filter(replace(filter, copies=True))
        and (filter.since is None or member.time >= datetime_to_timestamp(filter.since))
        and (filter.until is None or member.time < datetime_to_timestamp(filter.until))
    )
