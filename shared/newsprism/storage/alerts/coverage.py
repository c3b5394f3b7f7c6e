"""Aggregate queries for digests and emerging-story alerts."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import func, select

from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import build_in_condition
from newsprism.storage.queries.story_ranking import INDEPENDENT_SOURCES
from newsprism.storage.schema import articles


def count_articles_and_sources(reader: Reader, filter: Filter) -> tuple[int, int]:
    """Return the numbers of articles and independent sources that match `filter`."""
    query = select(func.count(), INDEPENDENT_SOURCES).select_from(articles)
    row = reader.connection.execute(query.where(reader.build_condition(filter))).one()
    return row[0], row[1]


def count_by_story(reader: Reader, filter: Filter, story_ids: Collection[str]) -> dict[str, int]:
    """Return the number of articles that match `filter`, for each of `story_ids` that has any."""
    within = build_in_condition(reader.connection, articles.c.story, story_ids)
    query = select(articles.c.story, func.count()).where(reader.build_condition(filter, within))
    return {row[0]: row[1] for row in reader.connection.execute(query.group_by(articles.c.story))}


def find_matching_stories(reader: Reader, filter: Filter, story_ids: Collection[str]) -> set[str]:
    """Return the subset of `story_ids` with an article that matches `filter`."""
    if not story_ids:
        return set()
    condition = reader.build_condition(replace(filter, stories=tuple(story_ids)))
    return set(reader.connection.scalars(select(articles.c.story).where(condition).distinct()))
