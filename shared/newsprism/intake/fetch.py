"""Paced HTTP requests, with size and time limits and a check for private addresses."""

import atexit
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.request import getproxies

import anyio
import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from newsprism.errors import BadRecord
from newsprism.intake.addresses import Resolver, is_public_address, resolve_host
from newsprism.intake.pacing import HostPacer, HostPausedError, parse_retry_after
from newsprism.intake.responses import Response
from newsprism.intake.sitemaps import select_child_sitemaps
from newsprism.intake.streams import MB
from newsprism.intake.subscriptions import is_url
from newsprism.intake.xml_text import MAX_XML_BYTES
from newsprism.text.cleaning import clean_line

MAX_CONCURRENT_REQUESTS = 32  # for feeds, and as many for links
MAX_REDIRECTS = 5
MAX_THROTTLED_ATTEMPTS = 3
MAX_IDLE_PACERS = 10_000
AGENT_NAME = "newsprism"  # the product token that robots.txt files address
HEADERS = {
    "User-Agent": f"{AGENT_NAME} (feed reader)",
    "Accept": "application/rss+xml, application/atom+xml, application/feed+json, */*;q=0.8",
    "Accept-Encoding": "gzip",  # `open_decompressed` decompresses it, within its limits.
}
CONDITIONAL_HEADERS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
PROXY_SCHEMES = {"http", "https", "all"}


@dataclass(frozen=True)
class Request:
    """A GET request. By default `url` is a link, which may reach only public addresses."""

    url: str
    private_host: str | None = None  # The one host and port that may have a private address.
    headers: dict[str, str] = field(default_factory=dict)
    max_bytes: int = MAX_XML_BYTES
    media_type: str = ""  # A Content-Type without this substring is not downloaded.
    check_redirect: Callable[[str], Awaitable[object]] | None = None  # It raises to refuse one.
    is_feed: bool = False  # A user listed `url`.
    allow_private: bool = False  # for any host


class RequestError(Exception):
    """A failure of a prerequisite request, whose `response` is the result of the dependent one."""

    def __init__(self, response: Response) -> None:
        self.response = response


@contextmanager
def start_event_loop() -> Iterator[BlockingPortal]:
    """Yield a portal to a background event loop. Cancel its pending tasks on exit."""
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        stack.callback(portal.call, portal.stop, True)
        # At interpreter exit, an open reader would block on the stopped daemon thread.
        stack.callback(atexit.unregister, atexit.register(stack.close))
        yield portal


class Fetcher:
    """An HTTP client for one event loop. Requests to a host start `host_interval` seconds apart."""

    def __init__(
        self,
        timeout: float,
        transport: httpx.AsyncBaseTransport | None = None,
        resolver: Resolver = resolve_host,
        host_interval: float = 0.0,
    ) -> None:
        self._timeout, self._transport, self._resolve = timeout, transport, resolver
        self._host_interval = host_interval
        self._uses_proxy = transport is None and bool(getproxies().keys() & PROXY_SCHEMES)
        self._ssl_context = httpx.create_ssl_context()
        self._feed_connections = anyio.Semaphore(MAX_CONCURRENT_REQUESTS)
        self._link_connections = anyio.Semaphore(MAX_CONCURRENT_REQUESTS)
        self._pacers: dict[bytes, HostPacer] = {}

    async def fetch(self, url: str, conditions: dict[str, str], allow_private: bool) -> Response:
        """Fetch the feed `url` with the headers `conditions`, and the sitemaps that it lists."""
        request = Request(
            url, None, conditions, MAX_XML_BYTES, is_feed=True, allow_private=allow_private
        )
        return await self.fetch_sitemaps(await self.send(request))

    async def fetch_sitemaps(self, response: Response) -> Response:
        """Return `response`, with the latest news sitemaps if it is a sitemap index."""
        urls = []
        with suppress(BadRecord):  # `Response.parse_articles` reports it.
            urls = select_child_sitemaps(response.decompress_body(), response.content_type)
        sitemaps = [await self.send(Request(url, response.private_host)) for url in urls]
        # An index can stay unchanged while its sitemaps change.
        return replace(response, sitemaps=tuple(sitemaps), conditions={}) if urls else response

    async def send(self, request: Request) -> Response:
        """Return the response to `request`. Report any failure in `Response.error`.

        A redirect from a public host to a private address is always refused. A throttled request
        is repeated if its Retry-After is within the timeout.
        """
        for _ in range(MAX_THROTTLED_ATTEMPTS):
            response = await self._send_once(request)
            if not _is_throttled(response) or response.retry_after > self._timeout:
                break
        return response

    async def _send_once(self, request: Request) -> Response:
        url = request.url
        try:
            return await self._follow_redirects(request)
        except RequestError as error:
            return replace(error.response, url=url, status=None)
        except HostPausedError as error:
            return Response(url, str(error), retry_after=error.seconds, is_temporary=True)
        except TimeoutError:
            reason = f"no complete response within {self._timeout:g} seconds"
            return Response(url, reason, is_temporary=True)
        except socket.gaierror:
            return Response(url, "the host name could not be resolved", is_temporary=True)
        except (httpx.InvalidURL, ValueError, OverflowError):
            return Response(url, "the URL or a redirect target is not a valid URL")
        except (BadRecord, httpx.HTTPError, OSError) as error:
            is_temporary = not isinstance(error, BadRecord)
            return Response(url, _describe_error(error), is_temporary=is_temporary)

    async def _follow_redirects(self, request: Request) -> Response:
        url, is_from_public, remaining_seconds = httpx.URL(request.url), False, self._timeout
        connections = self._feed_connections if request.is_feed else self._link_connections
        for redirect_count in range(MAX_REDIRECTS + 1):
            if not is_url(str(url)) or not url.host or (url.port or 0) > 65_535:
                raise BadRecord("the URL or a redirect target is not an http(s) URL")
            url = url if request.is_feed else url.copy_with(userinfo=b"")
            if redirect_count and request.check_redirect:
                # The check sends a request of its own, so the address rule applies first.
                with anyio.fail_after(remaining_seconds):
                    await self._validate_addresses(request, url, is_from_public)
                await request.check_redirect(str(url))
            pacer = self._get_pacer(url)
            # The time spent waiting for the host does not count towards the timeout.
            async with pacer.acquire(connections, max_pause=self._timeout):
                with anyio.fail_after(remaining_seconds) as scope:
                    addresses = await self._validate_addresses(request, url, is_from_public)
                    async with self._open_response(url, addresses, request, pacer) as reply:
                        if not reply.has_redirect_location:
                            response = await _read_response(request, url, reply)
                            break
            remaining_seconds = scope.deadline - anyio.current_time()
            is_from_public = any(map(is_public_address, addresses)) or not addresses
            url = url.join(reply.headers["location"])
        else:
            raise BadRecord(f"the URL redirects more than {MAX_REDIRECTS} times")
        if _is_throttled(response):
            pacer.record_throttling(response.retry_after)
        else:
            pacer.record_acceptance()
        is_public = is_from_public or any(map(is_public_address, addresses))
        return replace(response, private_host=None if is_public else url.netloc.decode())

    def _get_pacer(self, url: httpx.URL) -> HostPacer:
        if url.netloc not in self._pacers and len(self._pacers) % MAX_IDLE_PACERS == 0:
            self._pacers = {key: pacer for key, pacer in self._pacers.items() if not pacer.is_idle}
        return self._pacers.setdefault(url.netloc, HostPacer(self._host_interval))

    async def _validate_addresses(
        self, request: Request, url: httpx.URL, is_from_public: bool
    ) -> list[str]:
        """Return the addresses of the host of `url`, or raise if `request` may not reach them."""
        try:
            addresses = await self._resolve(url.raw_host.decode())
        except socket.gaierror:
            if not self._uses_proxy:  # The proxy may resolve names that this machine can't.
                raise
            addresses = []
        allow_private = request.allow_private or url.netloc.decode() == request.private_host
        # A host that only the proxy can resolve counts as private unless `allow_private`.
        if all([is_public_address(address) for address in addresses] or [allow_private]):
            return addresses
        if is_from_public:
            subject = "feed" if request.is_feed else "link"
            raise BadRecord(f"the {subject} redirects from a public host to a private address")
        if allow_private:
            return addresses
        if request.is_feed:
            raise BadRecord("the host has a private address: give --allow-private-feeds")
        raise BadRecord("the link has a private address, and not that of its feed's host and port")

    @asynccontextmanager
    async def _open_response(
        self, url: httpx.URL, addresses: list[str], request: Request, pacer: HostPacer
    ) -> AsyncIterator[httpx.Response]:
        """Request `url` from one of the validated `addresses`, which prevents DNS rebinding."""

        async def trace_event(name: str, details: object) -> None:
            if name.endswith("send_request_headers.complete"):  # Connecting takes variable time.
                pacer.record_request()

        targets = [url] if self._uses_proxy else [url.copy_with(host=host) for host in addresses]
        options: dict[str, Any] = {
            "headers": HEADERS | request.headers | {"Host": url.netloc.decode()},
            "extensions": {"sni_hostname": url.raw_host.decode(), "trace": trace_event},
            "timeout": httpx.Timeout(None, connect=self._timeout / min(len(targets), 3)),
        }
        # Use a client per request, so that hosts on one IP address share no cookies.
        async with httpx.AsyncClient(transport=self._transport, verify=self._ssl_context) as client:
            for target in targets:
                try:
                    async with client.stream("GET", target, **options) as response:
                        yield response
                    return
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    if target is targets[-1]:
                        raise


def _is_throttled(response: Response) -> bool:
    is_overloaded = response.status == httpx.codes.SERVICE_UNAVAILABLE and response.retry_after > 0
    return is_overloaded or response.status == httpx.codes.TOO_MANY_REQUESTS


async def _read_response(request: Request, final_url: httpx.URL, reply: Any) -> Response:
    url, headers, status = request.url, reply.headers, reply.status_code
    if status == httpx.codes.NOT_MODIFIED:
        return Response(url)
    if not reply.is_success:
        return Response(
            url,
            f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip(),
            retry_after=parse_retry_after(headers.get("retry-after", ""), headers.get("date", "")),
            is_temporary=status >= 500 or status in (408, 429),
            status=status,
        )
    content, content_type = bytearray(), headers.get("content-type", "")
    if content_type and request.media_type not in content_type.lower():
        raise BadRecord(f"the response is {content_type[:50]}, not {request.media_type.upper()}")
    async for chunk in reply.stream:
        content += chunk
        if len(content) > request.max_bytes:
            raise BadRecord(f"the response is larger than {request.max_bytes // MB} MB")
    conditions = {
        condition: value
        for name, condition in CONDITIONAL_HEADERS.items()
        if (value := headers.get(name)) and value.isascii() and len(value) < 1000
    }
    address = str(final_url.copy_with(userinfo=b""))
    return Response(url, None, bytes(content), content_type, conditions, final_url=address)


def _describe_error(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the TLS certificate is untrusted or not valid for the host"
    if isinstance(error, httpx.ConnectError) and "SSL" not in str(error):
        return "the server can't be reached"
    return clean_line(str(error), 200) or "the connection failed"
