"""Expansion of `watch:NAME` and `irrelevant:NAME` to the definitions of a project's watches."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import msgspec
from sqlalchemy import Connection, exists, select

from newsprism.errors import InvalidInput, NotFound
from newsprism.storage.queries.query_names import resolve_query
from newsprism.storage.queries.sql import sanitize_text
from newsprism.storage.queries.topic_resolution import TopicNotFoundError, resolve_topic
from newsprism.storage.schema.reviews import watch_verdicts
from newsprism.storage.schema.watches import watches
from newsprism.storage.statements import AnyRow
from newsprism.text.query.rewriting import add_aliases, map_leaves
from newsprism.text.query.syntax import (
    About,
    And,
    Field,
    Leaf,
    Node,
    Not,
    Query,
    Words,
    iter_leaves,
)
from newsprism.text.query.tone import bind_tone_targets, list_tone_targets

MAX_WATCH_DEPTH = 3  # levels of watches whose queries name other watches
MAX_EXPANDED_TERMS = 1000

HAS_REJECTIONS = (
    exists()
    .where(watch_verdicts.c.watch == watches.c.id, ~watch_verdicts.c.is_relevant)
    .label("has_rejections")
)


class WatchNotFoundError(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"no watch has the id or name {sanitize_text(name)}")
        self.name = name


class WatchResolver:
    """Resolves the watches of one project in one snapshot, and caches their definitions."""

    def __init__(self, connection: Connection, project: str) -> None:
        self._connection, self._project = connection, project
        self._definitions: dict[tuple[str, int], Node] = {}

    def expand_query(self, query: Query) -> Query:
        """Return `query` without `watch:` fields. Each `irrelevant:` field has a watch's id."""
        return replace(query, root=self._expand_node(query.root, 0))

    def get_definition(self, id: str) -> Node:
        """Return what the watch `id` matches before any article is excluded as not relevant."""
        root = self._build_definition(self._find_row(id), 0)
        return bind_tone_targets(root, list_tone_targets([root]))

    def _expand_node(self, root: Node, depth: int) -> Node:
        root = map_leaves(root, partial(self._expand_leaf, depth=depth))
        if sum(1 for _ in iter_leaves(root)) > MAX_EXPANDED_TERMS:
            raise InvalidInput(f"a query and its watches exceed {MAX_EXPANDED_TERMS:,} terms")
        return root

    def _expand_leaf(self, leaf: Leaf, depth: int) -> Node:
        if not (isinstance(leaf, Field) and leaf.name in ("watch", "irrelevant")):
            return leaf
        row = self._find_row(*leaf.values)
        definition, excluded = self._build_definition(row, depth), Field("irrelevant", (row.id,))
        if leaf.name == "irrelevant":
            return And((definition, excluded))
        return And((definition, Not(excluded))) if row.has_rejections else definition

    def _build_definition(self, row: AnyRow, depth: int) -> Node:
        if depth >= MAX_WATCH_DEPTH:
            raise InvalidInput(
                f"watch {row.name or row.id} refers to itself, "
                f"or is nested more than {MAX_WATCH_DEPTH} levels deep"
            )
        if (row.id, depth) not in self._definitions:
            self._definitions[row.id, depth] = self._expand_node(self._parse_row(row), depth + 1)
        return self._definitions[row.id, depth]

    def _parse_row(self, row: AnyRow) -> Node:
        """Return the watch's tree, whose leaves carry its strictness and excluded spellings."""
        aliases = decode_aliases(row.aliases)
        if not row.query:
            if not row.topic:
                raise InvalidInput(f"watch {row.name or row.id} has no query or topic")
            return add_aliases(Field("topic", (row.topic,)), aliases)
        query = resolve_query(self._connection, row.query)

        def bind_options(leaf: Leaf) -> Leaf:
            if isinstance(leaf, About):
                return replace(leaf, strictness=row.strictness)
            return replace(leaf, excluded=query.excluded) if isinstance(leaf, Words) else leaf

        return map_leaves(add_aliases(query.root, aliases), bind_options)

    def _find_row(self, id_or_name: str) -> AnyRow:
        key = id_or_name.casefold()
        if key in self._rows:
            return self._rows[key]
        rows = self._rows.values()
        matches = (
            [row for row in rows if id_or_name == (row.name or row.query)]
            or [row for row in rows if key == (row.name or row.query or "").casefold()]
            or [row for row in rows if row.query and key == row.query.casefold()]
            or self._find_topic_rows(id_or_name)
        )
        if not matches:
            raise WatchNotFoundError(id_or_name)
        matches = [row for row in matches if not row.emerging] or matches
        if len(matches) > 1:
            ids = ", ".join(sorted(row.id for row in matches))
            raise InvalidInput(f"watch name {id_or_name} is ambiguous: use one of the ids {ids}")
        return matches[0]

    def _find_topic_rows(self, name: str) -> Sequence[AnyRow]:
        try:
            id = resolve_topic(self._connection, name).id
            rows = (row for row in self._rows.values() if row.topic)
            return [row for row in rows if resolve_topic(self._connection, row.topic).id == id]
        except TopicNotFoundError:
            return []

    @cached_property
    def _rows(self) -> dict[str, AnyRow]:
        query = select(watches, HAS_REJECTIONS).where(watches.c.project == self._project)
        return {row.id: row for row in self._connection.execute(query)}


def decode_aliases(value: str | None) -> list[str]:
    return msgspec.json.decode(value or "[]", type=list[str])
