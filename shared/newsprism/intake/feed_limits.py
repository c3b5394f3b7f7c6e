"""Limits on a feed's markup, applied before feedparser, whose time is not linear in all inputs."""

import re
from itertools import pairwise

from newsprism.errors import BadRecord

MAX_ENTRY_TAGS, MAX_ENTRY_ENTITIES, MAX_ENTRY_CATEGORIES = 20_000, 300_000, 500
MAX_ENTRY_ATTRIBUTES = 100_000
MAX_FEED_TAGS, MAX_FEED_ENTITIES = 1_000_000, 3_000_000
OVERSIZED_ELEMENT = "newsprism_oversized"  # the only child of an entry that exceeded a limit
OVERSIZED_MESSAGE = (
    f"more than {MAX_ENTRY_TAGS:,} tags, {MAX_ENTRY_ENTITIES:,} entities, "
    f"{MAX_ENTRY_ATTRIBUTES:,} attributes or {MAX_ENTRY_CATEGORIES} categories"
)

_CDATA = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
_ENTRY_START = re.compile(rb"<((?:\w{1,20}:)?(?:item|entry))[\s>]", re.IGNORECASE)
_CATEGORY = re.compile(rb"<(?:\w{1,20}:)?(?:category|subject)\b", re.IGNORECASE)
# feedparser's search for a DOCTYPE takes quadratic time in a run of blank lines.
_BLANK_LINES = re.compile(rb"(?:\n[ \t\r\f\v]*+){8,}+")


def limit_feed_markup(data: bytes) -> bytes:
    """Return the UTF-8 feed `data` with each oversized entry replaced by `OVERSIZED_ELEMENT`.

    Raise `BadRecord` if the rest of the feed exceeds a limit.
    """
    data = _BLANK_LINES.sub(b"\n\n", data)
    # The content of CDATA sections is cheap to parse. Masking it preserves the offsets.
    masked = _CDATA.sub(lambda section: b"<".ljust(len(section[0])), data)
    starts = {0: b""}
    for match in _ENTRY_START.finditer(masked):
        starts[match.start()] = match[1]
        if 2 * len(starts) > MAX_FEED_TAGS:
            break
    parts, tag_count, entity_count = [], 0, 0
    for start, end in pairwise([*starts, len(data)]):
        name = starts[start]
        if name and _is_oversized(masked[start:end]):
            closing_index = masked.rfind(b"</%b>" % name, start, end)
            start = end if closing_index < 0 else closing_index + len(name) + 3
            parts.append(b"<%b><%b/></%b>" % (name, OVERSIZED_ELEMENT.encode(), name))
        if _is_oversized(markup := masked[start:end]):
            raise BadRecord(f"the feed has {OVERSIZED_MESSAGE} outside its entries")
        tag_count += markup.count(b"<")
        entity_count += markup.count(b"&")
        if tag_count > MAX_FEED_TAGS or entity_count > MAX_FEED_ENTITIES:
            raise BadRecord(
                f"the feed has more than {MAX_FEED_TAGS:,} tags or {MAX_FEED_ENTITIES:,} entities"
            )
        parts.append(data[start:end])
    return b"".join(parts)


def _is_oversized(markup: bytes) -> bool:
    return (
        markup.count(b"<") > MAX_ENTRY_TAGS
        or markup.count(b"&") > MAX_ENTRY_ENTITIES
        or markup.count(b"=") > MAX_ENTRY_ATTRIBUTES
        or len(_CATEGORY.findall(markup)) > MAX_ENTRY_CATEGORIES
    )
