"""SQL for copies, their originals and independent sources."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, case, func, select, update

from newsprism.clustering.member import Member
from newsprism.clustering.records import Source, StoryRecord
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.statements import select_in

# A copy is no independent source, so this is null for it.
INDEPENDENT_PUBLISHER = case((articles.c.duplicate_of.is_(None), articles.c.publisher))

_original, _original_text = articles.alias(), article_texts.alias()
_KEY_BY_ID = (
    select(func.min(_original_text.c.key))
    .join_from(_original_text, _original, _original.c.number == _original_text.c.number)
    .where(_original_text.c.id == articles.c.duplicate_of, _original.c.story == articles.c.story)
    .where(_original.c.duplicate_of.is_(None))
    .correlate(articles)
    .scalar_subquery()
)
# The key of a copy's original. Formats 1 and 2 stored only its id, which is not unique.
ORIGINAL_KEY = case(
    (articles.c.duplicate_of.is_not(None), func.coalesce(articles.c.duplicate_of_key, _KEY_BY_ID))
)


def reattribute_copies(
    connection: Connection, story_id: str, former_key: str, original: Member
) -> None:
    """Make the article with `former_key`, and its copies in the story, copies of `original`."""
    former = select(article_texts.c.number).where(article_texts.c.key == former_key)
    is_affected = articles.c.number.in_(former) | (former_key == ORIGINAL_KEY)
    connection.execute(
        update(articles)
        .where(articles.c.story == story_id, is_affected)
        .values(duplicate_of=original.id, duplicate_of_key=original.key)
    )


def unify_publishers(connection: Connection, stories: Iterable[StoryRecord]) -> None:
    """Give the articles of each source in `stories` one `publisher`, as the tracker counts them.

    An article without a site is stored under its outlet's name. Once its story has that outlet's
    site, it gets the site, so that counting distinct publishers counts the outlet once.
    """
    aliases = {
        story.id: story_aliases
        for story in stories
        if (story_aliases := get_publisher_aliases(story.sources))
    }
    query = select(articles.c.story, articles.c.publisher).distinct()
    query = query.where(articles.c.publisher.not_like("%.%"))
    changes = [
        {"story_id": id, "alias": publisher, "publisher": aliases[id][publisher]}
        for id, publisher in select_in(connection, query, articles.c.story, aliases)
        if publisher in aliases[id]
    ]
    if changes:
        has_alias = articles.c.publisher == bindparam("alias")
        statement = update(articles).where(articles.c.story == bindparam("story_id"), has_alias)
        connection.execute(statement, changes)


def get_publisher_aliases(sources: list[Source]) -> dict[str, str]:
    """Map outlet names to sites, for the sources that have a site and several reports."""
    aliases = {}
    for source in reversed(sources):  # The tracker attributes a name to its first source.
        site = next((mark for mark in source.marks if "." in mark), None)
        for mark in source.marks:
            aliases[mark] = site if source.reports > 1 else None
    return {name: site for name, site in aliases.items() if site and "." not in name}
