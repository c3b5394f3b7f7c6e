"""In-memory matching of saved queries against newly stored articles."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import zip_longest

from sqlalchemy import Table, select

from newsprism.core.arrays import Floats
from newsprism.errors import NotFound
from newsprism.storage.queries.entity_conditions import ENTITY_FIELDS
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.review_conditions import REVIEW_FIELDS, build_review_condition
from newsprism.storage.queries.semantic import centre_vectors, extract_content_words, score_articles
from newsprism.storage.queries.sql import Condition, build_in_condition
from newsprism.storage.schema import article_texts, article_topics, articles
from newsprism.storage.schema.entities import article_entities
from newsprism.storage.vectors import read_vectors
from newsprism.text.index_terms import extract_index_terms
from newsprism.text.query.matching import build_vocabulary, evaluate_node
from newsprism.text.query.patterns import Pattern, Slot, Vocabulary
from newsprism.text.query.proximity import Proximity
from newsprism.text.query.syntax import About, Field, Leaf, Near, Words


def match_new_articles(
    reader: Reader,
    filters: Sequence[Filter],
    after_sequence: int,
    up_to_sequence: int,
    projects: Sequence[str] = (),
) -> list[list[int]]:
    """Return, for each filter, the sorted numbers of the new or edited articles that match it.

    The sequence range is held in memory, so it should span at most a few thousand articles. A
    topic or story that does not resolve matches nothing, so one filter cannot fail the others.
    `projects` has the project of each filter, by default `reader.project`.
    """
    index = _ArrivalIndex(reader, articles.c.sequence.between(after_sequence + 1, up_to_sequence))
    pairs = [
        (reader.for_project(project or reader.project), filter)
        for filter, project in zip_longest(filters, projects)
    ]
    targets = (target for owner, filter in pairs for target in owner.list_tone_targets(filter))
    reader.entities.prefetch(target.text for target in targets if isinstance(target, Words))
    matches = []
    for owner, filter in pairs:
        index.select_reader(owner)
        matches.append(sorted(index.match_filter(filter)))
    return matches


def match_articles(
    reader: Reader, filters: Sequence[Filter], numbers: Sequence[int]
) -> list[set[int]]:
    """Return, for each filter, those of `numbers` that match it, as `match_new_articles` does."""
    index = _ArrivalIndex(reader, build_in_condition(reader.connection, articles.c.number, numbers))
    return [index.match_filter(filter) for filter in filters]


def match_names(
    reader: Reader, names: Sequence[Words], numbers: Sequence[int]
) -> list[tuple[Pattern, list[int]]]:
    """Return the pattern of each of `names`, and those articles in `numbers` that contain it."""
    index = _ArrivalIndex(reader, build_in_condition(reader.connection, articles.c.number, numbers))
    reader.entities.prefetch(name.text for name in names)
    return list(map(index.match_name, names))


class _ArrivalIndex:
    """A lazily built inverted index of the articles in a sequence range."""

    def __init__(self, reader: Reader, in_range: Condition) -> None:
        self._reader = reader
        self._rows = reader.connection.execute(select(articles).where(in_range)).all()
        self._numbers = {row.number for row in self._rows}
        self._field_postings: dict[str, dict[str, set[int]]] = {}
        self._base_matches: dict[Filter, set[int]] = {}

    def select_reader(self, reader: Reader) -> None:
        """Match for the project of `reader`. The indexed text is shared by all projects."""
        if reader is not self._reader:
            self._reader, self._base_matches = reader, {}

    def match_filter(self, filter: Filter) -> set[int]:
        if not self._numbers:
            return set()
        numbers = self._match_base_filter(filter)
        for node, excluded in self._reader.list_conjuncts(filter):
            match_leaf = partial(self._match_leaf, excluded, filter.strictness)
            numbers = numbers & evaluate_node(node, match_leaf, self._numbers)
        return numbers

    def match_name(self, name: Words) -> tuple[Pattern, list[int]]:
        return self.get_pattern(name), sorted(self._match_words(name))

    def get_pattern(self, words: Words, excluded: frozenset[str] = frozenset()) -> Pattern:
        return self._reader.entities.expand_words(words, excluded, self._vocabulary)

    def _build_condition(self, table: Table) -> Condition:
        """Return the condition that selects the indexed articles' rows from `table`."""
        return build_in_condition(self._reader.connection, table.c.number, self._numbers)

    def _match_base_filter(self, filter: Filter) -> set[int]:
        """Apply the period, `copies` and `muted` of `filter`, which most filters share."""
        filter = replace(filter.without_fields(), queries=(), strictness=1)
        if filter not in self._base_matches:
            condition = self._reader.build_condition(filter, self._build_condition(articles))
            query = select(articles.c.number).where(condition)
            self._base_matches[filter] = set(self._reader.connection.scalars(query))
        return self._base_matches[filter]

    def _match_leaf(
        self, excluded: frozenset[str], strictness: float, leaf: Leaf | Near
    ) -> set[int]:
        match leaf:
            case Words():
                return self._match_words(leaf, excluded)
            case Near():
                return self._match_near(leaf, excluded)
            case Field():
                return self._match_field(leaf)
            case About():
                word_matches = list(map(self._match_words, extract_content_words(leaf)))
                vector, profile = self._reader.get_phrase_vector(leaf), self._reader.profile
                strictness = leaf.strictness or strictness
                return set(
                    score_articles(vector, *self._vectors, word_matches, profile, strictness)
                )

    def _match_field(self, field: Field) -> set[int]:
        if field.name in ENTITY_FIELDS:
            return self._match_entity_field(field)
        if field.name == "irrelevant":
            return self._match_irrelevant(*field.values)
        if field.name in REVIEW_FIELDS:
            condition = build_review_condition(field, self._reader.project)
            query = select(articles.c.number).where(self._build_condition(articles), condition)
            return set(self._reader.connection.scalars(query))
        if field.name not in self._field_postings:
            postings = self._field_postings[field.name] = defaultdict(set)
            labels = select(article_topics).where(self._build_condition(article_topics))
            rows = self._reader.connection.execute(labels) if field.name == "topic" else self._rows
            for row in rows:
                postings[getattr(row, field.name)].add(row.number)
        numbers: set[int] = set()
        for value in field.values:
            with suppress(NotFound):
                for stored_value in self._reader.resolve_values(Field(field.name, (value,))):
                    numbers.update(self._field_postings[field.name].get(stored_value, ()))
        return numbers

    def _match_irrelevant(self, watch_id: str) -> set[int]:
        root = self._reader.watches.get_definition(watch_id)
        numbers = evaluate_node(root, partial(self._match_leaf, frozenset(), 1), self._numbers)
        return self._reader.get_relevance(watch_id).find_irrelevant(numbers) if numbers else set()

    def _match_entity_field(self, field: Field) -> set[int]:
        ids, tones = self._reader.entities.resolve_field(field)
        return {
            number
            for id in (self._entity_postings if ids is None else ids)
            for number, tone in self._entity_postings.get(id, ())
            if tones is None or tone in tones
        }

    def _match_words(self, words: Words, excluded: frozenset[str] = frozenset()) -> set[int]:
        pattern = self.get_pattern(words, excluded)
        candidates: set[int] = set()
        for phrase in pattern.phrases:
            candidates |= set.intersection(*map(self._match_slot, phrase))
        if pattern.part is None and all(len(phrase) == 1 for phrase in pattern.phrases):
            return candidates
        parts = [pattern.part] if pattern.part else ["title", "body"]
        return {
            number
            for number in candidates
            if any(pattern.occurs_in(self._terms[number][part]) for part in parts)
        }

    def _match_near(self, near: Near, excluded: frozenset[str]) -> set[int]:
        left, right = (
            set[int]().union(*(self._match_words(words, excluded) for words in side))
            for side in (near.left, near.right)
        )
        get_pattern = partial(self.get_pattern, excluded=excluded)
        proximity = Proximity.from_node(near, get_pattern)
        return {number for number in left & right if proximity.matches(self._terms[number])}

    def _match_slot(self, slot: Slot) -> set[int]:
        terms = list(slot.terms)
        for prefix in slot.prefixes:
            start = bisect_left(self._sorted_terms, prefix)
            end = bisect_left(self._sorted_terms, prefix + "\U0010ffff")
            terms += self._sorted_terms[start:end]
        return set[int]().union(*(self._postings.get(term, ()) for term in terms))

    @cached_property
    def _terms(self) -> dict[int, dict[str, list[str]]]:
        languages = {row.number: row.language for row in self._rows}
        query = select(*article_texts.c["number", "title", "body"])
        rows = self._reader.connection.execute(query.where(self._build_condition(article_texts)))
        return {
            number: {
                "title": extract_index_terms(title, languages[number]),
                "body": extract_index_terms(body, languages[number]),
            }
            for number, title, body in rows
        }

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings = defaultdict(list)
        for number, terms in self._terms.items():
            for term in {*terms["title"], *terms["body"]}:
                postings[term].append(number)
        return postings

    @cached_property
    def _entity_postings(self) -> dict[str, list[tuple[int, str | None]]]:
        postings = defaultdict(list)
        query = select(article_entities).where(self._build_condition(article_entities))
        for row in self._reader.connection.execute(query):
            postings[row.entity].append((row.number, row.tone))
        return postings

    @cached_property
    def _sorted_terms(self) -> list[str]:
        return sorted(self._postings)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return build_vocabulary(self._postings)

    @cached_property
    def _vectors(self) -> tuple[list[int], Floats]:
        profile = self._reader.profile
        numbers, vectors = read_vectors(self._reader.connection, self._numbers, profile.dimensions)
        return numbers, centre_vectors(vectors, profile)
