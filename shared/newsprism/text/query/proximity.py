"""The NEAR/n operator on patterns of index terms, evaluated in Python or PostgreSQL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple, get_args

from newsprism.text.query.patterns import Pattern
from newsprism.text.query.syntax import Near, TextPart, Words


class Proximity(NamedTuple):
    """A text part matches if at most `distance` terms separate a left and a right pattern."""

    left: list[Pattern]
    right: list[Pattern]
    distance: int

    @classmethod
    def from_node(cls, near: Near, get_pattern: Callable[[Words], Pattern]) -> "Proximity":
        left, right = (list(map(get_pattern, side)) for side in (near.left, near.right))
        return cls(left, right, near.distance)

    def matches(self, terms_by_part: Mapping[str, Sequence[str]]) -> bool:
        for part, left, right in self._iter_parts():
            terms = terms_by_part[part]
            spans = list(left.iter_spans(terms)), list(right.iter_spans(terms))
            for first, second in (spans, spans[::-1]):
                starts = {start for start, _ in second}
                if any(
                    starts.intersection(range(end, end + self.distance + 1)) for _, end in first
                ):
                    return True
        return False

    def to_tsquery(self) -> str:
        """Return a tsquery with one alternative per gap, as its `<n>` is an exact distance."""
        alternatives = [
            f"{first} <{gap + 1}> {second}"
            for _, left, right in self._iter_parts()
            for pair in product(_format_by_length(left), _format_by_length(right))
            for first, second in (pair, pair[::-1])
            for gap in range(self.distance + 1)
        ]
        return f"({' | '.join(alternatives)})"

    def _iter_parts(self) -> Iterator[tuple[TextPart, Pattern, Pattern]]:
        """Yield each text part in which both sides may match, with each side as one pattern."""
        for part in get_args(TextPart):
            left, right = (
                [
                    phrase
                    for pattern in side
                    if pattern.part in (None, part)
                    for phrase in pattern.phrases
                ]
                for side in (self.left, self.right)
            )
            if left and right:
                yield part, Pattern(left, part), Pattern(right, part)


def _format_by_length(pattern: Pattern) -> list[str]:
    """Return a tsquery per phrase length, as an OR has the width of its widest operand."""
    return [
        pattern._replace(
            phrases=[phrase for phrase in pattern.phrases if len(phrase) == length]
        ).to_tsquery()
        for length in sorted(set(map(len, pattern.phrases)))
    ]
