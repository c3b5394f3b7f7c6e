"""The interface between a runner and a stage."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from newsprism.core.events import Event

In = TypeVar("In", bound=Event)


class Stage(ABC, Generic[In]):
    """A processing step from a batch of typed events to typed events.

    Only the embedder is called from two threads at once.
    """

    @abstractmethod
    def process(self, batch: Sequence[In]) -> Sequence[Event]:
        """Process `batch` idempotently, and return the output events once its effects are durable.

        After an exception, the runner may call this again with all or part of `batch`, as
        `FailurePolicy` decides. An empty `batch` returns the stored but unpublished events, so a
        runner sends one at start-up and periodically while idle.
        """

    def acknowledge_published(self) -> None:
        """Mark all events returned so far as delivered, so that they are not returned again."""
