"""Feed autodiscovery for a user-supplied address."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

import anyio

from newsprism.core.redaction import redact_url
from newsprism.errors import NewsprismError
from newsprism.intake.fetch import Fetcher, Request, RequestError
from newsprism.intake.records import MAX_SOURCE_LENGTH
from newsprism.intake.responses import Response
from newsprism.intake.robots import RobotsCache
from newsprism.intake.sitemaps import is_named_for_news
from newsprism.intake.streams import MB
from newsprism.intake.subscriptions import Subscription, check_url, is_url
from newsprism.settings.intake import ReadSettings
from newsprism.text.cleaning import clean_line

FEED_TYPES = {f"application/{name}" for name in ("rss+xml", "atom+xml", "rdf+xml", "feed+json")}
MAX_PAGE_BYTES = 2 * MB  # Only this prefix of a page is searched for feed links.
MAX_DISCOVERED_FEEDS = 50
MAX_SITEMAP_CANDIDATES = 6
SITEMAP_PATHS = "/news-sitemap.xml", "/sitemap-news.xml", "/sitemap_news.xml", "/sitemap.xml"

_SITEMAP_LINE = re.compile(
    r"^[ \t]*sitemap[ \t]*:[ \t]*(https?://\S+)", re.IGNORECASE | re.MULTILINE
)


def discover_feeds(
    address: str, settings: ReadSettings, allow_private: bool = False
) -> list[Subscription]:
    """Return `address` itself if it is a feed, and otherwise its site's feeds and news sitemaps.

    Raise `NewsprismError` if no feed is found.
    """
    url = re.sub(r"^feed:(?=http)|^feed://", "", address.strip())
    url = url if "://" in url else f"https://{url}"
    check_url(url)
    return anyio.run(_discover_feeds, url, settings, allow_private)


async def _discover_feeds(
    url: str, settings: ReadSettings, allow_private: bool
) -> list[Subscription]:
    fetcher = Fetcher(settings.feed_timeout, host_interval=settings.host_interval)
    response = await fetcher.fetch(url, {}, allow_private)
    if response.error:
        raise NewsprismError(f"{redact_url(url)} can't be read: {response.error}")
    if response.is_feed(settings):
        return [Subscription(url, response.parse_title())]
    subscriptions = _find_advertised_feeds(response)
    with anyio.move_on_after(settings.feed_timeout), suppress(RequestError):
        subscriptions += await _find_news_sitemap(fetcher, response, settings, not subscriptions)
    if not subscriptions:
        raise NewsprismError(
            f"{redact_url(url)} is not a feed, its page advertises none, and no news sitemap "
            "was found"
        )
    return subscriptions


async def _find_news_sitemap(
    fetcher: Fetcher, page: Response, settings: ReadSettings, is_only_source: bool
) -> list[Subscription]:
    """Return the first news sitemap that the robots.txt of the site of `page` names, if any.

    With `is_only_source`, also try the sitemaps not named for news, and the conventional paths.
    """
    robots = await RobotsCache(fetcher).read(page.final_url, page.private_host)
    listed = _SITEMAP_LINE.findall(robots.decode("utf-8-sig", "replace"))
    urls = list(filter(is_named_for_news, listed))
    if is_only_source:
        urls += listed[:2] + [urljoin(page.final_url, path) for path in SITEMAP_PATHS]
    for url in list(dict.fromkeys(urls))[:MAX_SITEMAP_CANDIDATES]:
        response = await fetcher.fetch_sitemaps(await fetcher.send(Request(url, page.private_host)))
        # A general index is reduced to its news sitemap, since the others would fail each poll.
        is_general_index = response.sitemaps and not is_named_for_news(url)
        for sitemap in response.sitemaps if is_general_index else [response]:
            if sitemap.is_feed(settings):
                title = sitemap.parse_title()
                return [Subscription(sitemap.url, title and f"{title} (news sitemap)")]
    return []


def _find_advertised_feeds(response: Response) -> list[Subscription]:
    parser = _FeedLinkParser(response.final_url)
    with suppress(AssertionError):  # HTMLParser raises it for some malformed declarations.
        parser.feed(response.decode_text(MAX_PAGE_BYTES))
    return list(parser.feeds.values())[:MAX_DISCOVERED_FEEDS]


class _FeedLinkParser(HTMLParser):
    """A collector of the `<link rel="alternate">` elements of RSS autodiscovery."""

    def __init__(self, base_url: str) -> None:
        super().__init__()
        self._base_url = base_url
        self.feeds: dict[str, Subscription] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: (value or "").strip() for name, value in attrs}
        if tag not in ("base", "link") or not attributes.get("href"):
            return
        with suppress(ValueError):  # `href` is not a valid URL.
            url = urljoin(self._base_url, attributes["href"])
            is_alternate = "alternate" in attributes.get("rel", "").lower().split()
            media_type = attributes.get("type", "").partition(";")[0].lower()
            if tag == "base":
                self._base_url = url
            elif is_alternate and media_type in FEED_TYPES and is_url(url):
                title = clean_line(attributes.get("title", ""), MAX_SOURCE_LENGTH)
                self.feeds.setdefault(url, Subscription(url, title or None))
