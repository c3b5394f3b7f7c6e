"""A story's stored articles: their groups of copies, and the counts that derive from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, select, update

from newsprism.clustering.records import StoryRecord
from newsprism.clustering.sources import add_source, create_source
from newsprism.storage.articles import update_story_time_ranges
from newsprism.storage.copies import ORIGINAL_KEY, get_publisher_aliases
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.statements import AnyRow

_STORY_ARTICLES = (
    select(
        *articles.c["number", "time", "source", "publisher", "language", "duplicate_of"],
        *article_texts.c["key", "url"],
        ORIGINAL_KEY.label("original_key"),
    )
    .join(article_texts, article_texts.c.number == articles.c.number)
    .where(articles.c.story == bindparam("story_id"))
    .order_by(articles.c.number)
)


def select_with_copies(
    connection: Connection, story_id: str, keys: Collection[str], after: int = 0
) -> list[str]:
    """Return those of `keys` that are in the story, with their originals and all their copies.

    Only articles with a number above `after` are added. The result is in order of arrival.
    """
    rows = [
        row for row in _read_rows(connection, story_id) if row.key in keys or row.number > after
    ]
    links = defaultdict(list)
    for row in rows:
        if row.original_key:
            links[row.key].append(row.original_key)
            links[row.original_key].append(row.key)
    selected, frontier = set[str](), list(keys)
    while frontier:
        if (key := frontier.pop()) not in selected:
            selected.add(key)
            frontier += links[key]
    return [row.key for row in rows if row.key in selected]


def recount_story(connection: Connection, story: StoryRecord) -> None:
    """Recompute the size, time range, languages and sources of `story` from its stored articles.

    Each article's `publisher` is updated too, so that queries count the same sources.
    """
    rows = _read_rows(connection, story.id)
    story.size, story.sources = len(rows), []
    story.languages = list(dict.fromkeys(row.language for row in rows if row.language))
    update_story_time_ranges(connection, [story])
    publishers = []
    for row in rows:
        source = create_source(row.source, row.url, row.time)
        publishers.append(source.marks[0])
        if row.duplicate_of is None:
            add_source(story.sources, source)
    aliases = get_publisher_aliases(story.sources)
    _update_publishers(connection, rows, (aliases.get(name, name) for name in publishers))


def _read_rows(connection: Connection, story_id: str) -> list[AnyRow]:
    return list(connection.execute(_STORY_ARTICLES, {"story_id": story_id}))


def _update_publishers(
    connection: Connection, rows: list[AnyRow], publishers: Iterable[str]
) -> None:
    changes = [
        {"target": row.number, "publisher": publisher}
        for row, publisher in zip(rows, publishers, strict=True)
        if row.publisher != publisher
    ]
    if changes:
        is_target = articles.c.number == bindparam("target")
        connection.execute(update(articles).where(is_target), changes)
