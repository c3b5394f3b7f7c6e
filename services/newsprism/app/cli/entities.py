"""The `entities` command: people, organisations and locations, their tone, and their curation."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from newsprism.app.cli.search import days_option
from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.settings import EncoderSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from collections.abc import Callable

    from newsprism.storage.curation.history import Decision
    from newsprism.storage.queries.entities import EntityCount
    from newsprism.storage.queries.filter import Filter

limit_option = click.option("--limit", type=click.IntRange(1, 2**31), default=20, show_default=True)


class QueryGroup(click.Group):
    """A group whose `list` command takes all arguments, unless they name another command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_command = args and (args[0] in self.commands or args[0] in ctx.help_option_names)
        return super().parse_args(ctx, args if is_command else ["list", *args])


@click.group(cls=QueryGroup)
def entities() -> None:
    """List the people, organisations and locations in the news, with the tone towards them.

    `entities QUERY` is `entities list QUERY`. Name an entity by its id or by any spelling.
    """


@entities.command("list")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--type", "types", multiple=True, help="Only person, organization or location.")
@limit_option
@json_option
@with_filter
@days_option
@with_settings(StorageSettings, ZoneSettings, EncoderSettings)
def print_entities(
    words: tuple[str, ...],
    types: tuple[str, ...],
    limit: int,
    as_json: bool,
    filter: Filter,
    days: float | None,
    settings: Settings,
) -> None:
    """List the entities of the matching articles, with their article counts by tone."""
    from newsprism.usecases.entities import list_entities
    from newsprism.usecases.selection import Selection

    selection = Selection(filter, days)
    selection = selection.add_query(" ".join(words)) if words else selection
    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        page = list_entities(reader, selection, types=types, limit=limit)
    if as_json:
        return print_json(page.items)
    _print_counts(page.items)
    if not page.total:
        click.echo("No entities match. `newsprism entities tag` tags older articles.", err=True)


@entities.command("show")
@click.argument("reference", metavar="ENTITY")
@limit_option
@json_option
@with_filter
@days_option
@with_settings(StorageSettings, ZoneSettings, EncoderSettings)
def print_entity(
    reference: str,
    limit: int,
    as_json: bool,
    filter: Filter,
    days: float | None,
    settings: Settings,
) -> None:
    """Show an entity's spellings, who is named with it, and its latest verdicts with evidence."""
    from newsprism.rendering.terminal import print_table
    from newsprism.usecases.entities import show_entity
    from newsprism.usecases.selection import Selection

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        details = show_entity(reader, reference, Selection(filter, days), limit=limit)
    if as_json:
        return print_json(details)
    _print_counts([details.entity])
    click.echo()
    spellings = [(item.text, " ".join(item.languages), item.articles) for item in details.spellings]
    print_table(["spelling", "languages", "articles"], spellings)
    click.echo()
    _print_counts(details.co_mentions, "named with it")
    click.echo()
    rows = [
        (
            item.key,
            format_minute(item.time, settings.zone()),
            item.verdict and item.verdict.tone.label,
            item.verdict and ("set" if item.verdict.overridden else item.verdict.tone.score),
            item.verdict.sentence if item.verdict else item.headline,
        )
        for item in details.articles.items
    ]
    print_table(["article", "time", "tone", "score", "sentence"], rows)


@entities.command("rename")
@click.argument("reference", metavar="ENTITY")
@click.argument("name")
@with_settings(StorageSettings)
def rename_entity(**options: Any) -> None:
    """Give an entity a name that automatic naming never replaces."""
    from newsprism.usecases.curation.entities import rename_entity

    _apply_decision(rename_entity, **options)


@entities.command("merge")
@click.argument("reference", metavar="ENTITY")
@click.argument("into")
@with_settings(StorageSettings)
def merge_entities(**options: Any) -> None:
    """Make two entities one, with all their spellings."""
    from newsprism.usecases.curation.entities import merge_entities

    _apply_decision(merge_entities, **options)


@entities.command("split")
@click.argument("reference", metavar="ENTITY")
@click.argument("spellings", nargs=-1, required=True)
@with_settings(StorageSettings)
def split_entity(**options: Any) -> None:
    """Move spellings that were linked wrongly to a new entity."""
    from newsprism.usecases.curation.entities import split_entity

    _apply_decision(split_entity, **options)


@entities.command("tone")
@click.argument("article")
@click.argument("reference", metavar="ENTITY")
@click.argument("tone", type=click.Choice(["negative", "neutral", "positive", "automatic"]))
@with_settings(StorageSettings)
def override_tone(**options: Any) -> None:
    """Set the tone of an article, given by key or id, towards an entity."""
    from newsprism.usecases.curation.entities import override_tone

    _apply_decision(override_tone, **options)


@entities.command("undo")
@click.argument("decision", required=False)
@with_settings(StorageSettings)
def undo_decision(**options: Any) -> None:
    """Undo the latest decision about entities, or the one with this number in the history."""
    from newsprism.usecases.curation.entities import undo_entity_decision

    _apply_decision(undo_entity_decision, **options)


@entities.command("tag")
@click.option("--restart", is_flag=True, help="Read again the articles that had no names.")
@with_settings(StorageSettings, EncoderSettings)
def tag_articles(restart: bool, settings: Settings) -> None:
    """Give entities to stored articles that have none. If interrupted, run it again to resume."""
    from newsprism.usecases.tagging import count_articles_to_tag, tag_stored_articles

    with Wiring(settings) as wiring:
        total, named_count = count_articles_to_tag(wiring.state, restart), 0
        bar: Any = click.progressbar(length=total, label="Tagging", show_pos=True, file=sys.stderr)
        with bar:
            for read, named in tag_stored_articles(wiring.state, wiring.tag_mentions, restart):
                bar.update(read)
                named_count += named
    click.echo(f"Read {bar.pos:,} articles, of which {named_count:,} name an entity.", err=True)


def _apply_decision(use_case: Callable[..., Decision], settings: Settings, **fields: Any) -> None:
    from newsprism.rendering.terminal import sanitize_cell

    with Wiring(settings) as wiring:
        decision = use_case(wiring.curator, **fields)
    click.echo(sanitize_cell(f"Decision {decision.number}: {decision.description}."), err=True)


def _print_counts(counts: Iterable[EntityCount], title: str = "name") -> None:
    from msgspec.structs import astuple

    from newsprism.rendering.terminal import print_table

    rows = [
        (
            item.id,
            item.name,
            item.type,
            item.articles,
            *(astuple(item.tone) if item.tone else [""] * 3),
        )
        for item in counts
    ]
    print_table(["id", title, "type", "articles", "negative", "neutral", "positive"], rows)


COMMANDS = [entities]
