"""The tools. A method's docstring and annotations are what the assistant reads about it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from newsprism.core.events import EntityType
from newsprism.mcp_server.results import (
    Result,
    ResultFormatter,
    format_paging,
    shorten_name,
    shorten_names,
)
from newsprism.settings import Settings
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.representatives import select_representative_articles
from newsprism.storage.queries.steps import Step
from newsprism.usecases import entities, listings, search, watches
from newsprism.usecases.selection import Selection

MAX_LIMIT, MAX_SERIES = 50, 5
MAX_TEXT_CHARS = 10_000  # per call of `read_article`
MAX_ARTICLE_ENTITIES = 20

OpenReader = Callable[[], AbstractContextManager[Reader]]
Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT)]
Skip = Annotated[int, Field(ge=0, description="The previous page's next_skip")]


class Filters(BaseModel):
    """All the given fields must match. Without a period, the whole archive is selected."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    since: str | None = Field(None, description="The first day, or an ISO 8601 time")
    to: str | None = Field(None, description="The last day, inclusive, such as 2024-03-31")
    days: float | None = Field(None, description="The days up to the latest stored article")
    language: list[str] = Field([], description="Codes such as fr")
    source: list[str] = []
    country: list[str] = Field([], description="The sources' countries, such as FR")
    entity: list[str] = Field([], description="Entity ids or names")
    tone: list[Literal["negative", "neutral", "positive"]] = Field(
        [], description="The tone towards the names in the query or in entity"
    )
    copies: bool = Field(True, description="Whether syndicated copies are included")
    up_to: int | None = Field(None, ge=0, description="The first page's up_to, for later pages")


NO_FILTERS = Filters.model_validate({})


class ArchiveTools:
    """Each public method is one tool, which reads in the project of the current actor."""

    def __init__(self, open_reader: OpenReader, settings: Settings) -> None:
        self._open_reader, self._language = open_reader, settings.name_language
        self._formatter = ResultFormatter(settings.zone(), settings.console_url)

    def search_articles(
        self,
        query: str = "",
        filters: Filters = NO_FILTERS,
        order: Literal["relevance", "latest", "earliest"] = "relevance",
        limit: Limit = 10,
        skip: Skip = 0,
    ) -> Result:
        """Search articles in all languages. Each has a `url` to cite and a `key` to read it."""
        selection = self._parse_selection(query, filters)
        with self._open_reader() as reader:
            result = search.search_articles(reader, selection, skip=skip, limit=limit, order=order)
        return format_paging(result.page) | {
            "read_as": next((item.read_as for item in result.explanations), None),
            "is_complete": all(item.complete for item in result.explanations),
            "articles": list(map(self._formatter.format_article, result.page.items)),
        }

    def read_article(self, key: str, offset: Annotated[int, Field(ge=0)] = 0) -> Result:
        """Return an article's stored text from character `offset`. Continue at `next_offset`."""
        with self._open_reader() as reader:
            view = search.show_article(reader, key).view
        body, end = view.body or "", offset + MAX_TEXT_CHARS
        return self._formatter.format_article(view) | {
            "text": body[offset:end],
            "text_extent": view.article.text_extent,
            "next_offset": end if end < len(body) else None,
            "entities": [
                {"id": label.id, "name": shorten_name(label.name), "tone": label.tone}
                for label in view.article.entities[:MAX_ARTICLE_ENTITIES]
            ],
        }

    def list_stories(
        self,
        query: str = "",
        filters: Filters = NO_FILTERS,
        emerging: Annotated[bool, Field(description="Only stories that spread quickly")] = False,
        limit: Limit = 10,
        skip: Skip = 0,
    ) -> Result:
        """List stories (the articles on one event), those with the most sources first.

        Counts are those of the matching articles. Each story has one typical `article` to cite.
        """
        selection, items = self._parse_selection(query, filters), []
        with self._open_reader() as reader:
            page = listings.list_stories(
                reader, selection, emerging=emerging, skip=skip, limit=limit
            )
            for story in page.items:
                filter = selection.replace_filter(stories=(story.id,)).resolve(reader)
                views = select_representative_articles(reader, filter, 1)
                article = next(map(self._formatter.format_article, views), None)
                items.append(self._formatter.format_story(story) | {"article": article})
        return format_paging(page) | {"stories": items}

    def read_story(
        self, id: str, filters: Filters = NO_FILTERS, limit: Limit = 10, skip: Skip = 0
    ) -> Result:
        """Return a story with its keyphrases and its articles, the earliest first."""
        selection = self._parse_selection("", filters)
        with self._open_reader() as reader:
            story, keyphrases, page = listings.show_story(
                reader, id, selection, self._language, skip=skip, limit=limit
            )
        return format_paging(page) | {
            "story": self._formatter.format_story(story),
            "keyphrases": shorten_names(keyphrases),
            "articles": list(map(self._formatter.format_article, page.items)),
        }

    def list_entities(
        self,
        query: str = "",
        filters: Filters = NO_FILTERS,
        types: tuple[EntityType, ...] = (),
        limit: Limit = 20,
        skip: Skip = 0,
    ) -> Result:
        """List the entities that the matching articles name most, with article counts by tone."""
        selection = self._parse_selection(query, filters)
        with self._open_reader() as reader:
            page = entities.list_entities(reader, selection, types=types, skip=skip, limit=limit)
        items = list(map(self._formatter.format_entity, page.items))
        return format_paging(page) | {"entities": items}

    def compare_trends(
        self,
        queries: Annotated[list[str], Field(min_length=1, max_length=MAX_SERIES)],
        filters: Filters = NO_FILTERS,
        by: Step = "day",
    ) -> Result:
        """Count each query's articles over time, with share of voice, tone and peaks.

        `previous_article_count` is null unless the preceding period was monitored too. If
        `omitted_point_count` is positive, use a longer step; the totals are always complete.
        """
        selection, formatter = self._parse_selection("", filters), self._formatter
        with self._open_reader() as reader:
            trends = search.compare_queries(reader, queries, selection, formatter.zone, by)
        return {
            "since": formatter.format_time(trends.since),
            "until": formatter.format_time(trends.until),
            "series": [formatter.format_series(item, trends.comparable) for item in trends.series],
        }

    def list_watches(self, limit: Limit = MAX_LIMIT, skip: Skip = 0) -> Result:
        """List the project's saved searches. The query `watch:ID` selects the matches of one."""
        with self._open_reader() as reader:
            saved = watches.list_watches(reader)
        return {
            "total": len(saved),
            "next_skip": skip + limit if skip + limit < len(saved) else None,
            "watches": [
                {"id": watch.id, "name": shorten_name(watch.name), "role": watch.role}
                for watch in saved[skip : skip + limit]
            ],
        }

    def _parse_selection(self, query: str, filters: Filters) -> Selection:
        selection = Selection.parse(
            zone=self._formatter.zone,
            up_to_number=filters.up_to,
            **filters.model_dump(exclude={"up_to"}),
        )
        return selection.add_query(query) if query.strip() else selection
