"""The `search` and `trends` commands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import (
    body_option,
    choose_format,
    format_option,
    json_option,
    open_destination,
    out_option,
    print_articles,
)
from newsprism.app.wiring import Wiring
from newsprism.settings import EncoderSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.rendering.articles import Format
    from newsprism.rendering.trends import TrendsFormat
    from newsprism.storage.queries.articles import Order
    from newsprism.storage.queries.filter import Filter
    from newsprism.storage.queries.search import Explanation
    from newsprism.storage.queries.trends import Series, Step

TRENDS_FORMATS = ["table", "json", "csv", "xlsx"]

days_option = click.option("--days", type=float, help="Only within these days of the latest news.")


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@with_filter
@days_option
@click.option(
    "--order",
    type=click.Choice(["relevance", "latest", "earliest", "arrival"]),
    default="relevance",
    help="The default sorts by semantic score or, for words, latest first.",
)
@click.option("--limit", type=click.IntRange(0, 2**31), help="Print at most this many.")
@body_option
@out_option
@format_option
@with_settings(StorageSettings, ZoneSettings, EncoderSettings)
def search(
    words: tuple[str, ...],
    filter: Filter,
    days: float | None,
    order: Order,
    limit: int | None,
    body: bool,
    out: Path | None,
    format: Format | None,
    settings: Settings,
) -> None:
    """Print every article that matches a query, each with the sentence that matched.

    \b
    Tesla, Boris Johnson          a name, in any case ending or script
    "General Motors" OR GM        also AND, NOT, brackets and vaccin*
    Trump except:Тръмп            without one spelling; exact:Trump for no others
    title:recall language:pl      also source:, country:, section:, topic:
    entity:Visa tone:negative     a tagged name, and the tone towards it
    about:"rail strike in France" by meaning, as is any longer plain phrase
    """
    from newsprism.usecases.search import stream_articles
    from newsprism.usecases.selection import Selection

    selection = Selection(filter, days).add_query(" ".join(words))
    with Wiring(settings) as wiring:
        articles, total, explanations = stream_articles(
            wiring.state, selection, wiring.embed, order=order, limit=limit, with_body=body
        )
        print_articles(articles, format, out, zone=settings.zone())
    for explanation in explanations:
        _print_explanation(explanation)
    summary = "1 article matches" if total == 1 else f"{total:,} articles match"
    truncation = f"; the first {limit:,} are shown" if limit and limit < total else ""
    click.echo(f"{summary}{truncation}.", err=True)


@click.command()
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@click.option("--by", type=click.Choice(["day", "week", "month"]), default="day", show_default=True)
@with_filter
@days_option
@out_option
@click.option(
    "--format",
    type=click.Choice(TRENDS_FORMATS, case_sensitive=False),
    help="By default that of the --out file, or tables.",
)
@json_option
@with_settings(StorageSettings, ZoneSettings, EncoderSettings)
def trends(
    queries: tuple[str, ...],
    by: Step,
    filter: Filter,
    days: float | None,
    out: Path | None,
    format: TrendsFormat | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Compare queries over time: articles, independent sources and share of voice.

    With --days or --since, each is also compared with the preceding period, if that was
    monitored.
    """
    from newsprism.rendering.trends import write_trends
    from newsprism.usecases.search import compare_queries
    from newsprism.usecases.selection import Selection

    format = choose_format("json" if as_json else format, out, TRENDS_FORMATS, "table")
    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        result = compare_queries(reader, queries, Selection(filter, days), settings.zone(), by)
    with open_destination(out) as file:
        write_trends(result, format, file)
    for series in result.series:
        _print_explanation(series)


def _print_explanation(explanation: Explanation | Series) -> None:
    from newsprism.rendering.terminal import sanitize_cell

    lines = [explanation.read_as]
    for name, spellings in explanation.spellings.items():
        lines.append(f"“{name}” is also spelt {', '.join(spellings)}.")
    if not explanation.complete:
        lines.append("Only the nearest matches by meaning are counted: narrow the period.")
    if explanation.partial_texts and (note := explanation.partial_texts.format_note()):
        lines.append(note)
    for line in lines:
        click.echo(sanitize_cell(line), err=True)


COMMANDS = [search, trends]
