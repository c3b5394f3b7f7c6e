"""Parsers of web pages and robots.txt files. Their cost has no bound, so run them in a worker."""

import re
from contextlib import suppress
from typing import Any

from protego import Protego
from trafilatura import extract, load_html
from trafilatura.utils import decode_file

_META_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset=["']?([\w-]{1,30})""", re.IGNORECASE)
# Browsers decode these labels as the Windows supersets (the WHATWG Encoding Standard).
_SUPERSETS = {
    "iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "euc-kr": "cp949",
    "shift_jis": "cp932", "big5": "big5hkscs", "iso-8859-9": "cp1254", "windows-874": "cp874",
}  # fmt: skip
_PAYWALL_DECLARATION = re.compile(r"isAccessibleForFree\W{1,5}(?:content\W{1,3})?false", re.I)
_STYLE = "translate(@style, ' ', '')"
_HIDDEN_ELEMENTS = (
    f"//body//*[@hidden or @aria-hidden='true' or contains({_STYLE}, 'display:none') "
    f"or contains({_STYLE}, 'visibility:hidden') or @subscriptions-section='content']"
)


def extract_page_text(
    content: bytes, charset: str | None, max_length: int
) -> tuple[list[str], bool]:
    """Return the article's paragraphs in the HTML `content`, and whether it declares a paywall.

    They have at most `max_length` characters. Text in scripts is never read, nor the hidden
    elements of a page with a paywall.
    """
    html = _decode_html(content, charset)
    has_paywall = _PAYWALL_DECLARATION.search(html) is not None
    tree: Any = load_html(html)
    if tree is None:
        return [], has_paywall
    for element in tree.xpath(f"//script | {_HIDDEN_ELEMENTS}" if has_paywall else "//script"):
        element.drop_tree()
    text = extract(tree, include_comments=False) or ""
    return text[:max_length].splitlines(), has_paywall


def read_robots_rule(content: bytes, url: str, agent: str) -> tuple[bool, float]:
    """Return whether the robots.txt `content` lets `agent` fetch `url`, and its Crawl-delay."""
    robots = Protego.parse(content.decode("utf-8-sig", "replace"))
    return robots.can_fetch(url, agent), robots.crawl_delay(agent) or 0.0


def _decode_html(content: bytes, charset: str | None) -> str:
    """Decode `content` as UTF-8, as `charset`, as it declares, or else by detection."""
    declaration = _META_CHARSET.search(content)
    labels = ["utf-8-sig", charset, declaration and declaration[1].decode()]
    if charset and charset.lower() == "iso-8859-1":  # Servers send this label by default.
        labels.append(labels.pop(1))
    for label in filter(None, labels):
        with suppress(LookupError, ValueError):
            text = content.decode(_SUPERSETS.get(label.lower(), label), "replace")
            # Tolerate a few invalid bytes, such as a character cut by a length limit.
            if text.count("\ufffd") * 10 <= len(text) - len(text.encode("ascii", "ignore")):
                return text
    return decode_file(content)
