"""The order in which pages are read: per host, and the newest article first."""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from urllib.parse import urlsplit

from newsprism.intake.page_jobs import PageJob
from newsprism.intake.page_reader import Page

MAX_RUNNING_PER_HOST = 2  # This bounds the wait of a feed behind the pages of its host.
MAX_PAGES_PER_FEED, MAX_PAGES = 2000, 200_000


class PageQueue:
    """Jobs that wait, run or have finished. It is not thread-safe."""

    def __init__(self, start_job: Callable[[PageJob], Future[Page]]) -> None:
        self._start_job = start_job
        self._jobs: dict[str, PageJob] = {}  # the waiting ones, by id
        self._feed_counts = Counter[str]()
        self._deferred: list[tuple[float, str]] = []  # a heap of due times and ids
        self._ready = defaultdict[str, list[tuple[float, str]]](list)  # a heap for each host
        self._running: dict[Future[Page], PageJob] = {}
        self._running_counts = Counter[str]()  # by host

    def __len__(self) -> int:
        return len(self._jobs) + len(self._running)

    def get_capacity(self, feed_id: str) -> int:
        """Return how many more pages of a feed may be added."""
        return max(0, min(MAX_PAGES_PER_FEED - self._feed_counts[feed_id], MAX_PAGES - len(self)))

    def add(self, job: PageJob) -> None:
        if job.id not in self._jobs:
            heapq.heappush(self._deferred, (job.due_time, job.id))
            self._feed_counts[job.feed_id] += 1
        self._jobs[job.id] = job

    def start_due_jobs(self) -> None:
        while self._deferred and self._deferred[0][0] <= time.time():
            job = self._jobs[heapq.heappop(self._deferred)[1]]
            heapq.heappush(self._ready[_get_host(job)], (-job.article_time, job.id))
        for host, heap in list(self._ready.items()):
            while heap and self._running_counts[host] < MAX_RUNNING_PER_HOST:
                job = self._jobs.pop(heapq.heappop(heap)[1])
                self._feed_counts[job.feed_id] -= 1
                self._running_counts[host] += 1
                self._running[self._start_job(job)] = job
            if not heap:
                del self._ready[host]

    def list_finished(self) -> list[tuple[Future[Page], PageJob]]:
        """Return the finished jobs. Each occupies its host until it is removed."""
        return [(future, job) for future, job in self._running.items() if future.done()]

    def remove_finished(self, future: Future[Page]) -> None:
        host = _get_host(self._running.pop(future))
        self._running_counts[host] -= 1
        if not self._running_counts[host]:
            del self._running_counts[host]


def _get_host(job: PageJob) -> str:
    try:
        return urlsplit(job.url).netloc.rpartition("@")[2].lower()
    except ValueError:
        return ""
