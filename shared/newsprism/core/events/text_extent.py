"""How much of an article's text was read."""

import re
from typing import Literal

TextExtent = Literal["headline", "teaser", "full"]

MAX_TEASER_LENGTH = 700  # characters; about 110 English words
PARTIAL_PAGE_MARK = "[…]"  # This line ends the text of a page that shows only its opening.

_TRUNCATION = re.compile(r"(?:…|\.\.\.)\]?\Z")
_CJK_CHARACTER = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")


def classify_text_extent(title: str, body: str, is_page_text: bool = False) -> TextExtent:
    """Return the extent of an article. `is_page_text` means that `body` comes from its web page.

    Any other body is a teaser if it ends in an ellipsis, or is short and follows a title.
    """
    if not body or body == title:
        return "headline"
    if is_page_text:
        return "teaser" if body.endswith(PARTIAL_PAGE_MARK) else "full"
    # A Chinese, Japanese or Korean character counts as three letters.
    length = len(body) + 2 * len(_CJK_CHARACTER.findall(body, 0, MAX_TEASER_LENGTH))
    is_short = bool(title) and length <= MAX_TEASER_LENGTH
    return "teaser" if is_short or _TRUNCATION.search(body[-4:]) else "full"
