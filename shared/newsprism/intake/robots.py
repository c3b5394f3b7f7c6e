"""A cache of robots.txt files, which are interpreted as RFC 9309 specifies."""

import time
from dataclasses import replace
from weakref import WeakValueDictionary

import anyio
import httpx

from newsprism.errors import BadRecord
from newsprism.intake.fetch import Fetcher, Request, RequestError
from newsprism.intake.responses import Response
from newsprism.intake.streams import MB

MAX_DOWNLOAD_BYTES, MAX_PARSED_BYTES = 2 * MB, MB // 2
MAX_CACHE_BYTES, ENTRY_OVERHEAD_BYTES = 32 * MB, 1024
LIFETIME_SECONDS, FAILURE_LIFETIME_SECONDS = 6 * 3600.0, 60.0

_Key = tuple[str, str | None]  # the URL of a robots.txt, and the permitted private host


class RobotsCache:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._entries: dict[_Key, tuple[float, Response]] = {}  # with expiry times, oldest first
        self._size = 0  # bytes
        self._locks = WeakValueDictionary[_Key, anyio.Lock]()

    async def read(self, url: str, private_host: str | None) -> bytes:
        """Return the robots.txt of the origin of `url`, which is empty if it has none.

        Raise `RequestError` if it is unreachable, which forbids every page.
        """
        robots_url = httpx.URL(url).copy_with(userinfo=b"", raw_path=b"/robots.txt", fragment=None)
        key = str(robots_url), private_host
        async with self._locks.setdefault(key, anyio.Lock()):
            expiry_time, response = self._entries.get(key, (0.0, None))
            if response is None or expiry_time < time.monotonic():
                self._store(key, response := await self._fetch(*key))
        if response.error:
            raise RequestError(response)
        return response.content or b""

    async def _fetch(self, url: str, private_host: str | None) -> Response:
        request = Request(url, private_host, {"Accept": "text/plain, */*"}, MAX_DOWNLOAD_BYTES)
        response = await self._fetcher.send(request)
        if response.status and not response.is_temporary:
            return Response(url)
        if not response.error:
            try:
                content = response.decompress_body(MAX_DOWNLOAD_BYTES)
                return Response(url, content=content[:MAX_PARSED_BYTES])
            except BadRecord as error:
                response = Response(url, str(error))
        return replace(
            response,
            error=f"robots.txt can't be read: {response.error}",
            retry_after=max(response.retry_after, FAILURE_LIFETIME_SECONDS),
        )

    def _store(self, key: _Key, response: Response) -> None:
        self._evict(key)
        lifetime = response.retry_after if response.error else LIFETIME_SECONDS
        self._entries[key] = time.monotonic() + lifetime, response
        self._size += _measure_size(response)
        while self._size > MAX_CACHE_BYTES:
            self._evict(next(iter(self._entries)))

    def _evict(self, key: _Key) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= _measure_size(entry[1])


def _measure_size(response: Response) -> int:
    return ENTRY_OVERHEAD_BYTES + len(response.content or b"")
