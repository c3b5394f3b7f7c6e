"""A read snapshot of the state, which compiles filters to SQL conditions."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Row, Select, Subquery, and_, exists, func, or_, select, true

from newsprism.core.access import get_actor
from newsprism.core.arrays import Floats
from newsprism.encoding.base import Profile
from newsprism.errors import NewsprismError
from newsprism.storage.fulltext import vocabulary
from newsprism.storage.header import read_header
from newsprism.storage.opening import State
from newsprism.storage.outlets import read_outlets
from newsprism.storage.queries.entity_conditions import ENTITY_FIELDS, EntityResolver
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.fulltext_conditions import (
    build_fulltext_condition,
    build_near_condition,
    is_fulltext_node,
    merge_fulltext_conjuncts,
)
from newsprism.storage.queries.lookup import resolve_field_values
from newsprism.storage.queries.query_names import resolve_query
from newsprism.storage.queries.relevance import WatchRelevance
from newsprism.storage.queries.review_conditions import REVIEW_FIELDS, build_review_condition
from newsprism.storage.queries.semantic import (
    Embed,
    centre_vectors,
    compute_similarity,
    embed_phrase,
    extract_content_words,
    score_articles,
)
from newsprism.storage.queries.sql import (
    Condition,
    build_in_condition,
    datetime_to_timestamp,
    disable_index,
    is_sqlite,
)
from newsprism.storage.queries.views import Page
from newsprism.storage.queries.watch_references import WatchResolver
from newsprism.storage.schema import article_topics, articles, topics
from newsprism.storage.schema.entities import article_entities
from newsprism.storage.vectors import ArticleIndex, read_vectors
from newsprism.text.outlet_index import OutletIndex
from newsprism.text.query.patterns import Pattern
from newsprism.text.query.syntax import (
    About,
    And,
    Field,
    Near,
    Node,
    Not,
    Or,
    Query,
    Words,
    iter_leaves,
)
from newsprism.text.query.tone import bind_tone_targets, list_tone_targets

T = TypeVar("T")

MAX_EXHAUSTIVE_SCORES = 20_000  # With more candidates, an about: phrase uses the vector index.
MAX_NEAREST_NEIGHBOURS = 5000

# JIT compilation takes longer than these queries. Plans need the parameter values, and should
# assume that index pages are cached.
_POSTGRESQL_PLANNER_SETTINGS = """
    SELECT set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_custom_plan', true),
           set_config('random_page_cost', '1.1', true), set_config('work_mem', '32MB', true)
"""
_FIELDS_BY_SELECTIVITY = [
    "story",
    "tag",
    "entity",
    "text",
    "topic",
    "source",
    "country",
    "section",
    "language",
    "tone",
    "irrelevant",
    "reviewed",
]


class Scores(NamedTuple):
    """The scores of the articles that match an about: phrase."""

    by_number: dict[int, float]
    complete: bool  # False if `MAX_NEAREST_NEIGHBOURS` may have truncated the matches.


class Reader:
    """A snapshot that belongs to one transaction and one thread, and caches its lookups."""

    def __init__(
        self, connection: Connection, embed: Embed | None = None, index: ArticleIndex | None = None
    ) -> None:
        self.connection = connection
        self.entities = EntityResolver(connection)
        self.project = get_actor().project  # Every query of a project's rows must use it.
        self._project_readers: dict[str, Reader] = {}
        self._embed = embed
        self._index = index
        self._queries: dict[str, Query] = {}
        self._values: dict[Field, list[str]] = {}
        self._patterns: dict[tuple[Words, frozenset[str]], Pattern] = {}
        self._scores: dict[tuple[About, Filter], Scores] = {}
        self._relevance: dict[str, WatchRelevance] = {}
        self._irrelevant_numbers: dict[tuple[str, Filter], set[int]] = {}

    def for_project(self, project: str) -> "Reader":
        """Return a reader of the same snapshot for `project`, without a permission check."""
        if project != self.project and project not in self._project_readers:
            reader = Reader(self.connection, self._embed, self._index)
            reader.project, reader.entities = project, self.entities
            self._project_readers[project] = reader
        return self._project_readers.get(project, self)

    def build_condition(self, filter: Filter, within: Condition | None = None) -> Condition:
        """Return `filter` as a condition on `articles`.

        `within` is an additional, highly selective condition, which drives the query plan.
        """
        conjuncts = self._split_filter(filter)
        driver = min(conjuncts, key=lambda pair: _get_selectivity_rank(pair[0]), default=None)
        if within is not None or filter.after_number is not None:
            driver = None
        conditions = [
            self._compile_node(*conjunct, filter, use_index=conjunct is driver)
            for conjunct in conjuncts
        ]
        conditions += self.build_bounds(filter, articles)
        if not filter.copies:
            conditions.append(articles.c.duplicate_of.is_(None))
        if not filter.muted and self.muted_topics:
            is_muted = build_in_condition(self.connection, articles.c.topic, self.muted_topics)
            conditions.append(~is_muted)
        return and_(true() if within is None else within, *conditions)

    def build_bounds(self, filter: Filter, table: Any) -> list[Condition]:
        """Return the bounds of `filter` on the columns `time` and `number` of `table`."""
        conditions = []
        if filter.since:
            conditions.append(table.c.time >= datetime_to_timestamp(filter.since))
        if filter.until:
            conditions.append(table.c.time < datetime_to_timestamp(filter.until))
        if filter.after_number is not None:
            conditions.append(table.c.number > filter.after_number)
        if filter.up_to_number is not None and filter.up_to_number < self.last_number:
            number = disable_index(self.connection, table.c.number)
            conditions.append(number <= filter.up_to_number)
        return conditions

    def simplify_filter(self, filter: Filter) -> Filter:
        """Return `filter` without the conditions that exclude nothing in this snapshot."""
        if not filter.muted and not self.muted_topics:
            filter = replace(filter, muted=True)
        if filter.up_to_number is not None and filter.up_to_number >= self.last_number:
            filter = replace(filter, up_to_number=None)
        return filter

    def select_timeline(self, filter: Filter) -> Subquery:
        """Select the number and time of each match. A single topic uses an index-only scan."""
        filter = self.simplify_filter(filter)
        if len(filter.topics) == 1 and is_period_filter(replace(filter, topics=())):
            (topic,) = self.resolve_values(Field("topic", filter.topics))
            query = select(article_topics.c.number, article_topics.c.time)
            bounds = self.build_bounds(filter, article_topics)
            return query.where(article_topics.c.topic == topic, *bounds).subquery()
        query = select(articles.c.number, articles.c.time)
        return query.where(self.build_condition(filter)).subquery()

    def build_excluded_condition(self, filter: Filter) -> Condition:
        """Select the articles in the period of `filter` that `muted` or `up_to_number` exclude."""
        labels, later = article_topics.alias(), articles.alias()
        period = Filter(since=filter.since, until=filter.until)
        muted_topics = () if filter.muted else self.muted_topics
        muted_numbers = select(labels.c.number).where(
            build_in_condition(self.connection, labels.c.topic, muted_topics),
            labels.c.rank == 0,
            *self.build_bounds(period, labels),
        )
        later_numbers = select(later.c.number).where(later.c.number > self._get_max_number(filter))
        is_excluded = articles.c.number.in_(muted_numbers.union(later_numbers))
        return self.build_condition(period, is_excluded)

    def count_rows(self, query: Select[Any] | Subquery) -> int:
        rows = query if isinstance(query, Subquery) else query.subquery()
        return self.connection.scalar(select(func.count()).select_from(rows)) or 0

    def fetch_page(
        self, query: Select[Any], order: Sequence[Any], skip: int, limit: int | None
    ) -> tuple[Sequence[Row[Any]], int]:
        """Return a page of rows and the total from one statement, to share a materialised CTE."""
        total = select(func.count()).select_from(query.subquery()).scalar_subquery()
        page = query.add_columns(total).order_by(*order).offset(skip).limit(limit)
        if rows := self.connection.execute(page).all():
            return rows, rows[0][-1]
        return rows, self.count_rows(query) if skip or limit == 0 else 0

    def create_page(self, items: list[T], total: int, skip: int, filter: Filter) -> Page[T]:
        return Page(items, total, skip, self._get_max_number(filter))

    def resolve_values(self, field: Field) -> list[str]:
        if field not in self._values:
            self._values[field] = resolve_field_values(self.connection, field)
        return self._values[field]

    def parse_query(self, text: str) -> Query:
        """Return the query in `text`, with its watches, and names that stored articles reveal."""
        if text not in self._queries:
            self._queries[text] = self.watches.expand_query(resolve_query(self.connection, text))
        return self._queries[text]

    def list_tone_targets(self, filter: Filter) -> tuple[Words | Field, ...]:
        """Return the words and entities of `filter` that are not negated."""
        roots = (self.parse_query(text).root for text in filter.queries)
        return list_tone_targets([*filter.fields(), *roots])

    def list_conjuncts(self, filter: Filter) -> list[tuple[Node, frozenset[str]]]:
        """Return the fields and queries of `filter`, with bound tones and excluded spellings."""
        targets = self.list_tone_targets(filter)
        pairs: list[tuple[Node, frozenset[str]]] = [
            *((field, frozenset()) for field in filter.fields()),
            *((query.root, query.excluded) for query in map(self.parse_query, filter.queries)),
        ]
        return [(bind_tone_targets(node, targets), excluded) for node, excluded in pairs]

    def get_relevance(self, watch_id: str) -> WatchRelevance:
        if watch_id not in self._relevance:
            self._relevance[watch_id] = WatchRelevance(self.connection, watch_id, self.profile)
        return self._relevance[watch_id]

    def list_patterns(self, filter: Filter) -> list[Pattern]:
        """Return the patterns of the words that the queries of `filter` do not negate."""
        return [
            self.get_pattern(leaf, query.excluded)
            for query in map(self.parse_query, filter.queries)
            for leaf, is_positive in iter_leaves(query.root)
            if is_positive and isinstance(leaf, Words)
        ]

    def get_pattern(self, words: Words, excluded: frozenset[str]) -> Pattern:
        if (words, excluded) not in self._patterns:
            self._patterns[words, excluded] = self.entities.expand_words(
                words, excluded, self.find_terms
            )
        return self._patterns[words, excluded]

    def get_phrase_vector(self, about: About) -> Floats:
        if self._embed is None:
            raise NewsprismError("an about: query requires an encoder")
        return embed_phrase(about, self.profile, self._embed)

    def get_scores(self, about: About, filter: Filter) -> Scores:
        filter = self.simplify_filter(filter)
        if (about, filter) not in self._scores:
            self._scores[about, filter] = self._compute_scores(about, filter)
        return self._scores[about, filter]

    @cached_property
    def watches(self) -> WatchResolver:
        return WatchResolver(self.connection, self.project)

    @cached_property
    def last_number(self) -> int:
        return self.connection.scalar(select(func.max(articles.c.number))) or 0

    @cached_property
    def muted_topics(self) -> frozenset[str]:
        return frozenset(self.connection.scalars(select(topics.c.id).where(topics.c.muted)))

    @cached_property
    def outlets(self) -> OutletIndex:
        return OutletIndex(read_outlets(self.connection, self.project))

    @cached_property
    def profile(self) -> Profile:
        return read_header(self.connection).build_profile()

    def _get_max_number(self, filter: Filter) -> int:
        return self.last_number if filter.up_to_number is None else filter.up_to_number

    def _split_filter(self, filter: Filter) -> list[tuple[Node, frozenset[str]]]:
        """Return the conjuncts of `filter`, each with the spellings that its query excludes."""
        return [
            (node, excluded)
            for root, excluded in self.list_conjuncts(filter)
            for node in merge_fulltext_conjuncts(root)
        ]

    def _compile_node(
        self, node: Node, excluded: frozenset[str], filter: Filter, use_index: bool = False
    ) -> Condition:
        """Return a condition that is never null, so that NOT gives its exact complement."""
        if is_fulltext_node(node):
            return self._compile_fulltext(node, excluded)
        match node:
            case Not(child):
                return ~self._compile_node(child, excluded, filter)
            case And(children) | Or(children):
                combine = and_ if isinstance(node, And) else or_
                return combine(*(self._compile_node(child, excluded, filter) for child in children))
            case Near():
                get_pattern = partial(self.get_pattern, excluded=excluded)
                return build_near_condition(self.connection, node, get_pattern)
            case About():
                numbers = self.get_scores(node, filter).by_number
                return build_in_condition(self.connection, articles.c.number, numbers)
        assert isinstance(node, Field)
        if node.name in ENTITY_FIELDS:
            return self._compile_entity_field(node, filter, use_index)
        if node.name in REVIEW_FIELDS:
            return build_review_condition(node, self.project)
        if node.name == "irrelevant":
            irrelevant = self._find_irrelevant(node.values[0], filter)
            return build_in_condition(self.connection, articles.c.number, irrelevant)
        return self._compile_field(node, filter, use_index)

    def _find_irrelevant(self, watch_id: str, filter: Filter) -> set[int]:
        """Return the numbers of the watch's excluded matches within the bounds of `filter`."""
        bounds = Filter(since=filter.since, until=filter.until, after_number=filter.after_number)
        if self.last_number and (watch_id, bounds) not in self._irrelevant_numbers:
            root = self.watches.get_definition(watch_id)
            is_match = self._compile_node(root, frozenset(), bounds, use_index=True)
            query = select(articles.c.number).where(is_match, *self.build_bounds(bounds, articles))
            numbers = self.connection.scalars(query).all()
            irrelevant = self.get_relevance(watch_id).find_irrelevant(numbers)
            self._irrelevant_numbers[watch_id, bounds] = irrelevant
        return self._irrelevant_numbers.get((watch_id, bounds), set())

    def _compile_field(self, field: Field, filter: Filter, use_index: bool) -> Condition:
        labels = article_topics.alias()
        column: Any = labels.c.topic if field.name == "topic" else articles.c[field.name]
        column = column if use_index else disable_index(self.connection, column)
        has_value = build_in_condition(self.connection, column, self.resolve_values(field))
        if field.name != "topic":
            return and_(column.is_not(None), has_value)
        if not use_index:
            return exists().where(labels.c.number == articles.c.number, has_value)
        numbers = select(labels.c.number).where(has_value, *self.build_bounds(filter, labels))
        return articles.c.number.in_(numbers)

    def _compile_entity_field(self, field: Field, filter: Filter, use_index: bool) -> Condition:
        labels = article_entities.alias()
        if use_index and field.name == "entity":
            conditions = self.entities.build_conditions(field, labels, use_index)
            numbers = select(labels.c.number).where(*conditions, *self.build_bounds(filter, labels))
            return articles.c.number.in_(numbers)
        conditions = self.entities.build_conditions(field, labels)
        return exists().where(labels.c.number == articles.c.number, *conditions)

    def _compile_fulltext(self, node: Node, excluded: frozenset[str] = frozenset()) -> Condition:
        return build_fulltext_condition(
            self.connection, node, lambda words: self.get_pattern(words, excluded)
        )

    def find_terms(self, keys: Collection[str]) -> list[str]:
        has_key = build_in_condition(self.connection, vocabulary.c.key, keys)
        return list(self.connection.scalars(select(vocabulary.c.term).where(has_key)).all())

    def _compute_scores(self, about: About, filter: Filter) -> Scores:
        """Score the articles that match the rest of `filter` or, if too many, the nearest ones."""
        if not self.last_number:
            return Scores({}, True)
        query_conditions = [
            self._compile_node(node, excluded, filter)
            for node, excluded in self._split_filter(filter)
            if not any(isinstance(leaf, About) for leaf, _ in iter_leaves(node))
        ]

        def fetch_candidates(within: Condition | None, limit: int | None = None) -> Sequence[int]:
            condition = self.build_condition(replace(filter, queries=(), tones=()), within)
            query = select(articles.c.number).where(condition, *query_conditions)
            return self.connection.scalars(query.limit(limit)).all()

        phrase, is_truncated = self.get_phrase_vector(about), False
        numbers = fetch_candidates(None, MAX_EXHAUSTIVE_SCORES + 1 if self._index else None)
        if self._index and len(numbers) > MAX_EXHAUSTIVE_SCORES:
            period = filter.since, filter.until
            since, until = (bound.timestamp() if bound else None for bound in period)
            hits = self._index.find_nearest(phrase, MAX_NEAREST_NEIGHBOURS, since, until)
            numbers = [number for number, _ in hits]
            is_truncated = len(hits) == MAX_NEAREST_NEIGHBOURS
        numbers, vectors = read_vectors(self.connection, numbers, self.profile.dimensions)
        vectors = centre_vectors(vectors, self.profile)
        word_matches = [
            fetch_candidates(self._compile_fulltext(word)) for word in extract_content_words(about)
        ]
        threshold = about.strictness or filter.strictness
        scores = score_articles(phrase, numbers, vectors, word_matches, self.profile, threshold)
        # If even the least similar neighbour matches, articles beyond it may match too.
        min_similarity = compute_similarity(phrase, vectors, self.profile).min(initial=threshold)
        return Scores(scores, not is_truncated or bool(min_similarity < threshold))


@contextmanager
def open_reader(state: State, embed: Embed | None = None) -> Iterator[Reader]:
    """Open a snapshot of `state`. `embed` is called only for an about: phrase."""
    with state.database.read() as connection:
        if not is_sqlite(connection):
            connection.exec_driver_sql(_POSTGRESQL_PLANNER_SETTINGS)
        yield Reader(connection, embed, state.article_index)


def is_period_filter(filter: Filter) -> bool:
    """Return whether `filter` has no condition other than `since`, `until` and `up_to_number`."""
    return replace(filter, since=None, until=None, up_to_number=None) == EMPTY_FILTER


def _get_selectivity_rank(node: Node) -> int:
    if isinstance(node, Field):
        return _FIELDS_BY_SELECTIVITY.index(node.name)
    is_text = is_fulltext_node(node) or isinstance(node, About | Near)
    return _FIELDS_BY_SELECTIVITY.index("text") if is_text else len(_FIELDS_BY_SELECTIVITY)
