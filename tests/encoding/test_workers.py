import threading
from functools import partial

import pytest

from newsprism.encoding.workers import DeadlinePool


def test_tasks_run_in_deadline_order_and_cancelled_tasks_are_skipped():
    pool, completed, started, released = DeadlinePool(1), [], threading.Event(), threading.Event()
    pool.submit(lambda: (started.set(), released.wait()), 0)
    started.wait()
    deadlines = {"batch": 9, "second batch": 9, "cancelled": 5, "search": 1}
    futures = {
        name: pool.submit(partial(completed.append, name), deadline)
        for name, deadline in deadlines.items()
    }
    futures["cancelled"].cancel()
    released.set()
    futures["second batch"].result(timeout=60)
    assert completed == ["search", "batch", "second batch"]


def test_task_exception_propagates_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        DeadlinePool(1).submit(lambda: 1 / 0, 0).result(timeout=60)
