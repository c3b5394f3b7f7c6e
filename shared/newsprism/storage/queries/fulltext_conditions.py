"""Compilation of query nodes to conditions on the full-text index."""

from collections.abc import Callable
from functools import cache

from sqlalchemy import (
    Connection,
    Select,
    any_,
    cast,
    column,
    except_,
    exists,
    func,
    intersect,
    or_,
    select,
    table,
    union,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from newsprism.storage.queries.sql import Condition, build_in_condition, is_sqlite
from newsprism.storage.schema import articles
from newsprism.text.query.patterns import Pattern
from newsprism.text.query.proximity import Proximity
from newsprism.text.query.syntax import And, Near, Node, Not, Or, Words, get_conjuncts

_fts5 = table("fulltext", column("rowid"), column("fulltext"), column("title"), column("body"))
_tsvectors = table("fulltext", column("number"), column("terms"))
_segments = table("fulltext_segments", column("number"), column("terms"))

GetPattern = Callable[[Words], Pattern]


def is_fulltext_node(node: Node) -> bool:
    """Return whether the index can evaluate `node`. It supports difference, but not negation."""
    if isinstance(node, And):
        has_positive = not all(isinstance(child, Not) for child in node.children)
        return has_positive and all(map(is_fulltext_node, map(_strip_negation, node.children)))
    if isinstance(node, Or):
        return all(map(is_fulltext_node, node.children))
    return isinstance(node, Words)


def merge_fulltext_conjuncts(root: Node) -> list[Node]:
    """Return the conjuncts of `root`, with the full-text ones merged into one index lookup."""
    nodes = get_conjuncts(root)
    merged = And(tuple(node for node in nodes if is_fulltext_node(_strip_negation(node))))
    if not is_fulltext_node(merged):
        return nodes
    return [merged, *(node for node in nodes if node not in merged.children)]


def build_fulltext_condition(
    connection: Connection, node: Node, get_pattern: GetPattern
) -> Condition:
    """Return the condition that an article matches `node`, for which `is_fulltext_node` holds."""
    get_pattern = cache(get_pattern)
    expression = _format_expression(node, get_pattern, is_sqlite(connection))
    if is_sqlite(connection):
        is_match = _fts5.c.fulltext.bool_op("MATCH")(expression)
        return articles.c.number.in_(select(_fts5.c.rowid).where(is_match))
    is_match = _tsvectors.c.terms.bool_op("@@")(cast(expression, TSQUERY))
    # As an array, the subquery runs once and its result is an index condition.
    segmented = func.array(_select_segmented(node, get_pattern).scalar_subquery())
    is_segment_match = _tsvectors.c.number == any_(segmented)
    return exists().where(_tsvectors.c.number == articles.c.number, is_match | is_segment_match)


def build_near_condition(connection: Connection, near: Near, get_pattern: GetPattern) -> Condition:
    """Return the condition that an article matches `near`."""
    proximity = Proximity.from_node(near, get_pattern)
    has_operands = And((Or(near.left), Or(near.right)))
    if is_sqlite(connection):
        # FTS5's NEAR has no alternation, and would need a clause for each pair of spellings.
        expression = _format_expression(has_operands, get_pattern, use_fts5=True)
        query = select(*_fts5.c["rowid", "title", "body"])
        rows = connection.execute(query.where(_fts5.c.fulltext.bool_op("MATCH")(expression)))
        numbers = [
            number
            for number, title, body in rows
            if proximity.matches({"title": title.split(), "body": body.split()})
        ]
        return build_in_condition(connection, articles.c.number, numbers)
    # The function, unlike the operator @@, keeps the long tsquery out of the index scan.
    tsquery = cast(proximity.to_tsquery(), TSQUERY)
    is_near = [
        exists().where(rows.c.number == articles.c.number, func.ts_match_vq(rows.c.terms, tsquery))
        for rows in (_tsvectors, _segments)
    ]
    return build_fulltext_condition(connection, has_operands, get_pattern) & or_(*is_near)


def _select_segmented(node: Node, get_pattern: GetPattern) -> Select[int]:
    """Select the numbers of the matching articles that PostgreSQL indexes in segments.

    Operands may match different segments, so Boolean operators become set operations.
    """
    if isinstance(node, Words):
        is_match = _segments.c.terms.bool_op("@@")(cast(get_pattern(node).to_tsquery(), TSQUERY))
        return select(_segments.c.number).where(is_match)
    assert isinstance(node, And | Or)
    included, excluded = (
        [_select_segmented(operand, get_pattern) for operand in operands]
        for operands in _split_operands(node)
    )
    combined = (intersect if isinstance(node, And) else union)(*included)
    return select((except_(combined, *excluded) if excluded else combined).subquery().c.number)


def _format_expression(node: Node, get_pattern: GetPattern, use_fts5: bool) -> str:
    if isinstance(node, Words):
        return get_pattern(node).to_fts5() if use_fts5 else get_pattern(node).to_tsquery()
    assert isinstance(node, And | Or)
    and_operator, or_operator, not_operator = (
        (" AND ", " OR ", " NOT ") if use_fts5 else (" & ", " | ", " & !")
    )
    included, excluded = (
        [_format_expression(operand, get_pattern, use_fts5) for operand in operands]
        for operands in _split_operands(node)
    )
    combined = (and_operator if isinstance(node, And) else or_operator).join(included)
    return f"({not_operator.join([combined, *excluded])})"


def _split_operands(node: And | Or) -> tuple[list[Node], list[Node]]:
    """Return the distinct positive operands of `node`, and the operands of its negations."""
    children = dict.fromkeys(node.children)
    included: list[Node] = [child for child in children if not isinstance(child, Not)]
    return included, [child.child for child in children if isinstance(child, Not)]


def _strip_negation(node: Node) -> Node:
    return node.child if isinstance(node, Not) else node
