"""Readers for RSS, RDF, Atom and JSON Feed. URLs inside a feed are never fetched."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin

from newsprism.errors import BadRecord
from newsprism.intake.dates import AmbiguousDateError, parse_date
from newsprism.intake.feed_limits import OVERSIZED_ELEMENT, OVERSIZED_MESSAGE, limit_feed_markup
from newsprism.intake.identity import compute_split_id, compute_url_id
from newsprism.intake.redirectors import unwrap_url
from newsprism.intake.rows import Row
from newsprism.intake.xml_text import convert_xml_to_utf8, sanitize_xml
from newsprism.settings.intake import ReadSettings
from newsprism.text.cleaning import clean_text
from newsprism.text.language import detect_language
from newsprism.text.locales import parse_language_code
from newsprism.text.publishers import parse_feed_publisher
from newsprism.text.sites import extract_host, extract_site, infer_country

MAX_PROBED_LENGTH = 1000  # characters of a body that are checked for text

_CLOSING_TAG = re.compile(rb"</\s*(?:\w+:)?(?:rss|feed|rdf)\s*>", re.IGNORECASE)
_ABSOLUTE_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://")
_MEDIA_NAMESPACE = re.compile(rb"""xmlns:(\w{1,20})=["']https?://search\.yahoo\.com/mrss""")

Record = dict[str, Any]


def read_feed_rows(
    data: bytes, settings: ReadSettings, content_type: str = "", feed_url: str = ""
) -> Iterator[Row]:
    """Yield the entries of the XML feed `data`, resolving relative links against `feed_url`."""
    parsed, is_truncated = parse_feed(data, content_type)
    entries = parsed.entries[:-1] if is_truncated else parsed.entries
    site_url = _resolve_url(parsed.feed.get("link", ""), feed_url)
    languages = [_extract_language(entry, parsed) for entry in entries]
    titles = [
        entry.get("title", "")
        for entry, language in zip(entries, languages, strict=True)
        if not language
    ]
    feed_fields = {
        "source": parse_feed_publisher(parsed.feed.get("title", ""), site_url),
        "language": _verify_language(parsed.feed.get("language", ""), titles),
    }
    records = [
        BadRecord(f"the entry has {OVERSIZED_MESSAGE}")
        if OVERSIZED_ELEMENT in entry
        else feed_fields | _convert_entry(entry, language, site_url or feed_url, settings)
        for entry, language in zip(entries, languages, strict=True)
    ]
    yield from _number_records(records)
    if is_truncated:
        raise BadRecord(f"the feed is truncated after item {len(entries)}")


def read_json_feed_rows(feed: Record) -> Iterator[Row]:
    site_url = str(feed.get("home_page_url") or "")
    feed_fields = {
        "source": parse_feed_publisher(str(feed.get("title") or ""), site_url),
        "language": feed.get("language"),
    }
    records = [feed_fields | item if isinstance(item, dict) else item for item in feed["items"]]
    for record in records:
        if isinstance(record, dict) and isinstance(record.get("url"), str):
            record["url"] = record["url"] and _resolve_url(record["url"], site_url)
    return _number_records(records)


def parse_feed(data: bytes, content_type: str = "") -> tuple[Any, bool]:
    """Return feedparser's result for `data`, and whether the document is truncated."""
    import feedparser

    data = limit_feed_markup(convert_xml_to_utf8(data, content_type))
    data = _rename_media_descriptions(sanitize_xml(data))
    try:  # feedparser would treat bytes as a file name, so pass a stream.
        parsed = feedparser.parse(
            io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False
        )
    except Exception as error:  # Broken markup can cause any error in the lenient parser.
        raise BadRecord("the feed's XML is malformed") from error
    if not parsed.get("version") and not parsed.entries:
        raise BadRecord("not an RSS or Atom feed (a web page usually links to its feed)")
    return parsed, bool(parsed.bozo) and not _CLOSING_TAG.search(data)


def _rename_media_descriptions(data: bytes) -> bytes:
    """Rename `<media:description>`, which feedparser cannot tell from the entry's own text."""
    declaration = _MEDIA_NAMESPACE.search(data)
    prefix = declaration[1] if declaration else b"media"
    return re.sub(rb"<(/?)%b:description\b[^<>]*?(/?)>" % prefix, rb"<\1media_caption\2>", data)


def _number_records(records: list[Any]) -> Iterator[Row]:
    _split_shared_ids([record for record in records if isinstance(record, dict)])
    for number, record in enumerate(records, 1):
        yield f"item {number}", record | {"from_feed": True} if isinstance(record, dict) else record


def _split_shared_ids(records: list[Record]) -> None:
    """Assign distinct ids to different `records` that share a guid or, without one, a link."""
    records_by_id: dict[str, list[Record]] = {}
    for record in records:
        url = record.get("url")
        if id := record.get("id") or (url and compute_url_id(str(url).strip())):
            records_by_id.setdefault(str(id).strip(), []).append(record)
    for id, group in records_by_id.items():
        if len(group) == 1:
            continue
        versions = {(_get_text_key(record), _get_date_key(record)) for record in group}
        date_counts = Counter(text for text, _ in versions)
        for record in group if len(versions) > 1 else ():
            # Some feeds refresh all dates, so the date is part of the id only for repeated text.
            is_recurring = date_counts[_get_text_key(record)] > 1
            record["id"] = compute_split_id(
                id, _get_text_key(record), _get_date_key(record) if is_recurring else ""
            )


def _get_text_key(record: Record) -> str:
    return ascii([record.get(name) for name in ("title", "body", "content_text", "content_html")])


def _get_date_key(record: Record) -> str:
    return ascii(str(record.get("published_at") or record.get("date_published")))


def _convert_entry(
    entry: Any, language: str | None, base_url: str, settings: ReadSettings
) -> Record:
    texts = [content.get("value", "") for content in entry.get("content", ())]
    publisher = entry.get("source", {})  # Set by aggregators such as Google News.
    body, url = max([*texts, entry.get("summary", "")], key=len), _extract_link(entry, base_url)
    caption = entry.get("media_caption")
    if caption and not clean_text(body, MAX_PROBED_LENGTH):  # The body may be only an image.
        body = caption
    record = {
        "id": entry.get("id"),
        "title": entry.get("title", " ") or " ",
        "body": body,
        "url": url,
        "source": publisher.get("title") or _extract_redirected_source(entry, url, base_url),
        "source_country": infer_country(publisher.get("href")),
        "language": language,
        "published_at": _extract_date(entry, settings),
        "author": entry.get("author"),
        "categories": [tag["term"] for tag in entry.get("tags", ()) if tag.get("term")],
    }
    return {name: value for name, value in record.items() if value}


def _extract_language(entry: Any, parsed: Any) -> str | None:
    """Return the language of `entry` or of its text, unless it is inherited from the feed."""
    inherited = {None, "", parsed.feed.get("language")}
    if parsed.get("version", "").startswith("rss"):  # `<language>` overrides the root's `xml:lang`.
        inherited.add(parsed.feed.get("title_detail", {}).get("language"))
    texts = (entry.get("title_detail", {}), *entry.get("content", ()), entry.get("summary_detail"))
    languages = (text.get("language") for text in texts if text)
    language: str | None = entry.get("language")
    return language or next((code for code in languages if code not in inherited), None)


def _extract_redirected_source(entry: Any, url: str | None, base_url: str) -> str | None:
    """Return the publisher behind a redirector's `url`. Bing News names it in `<News:Source>`."""
    if not url or (target := unwrap_url(url)) == url:
        return None
    if extract_site(target) == extract_site(base_url):
        return None
    return str(entry.get("news_source") or extract_host(target).removeprefix("www."))


def _extract_link(entry: Any, base_url: str) -> str | None:
    link = entry.get("feedburner_origlink") or entry.get("link") or ""
    # feedparser uses the guid as the link even if it is not a URL.
    is_url = _ABSOLUTE_URL.match(link) or link.startswith("//")
    return _resolve_url(link, base_url) if link and (is_url or link != entry.get("id")) else None


def _resolve_url(link: str, base_url: str) -> str:
    if not link or _ABSOLUTE_URL.match(link):
        return link
    try:
        joined = urljoin(base_url, link)
    except ValueError:
        return link
    return f"https:{joined}" if joined.startswith("//") else joined


def _extract_date(entry: Any, settings: ReadSettings) -> datetime | str | None:
    """Return the date of `entry`, as text unless only feedparser can parse it.

    `parse_date` has priority, because feedparser guesses ambiguous dates and drops time zones.
    """
    name = "published" if entry.get("published") else "updated"
    if not (text := entry.get(name)):
        return None
    with suppress(AmbiguousDateError):  # Other entries may determine the date order.
        if parse_date(text, settings) is None and (parts := entry.get(f"{name}_parsed")):
            return datetime(*parts[:5], tzinfo=UTC)  # type: ignore[misc]
    return str(text)


def _verify_language(language: str, titles: list[str]) -> str | None:
    """Return `language`, or None if it is English (a common default) and `titles` are not."""
    if parse_language_code(language[:50]) == "en" and detect_language(" ".join(titles)) != "en":
        return None
    return language
