"""Transformations of a query's syntax tree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from newsprism.text.query.syntax import And, Leaf, Near, Node, Not, Or, Words, iter_leaves
from newsprism.text.query.tone import list_tone_targets


def map_leaves(node: Node, transform: Callable[[Leaf], Node]) -> Node:
    """Return `node` with each leaf transformed. An operand of NEAR must map to `Words` only."""
    match node:
        case Not(child):
            return Not(map_leaves(child, transform))
        case And(children) | Or(children):
            return type(node)(tuple(map_leaves(child, transform) for child in children))
        case Near():
            left, right = (
                tuple(
                    leaf
                    for leaf, _ in iter_leaves(map_leaves(Or(side), transform))
                    if isinstance(leaf, Words)
                )
                for side in (node.left, node.right)
            )
            return replace(node, left=left, right=right)
    return transform(node)


def add_aliases(root: Node, aliases: Sequence[str]) -> Node:
    """Return `root` with `aliases` as alternatives to its first name, or else to all of it."""
    if not aliases:
        return root
    name = next(iter(list_tone_targets([root])), None)
    part = name.part if isinstance(name, Words) else None
    alternatives = [Words(alias, part=part) for alias in aliases]
    if name is None:
        return Or((root, *alternatives))
    return map_leaves(root, lambda leaf: Or((leaf, *alternatives)) if leaf == name else leaf)
