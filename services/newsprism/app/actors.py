"""Running the methods of an object as its own actor."""

import inspect
from collections.abc import Callable, Generator
from contextlib import closing
from functools import wraps
from typing import Any, TypeVar

from newsprism.core.access import Actor, act_as

T = TypeVar("T")


def bind_actor(cls: type[T]) -> type[T]:
    """Run each public method of `cls`, and any generator that it returns, as `self.actor`."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, _wrap_method(method))
    return cls


def _wrap_method(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call_as_actor(self: Any, *arguments: Any, **options: Any) -> Any:
        with act_as(self.actor):
            result = method(self, *arguments, **options)
        return _iterate_as(self.actor, result) if inspect.isgenerator(result) else result

    return call_as_actor


def _iterate_as(actor: Actor, items: Generator[T, Any, Any]) -> Generator[T, None, None]:
    """Set the actor only while `items` runs, so that it does not leak to the consumer."""
    with closing(items):
        while True:
            with act_as(actor):
                try:
                    item = next(items)
                except StopIteration:
                    return
            yield item
