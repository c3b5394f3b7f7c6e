"""Resolution of user-supplied ids and names to stored values."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import CTE, Connection, func, select

from newsprism.core.events import SECTION_IDS, SectionLabel
from newsprism.errors import NotFound
from newsprism.storage.queries.sql import sanitize_text
from newsprism.storage.queries.topic_resolution import resolve_topic
from newsprism.storage.queries.views import Section
from newsprism.storage.schema import articles, stories
from newsprism.text.index_terms import split_words
from newsprism.text.query.matching import match_field_values
from newsprism.text.query.syntax import Field

Facet = Literal["source", "language", "country", "section"]


class StoryNotFoundError(NotFound):
    def __init__(self, id: str) -> None:
        super().__init__(f"no story has the id {sanitize_text(id)}")
        self.id = id


def resolve_field_values(connection: Connection, field: Field) -> list[str]:
    """Return the stored values for `field`, or raise for an unknown topic, story or section."""
    match field.name:
        case "topic":
            values: Iterable[str] = (resolve_topic(connection, value).id for value in field.values)
        case "story":
            values = (resolve_story_id(connection, value) for value in field.values)
        case "section":
            values = (id for value in field.values for id in _resolve_section_ids(value))
        case _:
            sources = list_facet_values(connection, "source") if field.name == "source" else ()
            values = match_field_values(field, sources)
    return list(dict.fromkeys(map(sanitize_text, values)))


def resolve_story_id(connection: Connection, id: str) -> str:
    """Return the current id of a story, following merges."""
    query = select(stories.c.merged_into).where(stories.c.id == sanitize_text(id))
    if (row := connection.execute(query).first()) is None:
        raise StoryNotFoundError(id)
    return resolve_story_id(connection, row.merged_into) if row.merged_into else id


def create_section_view(id: str | None) -> Section | None:
    return Section(id, SectionLabel.from_id(id, 1).name) if id else None


def select_distinct_values(facet: Facet) -> CTE:
    """Select the distinct values of `facet` and a final null, by a loose index scan."""
    column = articles.alias().c[facet]
    values = select(func.min(column).label("value")).cte(recursive=True)
    next_value = select(func.min(column)).where(column > values.c.value).scalar_subquery()
    return values.union_all(select(next_value).where(values.c.value.is_not(None)))


def list_facet_values(connection: Connection, facet: Facet) -> list[str]:
    return list(filter(None, connection.scalars(select(select_distinct_values(facet)))))


def _resolve_section_ids(value: str) -> list[str]:
    """Return the section ids that contain all words of `value`, such as "arts, culture"."""
    words = set(split_words(value.lower())) - {"and", "&"}
    ids = [id for id in SECTION_IDS if words and words <= set(split_words(id))]
    if not ids:
        raise NotFound(f"no section is called {sanitize_text(value)}: use {'; '.join(SECTION_IDS)}")
    return ids
