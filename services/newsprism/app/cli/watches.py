"""`watches`: manage the queries and topics that raise alerts, and deliver the alerts."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from newsprism.app.alerting import (
    get_translate_function,
    register_configured_destinations,
    to_option,
)
from newsprism.app.cli.watch_setup import ask_questions, print_aliases, teach_watch
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import (
    EncoderSettings,
    NamingSettings,
    Settings,
    StorageSettings,
    TranslatorSettings,
)
from newsprism.settings.alerts import AlertSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.storage.alerts.watches import Watch

NOTIFIER_SETTINGS = (
    AlertSettings,
    StorageSettings,
    ZoneSettings,
    NamingSettings,
    EncoderSettings,
    TranslatorSettings,
)

name_option = click.option("--name", help="The watch's name in alerts and briefings.")
strictness_option = click.option(
    "--strictness",
    type=float,
    help="The minimum score of a semantic match, from 0.1 to 3; 1 for a new watch.",
)
role_option = click.option(
    "--role",
    type=click.Choice(["client", "rival", "none"]),
    help="Mark the watch as the project's client or as a rival.",
)
alias_option = click.option(
    "--alias",
    "aliases",
    multiple=True,
    callback=lambda _context, _parameter, values: values or None,
    help="Another name for the query's first name; repeatable. Replaces the list; '' clears it.",
)


@click.group(cls=ListingGroup)
def watches() -> None:
    """Watch queries and topics, and send their news by email, chat or webhook."""


@watches.command("list")
@json_option
@with_settings(StorageSettings, ZoneSettings)
def list_command(as_json: bool, settings: Settings) -> None:
    """List the watches with their delivery status."""
    from newsprism.usecases.watches import list_watches

    with Wiring(settings) as wiring:
        with wiring.open_reader() as reader:
            saved = list_watches(reader)
        print_json(saved) if as_json else _print_watches(wiring, saved)


@watches.command()
@click.argument("query", required=False)
@click.option("--topic", help="Watch this topic, by id or name, instead of a query.")
@click.option(
    "--emerging",
    is_flag=True,
    help="Alert only when a story emerges: on this subject or, without one, on any.",
)
@to_option
@name_option
@strictness_option
@role_option
@alias_option
@with_settings(StorageSettings, AlertSettings)
def add(destination_name: str | None, settings: Settings, **options: Any) -> None:
    """Watch a query, written as for `newsprism search`. An existing watch is never changed."""
    from newsprism.usecases.watch_setup import QUESTION_COUNT, is_ambiguous
    from newsprism.usecases.watches import add_watch

    with Wiring(settings) as wiring:
        database = register_configured_destinations(wiring)
        watch = add_watch(database, destination=destination_name, **options)
        _print_watches(wiring, [watch])
        click.echo(watch.read_as, err=True)
        with wiring.open_reader() as reader:
            if not is_ambiguous(reader, watch):
                return
        click.echo(
            f"This name is also a common word: `watches teach {watch.id}` asks about its matches.",
            err=True,
        )
        if sys.stdin.isatty() and click.confirm("Answer now?", default=True, err=True):
            ask_questions(wiring, watch.id, QUESTION_COUNT)


@watches.command()
@click.argument("watch")
@click.option("--query", help="The new query.")
@role_option
@alias_option
@to_option
@name_option
@strictness_option
@with_settings(StorageSettings, AlertSettings)
def change(watch: str, destination_name: str | None, settings: Settings, **options: Any) -> None:
    """Change a watch, by id or name."""
    from newsprism.usecases.watches import update_watch

    with Wiring(settings) as wiring:
        database = register_configured_destinations(wiring)
        updated = update_watch(database, watch, destination=destination_name, **options)
        _print_watches(wiring, [updated])


@watches.command()
@click.argument("watch")
@with_settings(StorageSettings)
def remove(watch: str, settings: Settings) -> None:
    """Remove a watch, by id or name."""
    from newsprism.usecases.watches import remove_watch

    with Wiring(settings) as wiring:
        click.echo(f"Removed the watch {remove_watch(wiring.state.database, watch).id}.", err=True)


@watches.command()
@click.argument("id_or_name", metavar="WATCH")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@json_option
@with_settings(StorageSettings, EncoderSettings)
def show(id_or_name: str, limit: int, as_json: bool, settings: Settings) -> None:
    """List the stored articles that a watch matches."""
    from newsprism.storage.queries.articles import list_articles
    from newsprism.usecases.watches import get_watch

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        watch = get_watch(reader, id_or_name)
        page = list_articles(reader, watch.build_filter(), limit=limit)
    if as_json:
        return print_json([view.article for view in page.items])
    rows = [(format_minute(view.time), view.article.source, view.headline) for view in page.items]
    print_table(["time", "source", "headline"], rows)
    click.echo(f"{len(rows):,} of {page.total:,} shown. {watch.read_as}", err=True)


@watches.command()
@click.argument("id_or_name", metavar="WATCH")
@with_settings(StorageSettings, AlertSettings, EncoderSettings, TranslatorSettings)
def feed(id_or_name: str, settings: Settings) -> None:
    """Print a watch's latest matches as an Atom feed."""
    from newsprism.rendering.alerts.atom import render_feed
    from newsprism.usecases.watch_feeds import list_feed_entries
    from newsprism.usecases.watches import get_watch

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        watch, translate = get_watch(reader, id_or_name), get_translate_function(wiring)
        entries = list_feed_entries(reader, watch)
        click.echo(render_feed(watch, entries, settings.console_url, translate))


@watches.command()
@json_option
@with_settings(StorageSettings, AlertSettings)
def destinations(as_json: bool, settings: Settings) -> None:
    """List the destinations with their delivery status."""
    from newsprism.usecases.destinations import get_delivery_status

    with Wiring(settings) as wiring:
        register_configured_destinations(wiring)
        with wiring.open_reader() as reader:
            statuses = get_delivery_status(reader).destinations
    if as_json:
        return print_json(statuses)
    rows = [
        (row.name, row.service, row.status, row.waiting, format_minute(row.delivered_at), row.error)
        for row in statuses
    ]
    print_table(["name", "service", "status", "waiting", "last sent", "error"], rows)


@watches.command()
@click.argument("name", required=False)
@with_settings(AlertSettings)
def test(name: str | None, settings: Settings) -> None:
    """Send a test message to the destination NAME, or to the default one."""
    from newsprism.notifier.destinations import send_test_message

    click.echo(f"Sent a test message to {send_test_message(settings, name)}.", err=True)


@watches.command()
@click.option("--once", is_flag=True, help="Send what is due and exit, for cron.")
@with_settings(*NOTIFIER_SETTINGS)
def notify(once: bool, settings: Settings) -> None:
    """Send alerts and scheduled briefings, as a console with a destination does."""
    from newsprism.app.runners.notifier import run_until_signal
    from newsprism.notifier.service import Notifier
    from newsprism.usecases.watches import list_all_watches

    if not settings.destination_urls():
        raise click.UsageError("--destination NAME=URL or --webhook-url is required")
    if not once:
        return run_until_signal(settings)
    with Wiring(settings) as wiring:
        notifier = Notifier(
            wiring.state,
            settings,
            wiring.embed,
            get_translate_function(wiring),
            tag=wiring.tag_mentions,
        )
        sent_count, waiting_count = notifier.run_once()
        with wiring.open_reader() as reader:
            for watch in (watch for watch in list_all_watches(reader) if watch.problem):
                click.echo(f"The watch {watch.name} cannot be run: {watch.problem}.", err=True)
    click.echo(f"Messages sent: {sent_count}. Awaiting a retry: {waiting_count}.", err=True)
    raise click.exceptions.Exit(1 if waiting_count else 0)


def _print_watches(wiring: Wiring, watches: Sequence[Watch]) -> None:
    from newsprism.rendering.alerts.delivery import describe_delivery
    from newsprism.usecases.destinations import get_delivery_status

    with wiring.open_reader() as reader:
        status, zone = get_delivery_status(reader), wiring.settings.zone()
    rows = []
    for watch in watches:
        kind = "emerging" if watch.emerging else "topic" if watch.topic else "query"
        kind += f", {watch.role}" if watch.role else ""
        rows.append((watch.id, kind, watch.name, describe_delivery(status, watch, zone)))
    print_table(["id", "kind", "name", "delivery"], rows)


watches.add_command(print_aliases)
watches.add_command(teach_watch)
COMMANDS = [watches]
