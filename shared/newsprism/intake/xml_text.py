"""Sanitisation of untrusted and often ill-formed XML."""

import re

from newsprism.errors import BadRecord
from newsprism.intake.streams import MB

MAX_XML_BYTES = 32 * MB
MAX_PROLOG_BYTES = 16_384  # The prolog is everything before the root element.

# Old feeds declare entities for single characters. Any other entity may expand exponentially or
# refer to a file.
_UNSAFE_ENTITY = re.compile(rb"""<!ENTITY(?!\s+\w+\s+["']&#\w+;["'])""")
_DECLARED_ENTITY = re.compile(rb"<!ENTITY\s+(\w+)")
_CDATA_OR_AMPERSAND = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)(?:(\w{1,32});)?",
    re.DOTALL,
)


def convert_xml_to_utf8(data: bytes, content_type: str = "") -> bytes:
    from feedparser.encodings import convert_to_utf8

    headers = {"content-type": content_type} if content_type else {}
    try:
        return bytes(convert_to_utf8(headers, data.lstrip(), {}))
    except ValueError:
        raise BadRecord("the XML declares an unsupported encoding") from None


def sanitize_xml(data: bytes, content_type: str = "") -> bytes:
    """Return `data` in UTF-8 with bare ampersands escaped. Reject unsafe entity declarations."""
    data = convert_xml_to_utf8(data, content_type)
    root = re.search(rb"<\w", data[:MAX_PROLOG_BYTES])
    if root is None:
        raise BadRecord("not an RSS or Atom feed")
    prolog, content = data[: root.start()], data[root.start() :]
    if _UNSAFE_ENTITY.search(prolog):
        raise BadRecord("XML entity declarations are not allowed")
    declared_entities = set(_DECLARED_ENTITY.findall(prolog))

    def escape_ampersand(match: re.Match[bytes]) -> bytes:
        """Escape a bare ampersand or an HTML entity, which `clean_text` decodes later."""
        is_valid = match[0].startswith(b"<") or match[1] in declared_entities
        return match[0] if is_valid else b"&amp;" + match[0][1:]

    return prolog + _CDATA_OR_AMPERSAND.sub(escape_ampersand, content).replace(
        b"<!ENTITY", b"&lt;!ENTITY"
    )
