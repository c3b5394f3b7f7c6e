"""Controlling the garbage collector while articles are labelled, and freeing memory afterwards."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# The stages make many objects and few cycles. At Python's default of 700 allocations between two
# collections, collecting takes a tenth of their time.
GC_THRESHOLDS = 50_000, 20, 100


@contextmanager
def raise_gc_thresholds() -> Iterator[None]:
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*previous_thresholds)


def release_memory() -> None:
    """Collect reference cycles, and have glibc return its free heap pages to the system."""
    gc.collect()
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
