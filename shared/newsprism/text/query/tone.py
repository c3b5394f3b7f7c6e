"""Binding each `tone:` field to the names that it refers to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from newsprism.core.events import ToneLabel
from newsprism.errors import InvalidInput
from newsprism.text.query.syntax import And, Field, Node, Not, Or, Words, iter_leaves

TONE_LABELS: tuple[ToneLabel, ...] = get_args(ToneLabel)


def parse_tone(value: str) -> ToneLabel:
    for label in TONE_LABELS:
        if label == value.strip().lower():
            return label
    raise InvalidInput(f"tone must be negative, neutral or positive, not {value!r}")


def list_tone_targets(nodes: Sequence[Node]) -> tuple[Words | Field, ...]:
    """Return the words and `entity:` fields of `nodes` that are not negated."""
    return tuple(
        leaf
        for node in nodes
        for leaf, is_positive in iter_leaves(node)
        if is_positive
        if isinstance(leaf, Words) or (isinstance(leaf, Field) and leaf.name == "entity")
    )


def bind_tone_targets(node: Node, targets: tuple[Words | Field, ...]) -> Node:
    """Return `node` with each tone bound to the names of its innermost conjunction that has any.

    Outside such a conjunction, a tone is bound to `targets`.
    """
    match node:
        case Field(name="tone"):
            return replace(node, targets=targets)
        case Not(child):
            return Not(bind_tone_targets(child, targets))
        case And(children):
            targets = list_tone_targets(children) or targets
            return And(tuple(bind_tone_targets(child, targets) for child in children))
        case Or(children):
            return Or(tuple(bind_tone_targets(child, targets) for child in children))
    return node
