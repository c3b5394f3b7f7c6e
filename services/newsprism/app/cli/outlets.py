"""`outlets`: a project's table of outlets, and the reach of its coverage."""

from __future__ import annotations

from typing import TYPE_CHECKING, BinaryIO

import click
from msgspec import structs

from newsprism.app.cli.search import days_option
from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table, sanitize_cell
from newsprism.settings import EncoderSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings
from newsprism.settings.store import StateSettings

if TYPE_CHECKING:
    from newsprism.storage.queries.filter import Filter


@click.group(cls=ListingGroup)
def outlets() -> None:
    """Keep a table of outlets with country, tier and audience, and sum the reach of coverage."""


@outlets.command("list")
@json_option
@with_settings(StateSettings)
def list_command(as_json: bool, settings: Settings) -> None:
    """List the outlets by tier and audience."""
    from newsprism.usecases.outlets import list_outlets

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        items = list_outlets(reader)
    if as_json:
        return print_json(items)
    print_table(["outlet", "website", "country", "tier", "audience"], map(structs.astuple, items))


@outlets.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--encoding", "codec", help="The encoding of a CSV file; by default it is detected.")
@with_settings(StateSettings)
def import_command(file: BinaryIO, codec: str | None, settings: Settings) -> None:
    """Replace the table by the CSV or Excel FILE.

    Its columns are outlet or website, and any of country, tier and audience.
    """
    from newsprism.intake.outlet_files import MAX_FILE_BYTES
    from newsprism.rendering.alerts.documents import format_count
    from newsprism.usecases.outlets import import_outlets

    with Wiring(settings) as wiring:
        database = wiring.open_state(create=True).database
        change = import_outlets(database, file.read(MAX_FILE_BYTES + 1), codec)
    for duplicate in change.duplicates:
        message = f"Skipped {duplicate.name}: it is the same publisher as {duplicate.same_as}."
        click.echo(sanitize_cell(message), err=True)
    click.echo(f"Imported {format_count(change.outlets, 'outlet')}.", err=True)


@outlets.command("clear")
@with_settings(StateSettings)
def clear_command(settings: Settings) -> None:
    """Remove the table."""
    from newsprism.rendering.alerts.documents import format_count
    from newsprism.usecases.outlets import clear_outlets

    with Wiring(settings) as wiring:
        change = clear_outlets(wiring.state.database)
    click.echo(f"Removed {format_count(change.previous_outlets, 'outlet')}.", err=True)


@outlets.command("reach")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option(
    "--by", type=click.Choice(["outlet", "country", "tier"]), default="outlet", show_default=True
)
@days_option
@json_option
@with_filter
@with_settings(StorageSettings, EncoderSettings, ZoneSettings)
def reach_command(
    words: tuple[str, ...],
    by: str,
    days: float | None,
    as_json: bool,
    filter: Filter,
    settings: Settings,
) -> None:
    """Count the articles that match QUERY, and sum the audiences of their outlets."""
    from newsprism.usecases.outlets import measure_reach
    from newsprism.usecases.selection import Selection

    selection = Selection(filter, days)
    selection = selection.add_query(" ".join(words)) if words else selection
    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        reach = measure_reach(reader, selection)
    if as_json:
        return print_json(reach)
    rows = [(row.value or "unknown", row.articles, row.reach) for row in getattr(reach, f"by_{by}")]
    print_table([by, "articles", "reach"], [*rows, ("total", reach.articles, reach.reach)])


COMMANDS = [outlets]
