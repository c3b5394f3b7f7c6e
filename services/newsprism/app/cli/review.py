"""`review`: the queue of watched articles, and their verdicts, tags, notes and reviewed marks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import EncoderSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.storage.queries.filter import Filter


@click.group(cls=ListingGroup)
def review() -> None:
    """Review the matches of watches: mark, tag and annotate them."""


@review.command("list")
@click.option("--watch", help="Only this watch, by id or name.")
@click.option(
    "--status",
    type=click.Choice(["unreviewed", "reviewed", "irrelevant"]),
    default="unreviewed",
    show_default=True,
)
@click.option("--days", type=float, help="The last days: 7 by default, and 0 for all time.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@json_option
@with_filter
@with_settings(StorageSettings, EncoderSettings, ZoneSettings)
def list_command(
    filter: Filter, days: float | None, as_json: bool, settings: Settings, **options: Any
) -> None:
    """List the review queue, the latest first."""
    from newsprism.usecases.review_queue import list_queue
    from newsprism.usecases.selection import Selection

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        page = list_queue(reader, Selection(filter, days), **options)
    if as_json:
        return print_json(page.items)
    rows = [
        (
            entry.view.article.key,
            format_minute(entry.view.time, settings.zone()),
            ", ".join(match.name for match in entry.watches),
            ", ".join(entry.annotations.tags),
            entry.view.headline,
        )
        for entry in page.items
    ]
    print_table(["key", "time", "watches", "tags", "headline"], rows)
    click.echo(f"{len(rows):,} of {page.total:,} shown.", err=True)


@review.command("mark")
@click.argument("articles", nargs=-1, required=True)
@click.option("--reviewed/--unreviewed", default=None, help="Set or clear the reviewed mark.")
@click.option("--tag", "add_tags", multiple=True, help="Add this tag; repeatable.")
@click.option("--untag", "remove_tags", multiple=True, help="Remove this tag; repeatable.")
@click.option("--note", help="Add this note.")
@click.option("--watch", help="The watch, by id or name, that --relevance refers to.")
@click.option(
    "--relevance",
    type=click.Choice(["relevant", "irrelevant", "unset"]),
    help="The verdict for --watch; unset withdraws it.",
)
@with_settings(StorageSettings)
def mark_articles(settings: Settings, **options: Any) -> None:
    """Annotate ARTICLES, given by key or id."""
    from newsprism.usecases.reviews import annotate_articles

    with Wiring(settings) as wiring:
        count = len(annotate_articles(wiring.state.database, **options))
    click.echo(f"Articles changed: {count:,}.", err=True)


@review.command("show")
@click.argument("article")
@with_settings(StorageSettings)
def show_annotations(article: str, settings: Settings) -> None:
    """Print an article's reviewed mark, tags, notes and verdicts as JSON."""
    from newsprism.usecases.reviews import get_annotations

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        print_json(get_annotations(reader, article))


@review.command("tags")
@json_option
@with_settings(StorageSettings)
def print_tags(as_json: bool, settings: Settings) -> None:
    """List the tags with their article counts."""
    from newsprism.usecases.reviews import list_tags

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        tags = list_tags(reader)
    rows = [(tag.value, tag.articles) for tag in tags]
    print_json(tags) if as_json else print_table(["tag", "articles"], rows)


@review.command("remove-note")
@click.argument("id")
@with_settings(StorageSettings)
def delete_note(id: str, settings: Settings) -> None:
    """Remove a note, by the id that `review show` prints."""
    from newsprism.usecases.reviews import remove_note

    with Wiring(settings) as wiring:
        click.echo(f"Removed the note {remove_note(wiring.state.database, id).id}.", err=True)


COMMANDS = [review]
