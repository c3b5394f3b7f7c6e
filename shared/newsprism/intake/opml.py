"""The reader for the outlines of an OPML document."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from newsprism.errors import BadRecord
from newsprism.intake.xml_text import sanitize_xml

_OUTLINE_START = re.compile(rb"<outline\b")
_ATTRIBUTES = re.compile(rb"""((?:\s++[^\s=<>]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*+)\s*+/?>""")


def read_outlines(data: bytes) -> Iterator[dict[str, str] | BadRecord]:
    """Yield each outline's attributes, with lower-case names, or the error in that outline."""
    data = sanitize_xml(data)
    try:
        outlines = _parse_xml(data).findall(".//{*}outline")
    except ParseError as error:
        if not (fragments := _OUTLINE_START.split(data)[1:]):
            raise BadRecord(f"not valid OPML: {error}") from None
        yield from map(_parse_fragment, fragments)
        if b"</opml" not in fragments[-1]:
            yield BadRecord("not valid OPML: the file is truncated here")
    else:
        yield from map(_get_attributes, outlines)


def _parse_fragment(fragment: bytes) -> dict[str, str] | BadRecord:
    """Parse the start tag of one outline. `fragment` is the text after `<outline`."""
    match = _ATTRIBUTES.match(fragment)
    try:
        attributes = match[1].replace(b"<", b"&lt;") if match else fragment
        return _get_attributes(_parse_xml(b"<outline%b/>" % attributes))
    except ParseError:
        return BadRecord("not valid OPML: the outline is not well-formed XML")


def _parse_xml(data: bytes) -> Element:
    from defusedxml.ElementTree import fromstring

    try:
        element: Element = fromstring(data)
    except ValueError:
        raise BadRecord("XML entity declarations are not allowed") from None
    return element


def _get_attributes(outline: Element) -> dict[str, str]:
    return {name.lower(): value.strip() for name, value in outline.items()}
