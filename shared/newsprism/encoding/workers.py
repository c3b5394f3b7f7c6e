"""A priority thread pool, so that a search query is not queued behind a batch of articles."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from queue import PriorityQueue
from typing import Generic, TypeVar

Result = TypeVar("Result")


class DeadlinePool(Generic[Result]):
    """A thread pool with earliest-deadline-first scheduling."""

    def __init__(self, thread_count: int) -> None:
        self._executor = ThreadPoolExecutor(thread_count, "encoder")
        self._queue: PriorityQueue[tuple[float, int, Callable[[], Result], Future[Result]]] = (
            PriorityQueue()
        )
        self._sequence = count()

    def submit(self, task: Callable[[], Result], deadline: float) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.put((deadline, next(self._sequence), task, future))
        self._executor.submit(self._run_next_task)
        return future

    def _run_next_task(self) -> None:
        *_, task, future = self._queue.get()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)
