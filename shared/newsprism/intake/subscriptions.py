"""Feed lists: command-line URLs, text files with one URL per line, and OPML."""

import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from newsprism.core.events import compute_digest
from newsprism.core.redaction import redact_url
from newsprism.errors import BadRecord, NewsprismError
from newsprism.intake.opml import read_outlines
from newsprism.intake.records import DEFAULT_READ_SETTINGS, MAX_SOURCE_LENGTH, MAX_URL_LENGTH
from newsprism.intake.rows import Rejected
from newsprism.intake.streams import (
    decode_ascii_prefix,
    detect_encoding,
    open_decompressed,
    read_limited,
    read_lines,
)
from newsprism.intake.xml_text import MAX_XML_BYTES
from newsprism.settings.intake import ReadSettings
from newsprism.text.cleaning import clean_line
from newsprism.text.locales import parse_country_code

log = logging.getLogger(__name__)

AddedBy = Literal["operator", "console"]

_URL = re.compile(r"https?://", re.IGNORECASE)
_URL_WITH_HOST = re.compile(r"https?://[^\s/?#]+(?:[/?#]|$)", re.IGNORECASE)
_OPML = re.compile(r"[^{\[]*?<opml[\s>]")
_STARTS_WITH_URL = re.compile(
    r"(?:\s|#[^\r\n]*)*+https?://\S+(?:\s+#|[ \t]*(?:[\r\n]|\Z))", re.IGNORECASE
)
_COMMENT = re.compile(r"(?:^|\s)#")


@dataclass(frozen=True)
class Subscription:
    """A feed to be read."""

    url: str
    title: str | None = None
    country: str | None = None  # The default ISO 3166-1 code for the feed's articles.
    added_by: AddedBy = "operator"
    full_text: bool | None = None  # None means that the setting `full_text` decides.

    @property
    def id(self) -> str:
        return compute_feed_id(self.url)

    @property
    def display_url(self) -> str:
        return redact_url(self.url)

    def reads_full_text(self, settings: ReadSettings) -> bool:
        return settings.full_text if self.full_text is None else self.full_text


def compute_feed_id(url: str) -> str:
    return compute_digest(url)


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def check_url(url: str) -> None:
    """Raise `NewsprismError` unless `url` is a printable http(s) URL within the length limit."""
    if not (_URL_WITH_HOST.match(url) and url.isprintable() and len(url) <= MAX_URL_LENGTH):
        display_url = clean_line(redact_url(url)[:100], 100)
        raise NewsprismError(
            f"{display_url} is not a web address that starts with http:// or https://"
        )


def _log_rejected(rejected: Rejected) -> None:
    log.warning("an entry of a feed list was rejected", extra={"reason": str(rejected)})


def resolve_feed_input(
    name: str, settings: ReadSettings, on_rejected: Callable[[Rejected], None] = _log_rejected
) -> list[Subscription] | None:
    """Return the feeds of the input `name`, or None if it is neither a URL nor a feed list."""
    if is_url(name):
        return [Subscription(name)]
    if name == "-" or not Path(name).is_file():
        return None
    with Path(name).open("rb") as file:
        prefix = decode_ascii_prefix(file.peek())
        is_opml = name.lower().endswith(".opml") or _OPML.match(prefix)
        if not (is_opml or _STARTS_WITH_URL.match(prefix)):
            return None
        try:
            return parse_feed_list(read_limited(file, MAX_XML_BYTES), settings, on_rejected)
        except BadRecord as error:
            raise NewsprismError(f"{name}: {error}") from None


def parse_feed_list(
    data: bytes,
    settings: ReadSettings = DEFAULT_READ_SETTINGS,
    on_rejected: Callable[[Rejected], None] = _log_rejected,
) -> list[Subscription]:
    """Return the feeds in `data` (OPML, or one URL per line).

    Pass each invalid entry to `on_rejected`. Raise `BadRecord` if no entry is valid.
    """
    if decode_ascii_prefix(data).lstrip().startswith("<"):
        entries = list(_parse_opml(data))
    else:
        lines = read_lines(open_decompressed(io.BytesIO(data)), detect_encoding(data, settings))
        entries = list(_parse_url_lines(lines))
    subscriptions = [entry for entry in entries if isinstance(entry, Subscription)]
    if not subscriptions:
        raise BadRecord(str(entries[0]) if entries else "the file lists no feeds")
    for entry in entries:
        if isinstance(entry, Rejected):
            on_rejected(entry)
    return subscriptions


def to_opml(subscriptions: Iterable[Subscription]) -> bytes:
    """Return an OPML 2.0 document. A feed's country is in the extra attribute `country`."""
    opml = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(opml, "head"), "title").text = "newsprism feeds"
    body = ElementTree.SubElement(opml, "body")
    for subscription in subscriptions:
        title = subscription.title or subscription.display_url
        attributes = {"type": "rss", "text": title, "title": title, "xmlUrl": subscription.url}
        if subscription.country:
            attributes["country"] = subscription.country
        if subscription.full_text is not None:
            attributes["fullText"] = str(subscription.full_text).lower()
        ElementTree.SubElement(body, "outline", attributes)
    ElementTree.indent(opml)
    document: bytes = ElementTree.tostring(opml, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _parse_opml(data: bytes) -> Iterator[Subscription | Rejected]:
    for number, attributes in enumerate(read_outlines(data), 1):
        if isinstance(attributes, BadRecord):
            yield Rejected(f"outline {number}", str(attributes))
        elif "xmlurl" in attributes:
            yield _validate_entry(f"outline {number}", _convert_outline(attributes))


def _convert_outline(attributes: dict[str, str]) -> Subscription:
    url = re.sub(r"^feed:(?=http)", "", attributes["xmlurl"]).replace("feed://", "http://", 1)
    # Feed readers display `text`, and may keep the feed's own name in `title`.
    names = (attributes.get(name, "") for name in ("text", "title"))
    raw_title = next((name for name in names if name not in ("", url)), "")
    title = clean_line(raw_title, MAX_SOURCE_LENGTH)
    country = parse_country_code(attributes.get("country", "")[:60])
    full_text = {"true": True, "false": False}.get(attributes.get("fulltext", "").lower())
    return Subscription(url, title or None, country, full_text=full_text)


def _parse_url_lines(lines: Iterable[str]) -> Iterator[Subscription | Rejected]:
    for line_number, line in enumerate(lines, 1):
        words = _COMMENT.split(line)[0].split()
        if len(words) > 1:
            yield Rejected(f"line {line_number}", "expected one http(s) URL")
        elif words:
            yield _validate_entry(f"line {line_number}", Subscription(words[0]))


def _validate_entry(location: str, subscription: Subscription) -> Subscription | Rejected:
    try:
        check_url(subscription.url)
    except NewsprismError as error:
        return Rejected(location, str(error) if subscription.url else "xmlUrl is empty")
    return subscription
