"""The result of an HTTP request, and the articles in it."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
from msgspec.structs import replace

from newsprism.core.events import Article
from newsprism.core.redaction import redact_url
from newsprism.errors import BadRecord
from newsprism.intake.feeds import parse_feed
from newsprism.intake.formats import read_rows
from newsprism.intake.json_text import decode_json
from newsprism.intake.records import MAX_SOURCE_LENGTH
from newsprism.intake.rows import Rejected, parse_rows
from newsprism.intake.sitemaps import is_sitemap, parse_sitemap_title
from newsprism.intake.streams import open_decompressed, read_limited
from newsprism.intake.xml_text import MAX_XML_BYTES
from newsprism.settings.intake import ReadSettings
from newsprism.text.cleaning import clean_line


@dataclass(frozen=True)
class Response:
    url: str
    error: str | None = None
    content: bytes | None = None  # None if the request failed or the feed is unchanged.
    content_type: str = ""
    conditions: dict[str, str] = field(default_factory=dict)  # Headers for the next request.
    retry_after: float = 0.0  # seconds
    final_url: str = ""  # The URL after redirects, without credentials.
    is_temporary: bool = False  # The request failed, and a later one may succeed.
    status: int | None = None  # the HTTP status of a failure
    private_host: str | None = None  # the host and port of `final_url`, unless it is public
    sitemaps: tuple["Response", ...] = ()  # the sitemaps that were fetched for a sitemap index

    def parse_articles(
        self, settings: ReadSettings, country: str | None = None
    ) -> Iterator[Article | Rejected]:
        """Yield the feed's articles, using `country` for those that have none."""
        if self.error:
            yield Rejected(redact_url(self.url), self.error, is_whole_input=True)
        elif self.sitemaps:
            for sitemap in self.sitemaps:
                yield from sitemap.parse_articles(settings, country)
        elif self.content is not None:
            path = self.final_url.partition("?")[0]
            rows = read_rows(io.BytesIO(self.content), path, settings, self.content_type)
            for item in parse_rows(redact_url(self.url), rows, settings):
                if country and isinstance(item, Article) and not item.country:
                    item = replace(item, country=country)
                yield item

    def is_feed(self, settings: ReadSettings) -> bool:
        """Return whether the content yields articles or is a valid feed with no entries."""
        items = list(self.parse_articles(settings))
        is_empty_feed = not items and self.parse_title() is not None
        return is_empty_feed or any(isinstance(item, Article) for item in items)

    def parse_title(self) -> str | None:
        """Return the title of an XML or JSON feed, or the publication of a news sitemap."""
        if self.sitemaps:
            return self.sitemaps[0].parse_title()
        with suppress(BadRecord):
            data = self.decompress_body()
            if data.lstrip().startswith(b"{"):
                title = decode_json(data.decode(errors="replace")).get("title")
            elif is_sitemap(data):
                title = parse_sitemap_title(data, self.content_type)
            else:
                title = parse_feed(data, self.content_type)[0].feed.get("title")
            return clean_line(str(title or ""), MAX_SOURCE_LENGTH) or None
        return None

    def decode_text(self, limit: int) -> str:
        """Return the first `limit` bytes of the body, decoded according to `content_type`."""
        headers = {"content-type": self.content_type}
        return httpx.Response(200, headers=headers, content=self.decompress_body()[:limit]).text

    def decompress_body(self, limit: int = MAX_XML_BYTES) -> bytes:
        return read_limited(open_decompressed(io.BytesIO(self.content or b"")), limit)
