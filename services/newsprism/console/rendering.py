"""The template environment, and its filters for numbers, times, names and URLs."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from babel.dates import format_timedelta
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from newsprism.rendering.alerts.documents import format_count as format_count
from newsprism.rendering.languages import detect_text_direction as detect_text_direction
from newsprism.rendering.languages import get_country_name as get_country_name
from newsprism.rendering.languages import get_language_name as get_language_name
from newsprism.settings.alerts import is_http_url
from newsprism.text.cleaning import replace_surrogates
from newsprism.text.query.excerpts import create_excerpt, find_match_spans
from newsprism.text.query.patterns import Pattern
from newsprism.usecases.filter_queries import format_field_query

STATIC_DIRECTORY = Path(__file__).with_name("static")


def render_template(template: str, **values: Any) -> str:
    """Render `template` with autoescaping. The value `zone` is the display time zone."""
    return replace_surrogates(_get_environment().get_template(template).render(values))


def build_url(path: str, /, **query: object) -> str:
    """Return `path` with `query`. A list repeats its parameter, and an empty value is omitted."""
    parameters = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(parameters, doseq=True)}".rstrip("?")


def format_sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:].rstrip('.')}."


def highlight_matches(text: str, patterns: Sequence[Pattern], language: str | None) -> Markup:
    """Return the escaped `text`, with each match of `patterns` in a `<mark>` element."""
    html, index = Markup(), 0
    for start, end in find_match_spans(text, language, patterns):
        html += text[index:start] + Markup("<mark>%s</mark>") % text[start:end]
        index = end
    return html + text[index:]


@lru_cache(maxsize=1024)
def shorten_section_name(id: str) -> str:
    """Shorten an IPTC name such as "crime, law and justice" to its first term."""
    term = re.split(",| and ", id)[0].capitalize()
    return {"Economy": "Business"}.get(term, term)


def starts_with_section(topic_name: str, section_id: str) -> bool:
    """Return whether a breadcrumb would repeat the section, as in "Sport › Sport: Okafor"."""
    return topic_name.partition(":")[0].casefold() == shorten_section_name(section_id).casefold()


def _replace_option_hints(problem: str) -> str:
    """Replace the command-line options in a reader's message by the preview's controls."""
    for pattern, control in (
        (r"give --date-order[\w -]*", "date order"),
        (r"give --encoding", "encoding"),
        (r"give --field \S+|see --field for other names", "column"),
    ):
        problem = re.sub(pattern, f"choose the {control} in the upload's preview", problem)
    return problem


@pass_context
def _format_time(context: Context, time: datetime, pattern: str = "%b, %H:%M") -> str:
    """Format `time` as the day of the month followed by the `strftime` `pattern`.

    The year is added if it differs from that of the template's `end`.
    """
    zone, end = context["zone"], context.get("end")
    local_time = time.astimezone(zone)
    if end and "%Y" not in pattern and end.astimezone(zone).year != local_time.year:
        pattern = pattern.replace("%b", "%b %Y")
    return f"{local_time.day} {local_time:{pattern}}"


def _format_relative_time(time: datetime) -> str:
    offset = time - datetime.now(UTC)
    if abs(offset.total_seconds()) < 60:
        return "just now"
    return format_timedelta(offset, threshold=1.5, add_direction=True, locale="en")


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "ago": _format_relative_time,
        "counted": format_count,
        "direction": detect_text_direction,
        "number": "{:,}".format,
        "language": get_language_name,
        "marked": highlight_matches,
        "segment": lambda text: quote(text, safe=""),
        "sentence": format_sentence,
        "short_section": shorten_section_name,
        "shorten": create_excerpt,
        "when": _format_time,
        "without_options": _replace_option_hints,
        "zip": zip,
    }
    environment.tests["http_url"] = lambda url: bool(url) and is_http_url(url)
    environment.tests["starting_with_section"] = starts_with_section
    environment.globals["build_url"] = build_url
    environment.globals["format_field_query"] = format_field_query
    return environment
