"""Atom feeds (RFC 4287) of watches."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from uuid import UUID
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from newsprism.core.events import compute_digest
from newsprism.rendering.alerts.documents import build_console_url
from newsprism.rendering.alerts.markup import sanitize_url
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.queries.views import ArticleView
from newsprism.text.single_line import to_single_line
from newsprism.usecases.reported_articles import Translate, build_report

_INVALID_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def render_feed(
    watch: Watch,
    entries: Mapping[str, ArticleView],
    console_url: str | None = None,
    translate: Translate | None = None,
) -> bytes:
    """Return the feed in UTF-8. Entry ids derive from the keys of `entries`, so edits keep them."""
    updated = max((view.time for view in entries.values()), default=datetime.now(UTC))
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add_metadata(feed, watch.id, watch.name, updated, "newsprism")
    _add_text(feed, "subtitle", watch.read_as)
    if url := build_console_url(console_url, f"/watches?id={watch.id}"):
        SubElement(feed, "link", rel="alternate", href=url)
    for id, view in entries.items():
        report, entry = build_report(view, translate), SubElement(feed, "entry")
        if report.language:
            entry.set("xml:lang", report.language)
        _add_metadata(entry, id, report.headline, view.time, report.source)
        if url := sanitize_url(report.url):
            SubElement(entry, "link", rel="alternate", href=url)
        _add_text(entry, "content", report.extract or report.headline)
    indent(feed)
    document: bytes = tostring(feed, "utf-8", xml_declaration=True)
    return document


def _add_metadata(parent: Element, id: str, title: str, time: datetime, author: str | None) -> None:
    _add_text(parent, "id", UUID(compute_digest("atom", id), version=4).urn)
    _add_text(parent, "title", title)
    _add_text(parent, "updated", time.isoformat(timespec="seconds"))
    if author:
        _add_text(SubElement(parent, "author"), "name", author)


def _add_text(parent: Element, tag: str, text: str) -> None:
    """Append an element without a `type` attribute, which Atom treats as plain text."""
    SubElement(parent, tag).text = _INVALID_IN_XML.sub("", to_single_line(text))
