"""Stories, with aggregates over their articles that match a filter."""

from collections.abc import Iterable, Sequence
from statistics import mode
from typing import NamedTuple

from sqlalchemy import func, select

from newsprism.core.events import TopicLabel, timestamp_to_datetime
from newsprism.storage.copies import INDEPENDENT_PUBLISHER
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.lookup import create_section_view, resolve_story_id
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import build_caseless_match, build_in_condition, sanitize_text
from newsprism.storage.queries.story_ranking import count_stories, rank_story_ids
from newsprism.storage.queries.topics import get_topic_names
from newsprism.storage.queries.views import Page, Story, check_range
from newsprism.storage.schema import articles, stories
from newsprism.storage.statements import AnyRow

KEYPHRASE_COUNT = 4
KEYPHRASE_SAMPLE_SIZE = 50  # earliest headlines from which keyphrases are extracted

# Stored names contain no control characters.
_RECORD_SEPARATOR, _UNIT_SEPARATOR = "\x1e", "\x1f"


class _Members(NamedTuple):
    """The column values of a story's matching articles, in time order."""

    originals: Sequence[str] = ()  # a publisher and a source name, joined by `_UNIT_SEPARATOR`
    languages: Sequence[str] = ()
    topics: Sequence[str] = ()
    sections: Sequence[str] = ()


def list_stories(
    reader: Reader,
    filter: Filter = EMPTY_FILTER,
    *,
    emerging: bool = False,
    skip: int = 0,
    limit: int = 20,
) -> Page[Story]:
    """List the stories that have matching articles, in descending order of independent sources.

    With `emerging`, list only those that emerged in the period of `filter`.
    """
    check_range(skip, limit)
    ids = rank_story_ids(reader, filter, emerging, skip + limit)
    total = len(ids) if len(ids) < skip + limit else count_stories(reader, filter, emerging)
    return reader.create_page(read_stories(reader, ids[skip:], filter), total, skip, filter)


def list_top_stories(
    reader: Reader, filter: Filter = EMPTY_FILTER, *, emerging: bool = False, limit: int = 20
) -> list[Story]:
    """Return the first page of `list_stories` without computing the total."""
    return read_stories(reader, rank_story_ids(reader, filter, emerging, limit), filter)


def get_story(reader: Reader, id: str, filter: Filter = EMPTY_FILTER) -> Story:
    """Return the story with the current or former `id`."""
    return read_stories(reader, [resolve_story_id(reader.connection, id)], filter)[0]


def find_story_ids(reader: Reader, text: str, limit: int) -> list[str]:
    """Return the non-empty stories whose id is `text` or whose name contains it, largest first."""
    has_name = build_caseless_match(reader.connection, stories.c.name, text, full_match=False)
    is_match = has_name | (stories.c.id == sanitize_text(text))
    query = select(stories.c.id).where(is_match, stories.c.size > 0)
    return list(reader.connection.scalars(query.order_by(stories.c.size.desc()).limit(limit)))


def read_stories(reader: Reader, ids: Sequence[str], filter: Filter = EMPTY_FILTER) -> list[Story]:
    """Return the existing stories among `ids`, in order, following merges."""
    connection = reader.connection
    query = select(*(column for column in stories.c if column.name != "summary"))
    query = query.where(build_in_condition(connection, stories.c.id, ids))
    rows = {row.id: row for row in connection.execute(query)}
    ids = [id for id in ids if id in rows]
    if any(row.merged_into for row in rows.values()):
        current_ids = dict.fromkeys(resolve_story_id(connection, id) for id in ids)
        return read_stories(reader, list(current_ids), filter)
    members = _read_members(reader, ids, filter)
    topic_names = get_topic_names(reader, {mode(story.topics) for story in members.values()})
    return [_create_view(reader, rows[id], members.get(id, _Members()), topic_names) for id in ids]


def extract_story_keyphrases(reader: Reader, id: str, language: str) -> list[str]:
    """Return the phrases that most of the story's headlines share, preferably in `language`."""
    from newsprism.text.keyphrases import find_keyphrases

    filter = Filter(stories=(id,))
    page = list_articles(reader, filter, limit=KEYPHRASE_SAMPLE_SIZE, order="earliest")
    return find_keyphrases(page.items, language, KEYPHRASE_COUNT)


def _read_members(reader: Reader, ids: Iterable[str], filter: Filter) -> dict[str, _Members]:
    connection, columns = reader.connection, articles.c
    source_name = func.coalesce(columns.source, columns.publisher)
    original = INDEPENDENT_PUBLISHER + _UNIT_SEPARATOR + source_name
    matches = (
        select(columns.story, original, columns.language, columns.topic, columns.section)
        .where(reader.build_condition(filter, build_in_condition(connection, columns.story, ids)))
        .order_by(columns.story, columns.time)
        .subquery()
    )
    # One aggregated string per story and column is several times faster than one row per article.
    story, *values = matches.c
    query = select(story, *(func.aggregate_strings(value, _RECORD_SEPARATOR) for value in values))
    return {
        id: _Members(*(text.split(_RECORD_SEPARATOR) if text else [] for text in aggregates))
        for id, *aggregates in connection.execute(query.group_by(story))
    }


def _create_view(
    reader: Reader, row: AnyRow, members: _Members, topic_names: dict[str, str]
) -> Story:
    originals, languages, topics, sections = members
    sources: dict[str, str] = {}
    for original in dict.fromkeys(originals):
        publisher, _, name = original.partition(_UNIT_SEPARATOR)
        sources.setdefault(publisher, name)
    topic = mode(topics) if topics else None
    share = topics.count(topic) / max(len(topics), 1)
    return Story(
        id=row.id,
        name=row.name,
        closed=row.status == "closed",
        articles=len(topics),
        sources=list(sources.values()),
        languages=list(dict.fromkeys(languages)),
        first=timestamp_to_datetime(row.first),
        last=timestamp_to_datetime(row.last),
        emerged=None if row.emerged is None else timestamp_to_datetime(row.emerged),
        reach=row.reach,
        topic=TopicLabel(topic, topic_names[topic], round(share, 2)) if topic else None,
        muted=topic in reader.muted_topics,
        section=create_section_view(mode(sections)) if sections else None,
    )
