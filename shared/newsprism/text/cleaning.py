"""Conversion of HTML, entities, control characters and double-encoded text to plain text."""

import html
import re
import unicodedata
from html.entities import html5

from ftfy import fix_encoding

# Input beyond this multiple of `max_length` is ignored.
MARKUP_RATIO = 10
WRAP_WIDTH = 100  # Text whose lines all fit this width may be hard-wrapped.

_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|br|caption|center|d[dlt]|div|figcaption|figure|footer"
    "|form|h[1-6r]|head|header|html|li|main|nav|[ou]l|p|pre|section|t[dhr]|table|tbody|thead|title"
)
_INLINE = re.compile(
    "[abisuq]|abbr|big|button|cite|code|del|em|font|iframe|img|ins|mark|noscript|picture|script"
    "|small|span|strike|strong|style|su[bp]|svg|template|time|tt|video|wbr"
)
_BOILERPLATE_TAGS = {
    "script",
    "style",
    "footer",
    "nav",
    "head",
    "aside",
    "noscript",
    "template",
    "svg",
}
_BOILERPLATE_ROLE = re.compile(
    r"""\b(?:class|id|role)=["']?(?:site-)?(?:footer|nav|navigation)(?![\w-])"""
)

# No alternative backtracks past the next "<", so matching takes linear time.
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[|\]\]>|<(?:!doctype|\?xml)[^<>]*>"
    r"""|<(/?)([a-z][a-z0-9:-]*+)((?:[\s/](?:="[^"<]*"|='[^'<]*'|[^<>])*+)?)>""",
    re.IGNORECASE | re.DOTALL,
)
_ENTITY = re.compile(r"&(?:amp;)?(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL_CHARACTERS = re.compile(
    "\x1b\\[[0-9;]{0,30}[A-Za-z]|"  # ANSI escape sequences.
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
)
_LONE_NEWLINE = re.compile(r"(?<!\n)\n(?!\n)")
_WRAP = re.compile(r"(?<!\n)\n(?=\S)")
_BROKEN_SENTENCE = re.compile(r"[a-z,] ?\n[a-z]")
_PARAGRAPH = "\u2029"


def clean_text(text: str, max_length: int) -> str:
    """Return at most `max_length` characters of plain `text`, with one paragraph per line."""
    text = text[: max_length * MARKUP_RATIO].replace("\r\n", "\n")
    if "<" in text:
        text = _remove_markup(text)
    if not text.isascii():
        text = fix_encoding(replace_surrogates(text.strip()[: 2 * max_length]))
    text = _ENTITY.sub(_decode_entity, text).strip()[: 2 * max_length]
    lines = (
        " ".join(line.split())
        for line in _unwrap_lines(remove_control_characters(text)).splitlines()
    )
    return unicodedata.normalize("NFC", "\n".join(filter(None, lines)))[:max_length].rstrip()


def clean_line(text: str, max_length: int) -> str:
    """Return at most `max_length` characters of plain `text`, on one line."""
    return clean_text(text, max_length).replace("\n", " ")


def escape_text(text: str) -> str:
    """Escape clean `text` so that `clean_text` restores it, even a literal `<b>` or `&amp;`."""
    if clean_text(text, len(text)) == text:
        return text
    escaped = text.replace("&", "&#38;").replace("<", "&#60;").replace(">", "&#62;")
    return escaped.replace("\n", "<br>").encode("ascii", "xmlcharrefreplace").decode()


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate in `text` with U+FFFD, so that it can be encoded."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def remove_control_characters(text: str) -> str:
    """Remove terminal control codes and bidirectional overrides from `text`."""
    return _CONTROL_CHARACTERS.sub("", text)


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#"):
        return html.unescape("&" + name)
    return html5.get(name) or entity[0].replace("&amp;", "&")


def _remove_markup(text: str) -> str:
    """Remove tags from `text`, and the content of elements such as scripts and footers.

    An HTML parser would also remove literal text such as the ticker `<AAPL>`.
    """
    parts: list[str] = []
    position = depth = kept_part_count = 0
    hidden_tag = ""
    for tag in _TAG.finditer(text):
        parts.append(text[position : tag.start()])
        position = tag.end()
        is_closing, name, attributes = tag[1], (tag[2] or "").lower(), tag[3] or ""
        if depth and name == hidden_tag:
            depth += -1 if is_closing else 1
            if not depth:
                del parts[kept_part_count:]
        elif not (depth or is_closing) and _is_boilerplate(name, attributes):
            hidden_tag, depth, kept_part_count = name, 1, len(parts)
        if _BLOCKS.fullmatch(name):
            parts.append(_PARAGRAPH)
        elif name and not is_closing and _is_literal_text(name, attributes):
            parts.append(tag[0])
    text = "".join(parts) + text[position:]
    return _LONE_NEWLINE.sub(" ", text) if _PARAGRAPH in text else text


def _is_literal_text(name: str, attributes: str) -> bool:
    """Return whether an apparent tag is text, like `<AAPL>` or `a<b and c>d` but not `<o:p>`."""
    if "=" in attributes:
        return False
    if attributes.strip(" /"):
        return len(name) == 1 or not _INLINE.fullmatch(name)
    return not (":" in name or _INLINE.fullmatch(name))


def _is_boilerplate(name: str, attributes: str) -> bool:
    has_boilerplate_name = (
        name in _BOILERPLATE_TAGS or _BOILERPLATE_ROLE.search(attributes) is not None
    )
    return has_boilerplate_name and not attributes.endswith("/")


def _unwrap_lines(text: str) -> str:
    """Join hard-wrapped lines. An indent or an empty line still starts a paragraph."""
    if "\n" in text and max(map(len, text.split("\n"))) <= WRAP_WIDTH:
        return _WRAP.sub(" ", text) if _BROKEN_SENTENCE.search(text) else text
    return text
