"""The Python API, which labels and queries articles inside the caller's process."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import islice
from typing import Any, Self

from newsprism.app.actors import bind_actor
from newsprism.app.memory import release_memory
from newsprism.app.runners.embedded import BATCH_SIZE, Pipeline
from newsprism.app.wiring import Wiring, create_wiring
from newsprism.core.access import Actor
from newsprism.core.arrays import Floats
from newsprism.core.events import Article, Labeled
from newsprism.core.events.topics import Action
from newsprism.errors import BadRecord, NewsprismError
from newsprism.intake import Rejected, parse_article
from newsprism.settings import Settings
from newsprism.storage.curation.history import Decision
from newsprism.storage.opening import State
from newsprism.storage.queries.articles import Order
from newsprism.storage.queries.entities import EntityCount
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.storage.queries.search import SearchResult
from newsprism.storage.queries.trends import Step, Trends
from newsprism.storage.queries.views import Story, Topic
from newsprism.storage.schema.reading import MIN_SIZE
from newsprism.usecases.curation import entities as entity_decisions
from newsprism.usecases.curation import stories as story_decisions
from newsprism.usecases.curation.beats import (
    Beat,
    BeatPreview,
    define_topic,
    get_definition,
    preview_topic,
)
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.curation.undo import list_history
from newsprism.usecases.entities import EntityDetails, list_entities, show_entity
from newsprism.usecases.listings import list_stories, list_topics
from newsprism.usecases.search import compare_queries, search_articles, stream_articles
from newsprism.usecases.selection import Selection

__all__ = ["Labeled", "Monitor", "Rejected", "SearchResult", "Story", "Topic", "Trends"]


@bind_actor
class Monitor:
    """A context manager that takes the options of `newsprism run` as keywords.

    It belongs to one thread. Without `state` or `database_url`, its state is deleted on `close`.
    The reading methods take these filters as keywords: `query`, `topic`, `section`, `story`,
    `language`, `source` and `country`, each a string or a list, and `since`, `until`, `days` and
    `copies`.
    """

    def __init__(self, **options: Any) -> None:
        settings = Settings(**options)
        self.actor = Actor(project=settings.project)
        self._open_wiring: Wiring | None = create_wiring(settings)
        self._is_temporary = self._wiring.settings != settings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the state, and free the encoder and the models. A repeated call does nothing."""
        if self._open_wiring is not None:
            try:
                self._open_wiring.close()
            finally:
                self._open_wiring = None
                vars(self).pop("_pipeline", None)
                release_memory()

    def label(
        self,
        records: Iterable[Mapping[str, Any] | str],
        on_reject: Callable[[Rejected], object] | None = None,
    ) -> Iterator[Labeled]:
        """Label and store `records` lazily, in order. A string is a headline.

        An invalid record does not stop the others. It is passed to `on_reject` or, without one,
        raises `BadRecord` after the last result.
        """
        if isinstance(records, str | Mapping):
            records = [records]
        rejected: list[Rejected] = []
        reject = on_reject or rejected.append
        articles = self._parse_records(records, reject)
        for result in self._pipeline.stream(iter(lambda: list(islice(articles, BATCH_SIZE)), [])):
            if isinstance(result, Rejected):
                reject(result)
            else:
                yield result
        if rejected:
            raise BadRecord(f"{len(rejected):,} rejected; the first was {rejected[0]}")

    def export(self, **filters: Any) -> Iterator[Labeled]:
        """Yield the stored articles with their current labels, in order of arrival."""
        stream = stream_articles(self._state, self._parse_selection(filters), self._wiring.embed)
        return (view.article for view in stream.articles)

    def search(
        self,
        query: str,
        *,
        skip: int = 0,
        limit: int = 20,
        order: Order = "relevance",
        body: bool = False,
        **filters: Any,
    ) -> SearchResult:
        """Return a page of the articles that match `query`, and how it was parsed.

        With `body`, each has its whole stored text.
        """
        selection = self._parse_selection(filters).add_query(query)
        with self._open_reader() as reader:
            return search_articles(
                reader, selection, skip=skip, limit=limit, order=order, with_body=body
            )

    def trends(self, *queries: str | Sequence[str], by: Step = "day", **filters: Any) -> Trends:
        """Compare `queries` over time. Pass them as separate arguments or as a list."""
        texts = [text for item in queries for text in ([item] if isinstance(item, str) else item)]
        selection, zone = self._parse_selection(filters), self._wiring.settings.zone()
        with self._open_reader() as reader:
            return compare_queries(reader, texts, selection, zone, by)

    def topics(
        self, min_size: int = MIN_SIZE, *, muted: bool = False, **filters: Any
    ) -> list[Topic]:
        """Return the topics, largest first. `min_size` applies to discovered topics.

        Muted topics are included only with `muted`.
        """
        selection = self._parse_selection(filters)
        with self._open_reader() as reader:
            return list_topics(reader, selection, min_size=min_size, include_muted=muted).items

    def stories(self, limit: int = 20, *, muted: bool = False, **filters: Any) -> list[Story]:
        """Return the `limit` stories with the most independent sources.

        Articles of muted topics count only with `muted` or a `topic` filter.
        """
        selection = self._parse_selection(filters)
        with self._open_reader() as reader:
            return list_stories(reader, selection, limit=limit, include_muted=muted).items

    def entities(
        self, query: str | None = None, *, type: str | None = None, limit: int = 20, **filters: Any
    ) -> list[EntityCount]:
        """Return the commonest entities of the matching articles, with their counts by tone."""
        selection = self._parse_selection(filters)
        selection = selection.add_query(query) if query else selection
        with self._open_reader() as reader:
            return list_entities(reader, selection, types=[type] if type else (), limit=limit).items

    def entity(self, name: str, *, limit: int = 20, **filters: Any) -> EntityDetails:
        """Return an entity by id or spelling, who is named with it, and its latest verdicts."""
        selection = self._parse_selection(filters)
        with self._open_reader() as reader:
            return show_entity(reader, name, selection, limit=limit)

    def rename_entity(self, entity: str, name: str) -> Decision:
        return entity_decisions.rename_entity(self._curator, entity, name)

    def merge_entities(self, entity: str, into: str) -> Decision:
        return entity_decisions.merge_entities(self._curator, entity, into)

    def split_entity(self, entity: str, *spellings: str) -> Decision:
        """Move `spellings` of `entity` to a new entity."""
        return entity_decisions.split_entity(self._curator, entity, spellings)

    def override_tone(self, article: str, entity: str, tone: str) -> Decision:
        """Set the tone of `article`, a key or an id, towards `entity`. "automatic" resets it."""
        return entity_decisions.override_tone(self._curator, article, entity, tone)

    def curate(self, action: Action, **fields: Any) -> Decision:
        """Apply a decision, such as `curate("merge", topic=..., into=...)`.

        The keywords are `topic`, `name`, `into`, `article`, `decision` and `confirm`.
        """
        return self._curator.apply_action(action, **fields)

    def define_topic(self, name: str, description: str, **fields: Any) -> Decision:
        """Create a known topic. The keywords are `must`, `must_not`, `accepted` and `rejected`."""
        return define_topic(self._curator, self._wiring.embed, Beat(name, description, **fields))

    def redefine_topic(self, topic: str, **changes: Any) -> Decision:
        """Change a saved definition. The keywords are the arguments of `define_topic`."""
        beat = get_definition(self._curator, topic, **changes)
        return define_topic(self._curator, self._wiring.embed, beat)

    def preview_topic(self, name: str, description: str, **fields: Any) -> BeatPreview:
        """Return what `define_topic` would label, and the next questions. Nothing is stored."""
        return preview_topic(self._curator, self._wiring.embed, Beat(name, description, **fields))

    def rename_story(self, story: str, name: str) -> Decision:
        """Give the story with the id `story` a name that automatic naming never replaces."""
        return story_decisions.rename_story(self._curator, story, name)

    def merge_stories(self, story: str, into: str) -> Decision:
        """Merge two stories, keeping the older id and the name of `into`."""
        return story_decisions.merge_stories(self._curator, story, into)

    def split_story(self, story: str, articles: Sequence[str], name: str | None = None) -> Decision:
        """Move `articles`, by key or id, with their copies to a new story: the `subject`."""
        return story_decisions.split_story(self._curator, story, articles, name)

    def move_article(self, article: str, into: str) -> Decision:
        """Move the article with the key or id `article`, with its copies, to the story `into`."""
        return story_decisions.move_article(self._curator, article, into)

    def history(self, limit: int = 50) -> list[Decision]:
        """Return the decisions, the latest first."""
        with self._open_reader() as reader:
            return list_history(reader, limit=limit).items

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return one unit vector for each of `texts`."""
        return self._wiring.encoder.encode([texts] if isinstance(texts, str) else list(texts))

    @property
    def _wiring(self) -> Wiring:
        if self._open_wiring is None:
            raise NewsprismError("the Monitor is closed")
        return self._open_wiring

    @property
    def _state(self) -> State:
        return self._wiring.open_state(create=self._is_temporary)

    @property
    def _curator(self) -> Curator:
        self._wiring.adopt_stored_encoder()
        return self._wiring.curator

    def _parse_selection(self, filters: dict[str, Any]) -> Selection:
        return Selection.parse(zone=self._wiring.settings.zone(), **filters)

    def _open_reader(self) -> AbstractContextManager[Reader]:
        return open_reader(self._state, self._wiring.embed)

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._wiring)

    def _parse_records(
        self, records: Iterable[Mapping[str, Any] | str], reject: Callable[[Rejected], object]
    ) -> Iterator[Article]:
        for number, record in enumerate(records, 1):
            fields = {"title": record} if isinstance(record, str) else record
            try:
                yield parse_article(fields, time.time(), self._wiring.settings)
            except BadRecord as error:
                reject(Rejected(f"record {number}", str(error)))
