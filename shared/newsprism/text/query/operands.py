"""Regrouping of luqum's operands, since it knows neither NEAR/n nor names of several words."""

from collections.abc import Iterator
from typing import Any

from newsprism.text.query.operators import NEAR_OPERATOR


def group_operands(tree: Any) -> list[tuple[str, list[list[Any]]]]:
    """Return each operator of `tree` with the chain that follows it.

    A chain is a list of runs that alternate with NEAR operators. A run is one operand, or
    adjacent plain words, perhaps after NOT.
    """
    chains: list[tuple[str, list[list[Any]]]] = []
    for operator, operand in _iter_operands(tree):
        chain = chains[-1][1] if chains and not operator else None
        if chain and (len(chain) % 2 == 0 or is_near_operator(operand)):
            chain.append([operand])
        elif chain and _continues_run(chain[-1], operand):
            chain[-1].append(operand)
        else:
            chains.append((operator, [[operand]]))
    return chains


def _continues_run(run: list[Any], item: Any) -> bool:
    previous = run[-1].a if type(run[-1]).__name__ == "Not" else run[-1]
    return _is_plain_word(previous) and _is_plain_word(item)


def _is_plain_word(item: Any) -> bool:
    is_word = type(item).__name__ == "Word" and not is_near_operator(item)
    return is_word and not {"*", "?"} & set(item.value)


def is_near_operator(item: Any) -> bool:
    return type(item).__name__ == "Word" and bool(NEAR_OPERATOR.fullmatch(item.value))


def _iter_operands(tree: Any) -> Iterator[tuple[str, Any]]:
    """Yield the operands of the nested operations in `tree` in source order, with operators."""
    stack = [("", tree)]
    while stack:
        operator, item = stack.pop()
        if hasattr(item, "operands"):
            stack += [(item.op, operand) for operand in reversed(item.operands[1:])]
            stack.append((operator, item.operands[0]))
        else:
            yield operator, item
