"""News sitemaps and sitemap indexes (sitemaps.org, with Google's `news` extension)."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit
from xml.parsers import expat

from newsprism.errors import BadRecord
from newsprism.intake.rows import Row
from newsprism.intake.streams import decode_ascii_prefix
from newsprism.intake.xml_text import sanitize_xml

MAX_CHILD_SITEMAPS = 3  # per poll of an index
MAX_ENTRIES = 50_000  # the limit of the protocol
MAX_ELEMENTS, MAX_DEPTH = 1_000_000, 16

_ROOT = re.compile(r"(?:\s|<!--.*?-->|<[?!][^>]*>)*+<(?:\w+:)?(urlset|sitemapindex)\b", re.DOTALL)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))  # XML forbids them.
# The fields of an entry, by the local names of the elements below `<url>` or `<sitemap>`.
_FIELDS = {
    ("loc",): "url",
    ("lastmod",): "modified",
    ("news", "title"): "title",
    ("news", "publication_date"): "published_at",
    ("news", "keywords"): "keywords",
    ("news", "publication", "name"): "source",
    ("news", "publication", "language"): "language",
}

Entry = dict[str, str]


def is_sitemap(data: bytes) -> bool:
    """Return whether `data` is the start of a sitemap or a sitemap index."""
    return _get_root_name(data) is not None


def read_sitemap_rows(data: bytes, content_type: str = "") -> Iterator[Row]:
    """Yield the news entries of the sitemap `data`. Its other URLs are ignored."""
    if _get_root_name(data) == "sitemapindex":
        raise BadRecord("a sitemap index is read only at its URL, and must list a sitemap")
    entries = _parse_entries(data, content_type)
    if entries and not any("title" in entry for entry in entries):
        raise BadRecord("not a news sitemap: no entry has a <news:title>")
    for number, entry in enumerate(entries, 1):
        if "title" in entry:
            entry.pop("modified", None)
            yield f"item {number}", {**entry, "from_feed": True}


def parse_sitemap_title(data: bytes, content_type: str = "") -> str | None:
    """Return the name of the first publication in the sitemap `data`."""
    names = (entry.get("source") for entry in _parse_entries(data, content_type))
    return next(filter(None, names), None)


def select_child_sitemaps(data: bytes, content_type: str = "") -> list[str]:
    """Return the URLs of the latest sitemaps in the index `data`, or [] for any other document.

    If some URLs are named for news, only those are considered.
    """
    if _get_root_name(data) != "sitemapindex":
        return []
    entries = [entry for entry in _parse_entries(data, content_type) if entry.get("url")]
    entries = [entry for entry in entries if is_named_for_news(entry["url"])] or entries
    entries.sort(key=lambda entry: entry.get("modified", ""), reverse=True)
    return [entry["url"] for entry in entries[:MAX_CHILD_SITEMAPS]]


def is_named_for_news(url: str) -> bool:
    """Return whether `url` contains "news" after its host."""
    try:
        return "news" in "".join(urlsplit(url)[2:4]).lower()
    except ValueError:
        return False


def _get_root_name(data: bytes) -> str | None:
    root = _ROOT.match(decode_ascii_prefix(data[:8192]))
    return root and root[1]


def _parse_entries(data: bytes, content_type: str) -> list[Entry]:
    entries: list[Entry] = []
    path: list[str] = []
    texts: list[str] = []
    element_count = 0

    def start_element(name: str, attributes: object) -> None:
        nonlocal element_count
        element_count += 1
        path.append(name.rpartition(":")[2])
        if len(path) == 2:
            entries.append({})
        if tuple(path[2:]) in _FIELDS or len(path) == 2:
            texts.clear()
        if len(entries) > MAX_ENTRIES or element_count > MAX_ELEMENTS or len(path) > MAX_DEPTH:
            raise BadRecord(
                f"the sitemap exceeds {MAX_ENTRIES:,} entries, {MAX_ELEMENTS:,} elements or "
                f"{MAX_DEPTH} levels"
            )

    def end_element(name: str) -> None:
        if field := _FIELDS.get(tuple(path[2:])):
            entries[-1].setdefault(field, "".join(texts).strip())
        path.pop()

    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = texts.append
    try:
        parser.Parse(sanitize_xml(data, content_type).translate(None, _CONTROL_BYTES), True)
    except expat.ExpatError as error:
        raise BadRecord(f"the sitemap's XML is malformed: {error}") from None
    return entries
