"""A report as a self-contained HTML page, as a file of any format, and as a message."""

from base64 import b64encode
from collections.abc import Mapping
from datetime import timedelta, tzinfo
from functools import cache, partial
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from newsprism.rendering.alerts.documents import (
    Document,
    Span,
    build_console_url,
    format_count,
    format_list,
    make_line,
)
from newsprism.rendering.client_report import wording
from newsprism.rendering.client_report.charts import Chart
from newsprism.rendering.client_report.pdf import convert_to_pdf
from newsprism.rendering.languages import detect_text_direction, get_country_name, get_language_name
from newsprism.settings.alerts import is_http_url
from newsprism.text.cleaning import replace_surrogates
from newsprism.text.query.excerpts import create_excerpt
from newsprism.usecases.reports.results import Report

Format = Literal["html", "pdf", "json"]

STYLESHEET = Path(__file__).with_name("report.css")
MEDIA_TYPES = {"html": "text/html", "pdf": "application/pdf", "json": "application/json"}


def render_file(report: Report, format: Format, zone: tzinfo) -> bytes:
    """Return `report` as one file that loads no other resource."""
    if format == "json":
        return msgspec.json.encode(report) + b"\n"
    logo_url = report.logo and f"data:image/png;base64,{b64encode(report.logo).decode()}"
    html = _render_template("page.html", report, zone, logo_url or None)
    return convert_to_pdf(html) if format == "pdf" else html.encode()


def render_fragment(report: Report, zone: tzinfo, logo_url: str) -> str:
    """Return `report` as one HTML element, which needs `STYLESHEET`."""
    return _render_template("report.html", report, zone, logo_url if report.logo else None)


def get_file_name(report: Report, format: Format, zone: tzinfo) -> str:
    bounds = report.since, report.until - timedelta.resolution
    days = dict.fromkeys(str(bound.astimezone(zone).date()) for bound in bounds)
    return f"report-{'-to-'.join(days)}.{format}"


def build_message(
    report: Report, zone: tzinfo, console_url: str | None, parameters: Mapping[str, object]
) -> Document:
    """Return a summary of `report`. `parameters` select its subjects on the console's page."""
    blocks = [
        [make_line("item", wording.summarise_coverage(report, item)) for item in report.subjects]
    ]
    blocks += [[make_line("text", line)] for line in report.commentary.splitlines() if line]
    query = {name: value for name, value in parameters.items() if value}
    query |= {"since": report.since.isoformat(), "until": report.until.isoformat()}
    if link := build_console_url(console_url, f"/report?{urlencode(query, doseq=True)}"):
        blocks.append([make_line("facts", Span("The whole report", link))])
    period = wording.format_date_range(report.since, report.until, zone)
    return Document(f"{report.client}: media report, {period}", blocks)


def _render_template(name: str, report: Report, zone: tzinfo, logo_url: str | None) -> str:
    html = (_get_environment().get_template(name)).render(
        report=report,
        zone=zone,
        logo_url=logo_url,
        create_chart=partial(Chart, report, zone),
        format_step=partial(wording.format_step, report, zone),
        format_range=partial(wording.format_date_range, zone=zone),
    )
    return replace_surrogates(html)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(STYLESHEET.parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["http_url"] = lambda url: bool(url and is_http_url(url))
    environment.filters |= {
        "number": "{:,}".format,
        "counted": format_count,
        "listed": format_list,
        "percent": wording.format_percent,
        "change": wording.format_change,
        "tone_share": wording.format_tone_share,
        "direction": detect_text_direction,
        "country": get_country_name,
        "language": get_language_name,
        "shorten": create_excerpt,
    }
    return environment
