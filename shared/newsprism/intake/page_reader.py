"""Fetching a feed entry's page as its robots.txt permits, and extracting its text."""

import logging
import time
from dataclasses import dataclass, field
from email.message import Message
from functools import partial
from weakref import WeakValueDictionary

import anyio
import httpx

from newsprism.core.workers import WorkerPool
from newsprism.errors import BadRecord
from newsprism.intake.fetch import AGENT_NAME, Fetcher, Request, RequestError
from newsprism.intake.records import MAX_BODY_LENGTH
from newsprism.intake.responses import Response
from newsprism.intake.robots import RobotsCache
from newsprism.intake.streams import MB

log = logging.getLogger(__name__)

MAX_PAGE_BYTES = 5 * MB  # before and after decompression
MAX_PAGES_IN_MEMORY = 48
MAX_CRAWL_DELAY = 300.0  # seconds
WORKER_COUNT = 2
HEADERS = {"Accept": "text/html, application/xhtml+xml"}
_PARSERS = "newsprism.text.web_pages"  # Only the workers import it, and so lxml and trafilatura.


@dataclass(frozen=True)
class Page:
    """The text of a page, or the reason why it has none."""

    paragraphs: list[str] = field(default_factory=list)
    has_paywall: bool = False
    error: str | None = None
    is_temporary: bool = False
    retry_after: float = 0.0  # seconds


class PageReader:
    """Use it from the event loop of `fetcher`."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher, self._robots = fetcher, RobotsCache(fetcher)
        self._workers = WorkerPool(WORKER_COUNT)
        self._semaphore = anyio.Semaphore(MAX_PAGES_IN_MEMORY)
        self._host_locks = WeakValueDictionary[bytes, anyio.Lock]()
        self._crawl_times: dict[bytes, float] = {}  # when each Crawl-delay ends, by host

    async def read(self, url: str, private_host: str | None) -> Page:
        """Return the page at `url`. Only `private_host` may have a private address."""
        try:
            if not (delay := await self._check_robots(private_host, url)):
                return await self._download_and_extract(url, private_host)
            host = httpx.URL(url).netloc
            async with self._host_locks.setdefault(host, anyio.Lock()):
                await anyio.sleep(max(0.0, self._crawl_times.pop(host, 0.0) - time.monotonic()))
                try:
                    return await self._download_and_extract(url, private_host)
                finally:
                    self._crawl_times[host] = time.monotonic() + delay
        except RequestError as error:
            return _convert_failure(error.response)
        except BadRecord as error:
            return Page(error=str(error))
        except (httpx.InvalidURL, ValueError):
            return Page(error="the link is not a valid URL")
        except OSError as error:
            return Page(error=f"no worker process can be started: {error}", is_temporary=True)
        except Exception:  # The job is stored, so an exception would recur after every restart.
            log.exception("reading a page failed unexpectedly")
            return Page(error="internal error; see the log")

    async def close_on_cancellation(self) -> None:
        """Wait until this task is cancelled, and then stop the worker processes."""
        try:
            await anyio.sleep_forever()
        finally:
            await self._workers.close()

    async def _check_robots(self, private_host: str | None, url: str) -> float:
        """Return the Crawl-delay for `url` in seconds, or raise if `url` may not be fetched."""
        if not (robots := await self._robots.read(url, private_host)):
            return 0.0
        function = f"{_PARSERS}:read_robots_rule"
        is_allowed, delay = await self._workers.run(function, robots, url, AGENT_NAME)
        if not is_allowed:
            raise BadRecord("robots.txt disallows the page")
        if not delay <= MAX_CRAWL_DELAY:
            raise BadRecord(f"the Crawl-delay in robots.txt exceeds {MAX_CRAWL_DELAY:g} seconds")
        return max(0.0, float(delay))

    async def _download_and_extract(self, url: str, private_host: str | None) -> Page:
        check_redirect = partial(self._check_robots, private_host)
        request = Request(url, private_host, HEADERS, MAX_PAGE_BYTES, "html", check_redirect)
        async with self._semaphore:
            response = await self._fetcher.send(request)
            if response.error:
                return _convert_failure(response)
            if _is_home_page(response.final_url) and not _is_home_page(url):
                raise BadRecord("the link redirects to a home page")
            headers = Message()
            headers["Content-Type"] = response.content_type
            paragraphs, has_paywall = await self._workers.run(
                f"{_PARSERS}:extract_page_text",
                response.decompress_body(MAX_PAGE_BYTES),
                headers.get_content_charset(),
                MAX_BODY_LENGTH,
            )
        return Page(paragraphs, has_paywall)


def _is_home_page(url: str) -> bool:
    return httpx.URL(url).raw_path == b"/"


def _convert_failure(response: Response) -> Page:
    return Page([], False, response.error, response.is_temporary, response.retry_after)
