"""The syntax tree of a query. Each node's string form describes its interpretation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

FieldName = Literal[
    "topic",
    "section",
    "story",
    "language",
    "source",
    "country",
    "entity",
    "tone",
    "watch",
    "irrelevant",
    "tag",
    "reviewed",
]
TextPart = Literal["title", "body"]
# "forms" matches any inflection or script, "literal" the typed spelling, "exact" also its
# capitalisation, and "prefix" any continuation of the last word.
Match = Literal["forms", "literal", "exact", "prefix"]


@dataclass(frozen=True)
class Words:
    """A word, or a sequence of adjacent words."""

    text: str
    match: Match = "forms"
    part: TextPart | None = None
    excluded: frozenset[str] = frozenset()  # the spellings that its watch excludes

    def __str__(self) -> str:
        prefixes = {
            "forms": "",
            "literal": "literally ",
            "exact": "exactly ",
            "prefix": "words starting ",
        }
        return f"{prefixes[self.match]}“{self.text}”" + (
            f" in the {self.part}" if self.part else ""
        )


@dataclass(frozen=True)
class About:
    text: str
    strictness: float | None = None  # its watch's, which overrides the filter's

    def __str__(self) -> str:
        return f"about “{self.text}” (by meaning)"


@dataclass(frozen=True)
class Field:
    name: FieldName
    values: tuple[str, ...]
    targets: tuple["Words | Field", ...] = ()  # For a tone, the names that it refers to.

    def __str__(self) -> str:
        if self.name == "irrelevant":
            return "excluded as not relevant"
        return f"{self.name} " + " or ".join(f"“{value}”" for value in self.values)


@dataclass(frozen=True)
class Not:
    child: "Node"

    def __str__(self) -> str:
        return f"not {_format_operand(self.child)}"


@dataclass(frozen=True)
class And:
    children: tuple["Node", ...]

    def __str__(self) -> str:
        return " and ".join(map(_format_operand, self.children))


@dataclass(frozen=True)
class Or:
    children: tuple["Node", ...]

    def __str__(self) -> str:
        return " or ".join(map(_format_operand, self.children))


@dataclass(frozen=True)
class Near:
    """One of `left` and one of `right`, in either order, with at most `distance` words between."""

    left: tuple[Words, ...]
    right: tuple[Words, ...]
    distance: int

    def __str__(self) -> str:
        left, right = (
            _format_operand(Or(side) if side[1:] else side[0]) for side in (self.left, self.right)
        )
        return f"{left} within {self.distance} word{'s' * (self.distance != 1)} of {right}"


Leaf = Words | About | Field
Node = Leaf | Near | Not | And | Or


@dataclass(frozen=True)
class Query:
    text: str
    root: Node
    excluded: frozenset[str] = frozenset()  # These spellings, in lower case, never match.
    notes: tuple[str, ...] = ()  # Sentences on the parts that have more than one reading.
    name_candidates: tuple[str, ...] = ()  # Runs of words that may be a name without capitals.

    @property
    def by_meaning(self) -> bool:
        return any(isinstance(leaf, About) for leaf, _ in iter_leaves(self.root))

    @property
    def description(self) -> str:
        """A sentence that describes how the query is interpreted."""
        leaves = [leaf for leaf, _ in iter_leaves(self.root)]
        text = f"Articles that match {self.root}"
        if any(isinstance(leaf, Words) and leaf.match == "forms" for leaf in leaves):
            text += ", as words, in any case ending or script"
        if self.excluded:
            text += ", but not spelt " + " or ".join(
                f"“{spelling}”" for spelling in sorted(self.excluded)
            )
        return " ".join([f"{text}.", *self.notes])


def iter_leaves(node: Node, is_positive: bool = True) -> Iterator[tuple[Leaf, bool]]:
    """Yield each leaf of `node`, and whether it is under an even number of NOT operators."""
    if isinstance(node, Not):
        yield from iter_leaves(node.child, not is_positive)
    elif isinstance(node, And | Or):
        for child in node.children:
            yield from iter_leaves(child, is_positive)
    elif isinstance(node, Near):
        yield from ((words, is_positive) for words in node.left + node.right)
    else:
        yield node, is_positive


def get_conjuncts(node: Node) -> list[Node]:
    """Return the operands of `node` as a flat conjunction."""
    if isinstance(node, And):
        return [part for child in node.children for part in get_conjuncts(child)]
    return [node]


def _format_operand(node: Node) -> str:
    return f"({node})" if isinstance(node, And | Or) else str(node)
