"""A markup-independent model of a message, and formatting of its values."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple
from urllib.parse import quote

from newsprism.core.access import DEFAULT_PROJECT, get_actor

Style = Literal["title", "heading", "subheading", "facts", "text", "item"]


class Span(NamedTuple):
    """Plain text, rendered as a link if `url` is set."""

    text: str
    url: str | None = None


class Line(NamedTuple):
    style: Style
    spans: Sequence[Span]


Block = Sequence[Line]  # A long message is split between blocks where possible.


class Document(NamedTuple):
    title: str
    blocks: Sequence[Block]


def make_line(style: Style, *spans: Span | str | None) -> Line:
    """Return a line of the non-empty `spans`."""
    return Line(style, [Span(span) if isinstance(span, str) else span for span in spans if span])


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_list(names: Iterable[str]) -> str:
    """Return `names` joined as in "a, b and c"."""
    *leading, last = names
    return f"{', '.join(leading)} and {last}" if leading else last


def format_local_time(time: datetime, zone: tzinfo, pattern: str = "%b, %H:%M") -> str:
    """Return the unpadded day of the month, followed by the `strftime` `pattern`."""
    local = time.astimezone(zone)
    return f"{local.day} {local:{pattern}}"


def format_period(since: datetime, until: datetime, zone: tzinfo) -> str:
    since, until = since.astimezone(zone), until.astimezone(zone)
    if any(time.hour or time.minute for time in (since, until)):
        first, last = (format_local_time(time, zone, "%b %Y, %H:%M") for time in (since, until))
    else:
        first, last = (
            format_local_time(day, zone, "%B %Y") for day in (since, until - timedelta(1))
        )
    return f"on {first} ({zone})" if first == last else f"from {first} to {last} ({zone})"


def build_console_url(base_url: str | None, path: str) -> str | None:
    """Return the URL of `path`, which selects the actor's project unless that is the default."""
    if (project := get_actor().project) != DEFAULT_PROJECT:
        path += f"{'&' if '?' in path else '?'}project={quote(project)}"
    return base_url.rstrip("/") + path if base_url else None
