"""`digest` and `briefings`: the top stories of a period, on demand or on a schedule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from newsprism.app.alerting import (
    get_translate_function,
    register_configured_destinations,
    to_option,
)
from newsprism.app.cli.watches import NOTIFIER_SETTINGS
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, choose_format, json_option, out_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings, StorageSettings
from newsprism.settings.alerts import AlertSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.usecases.briefings import Briefing, BriefingOptions

SUBJECT_OPTIONS = {
    "watches": ("--watch", "Cover this watch, by id or name."),
    "queries": ("--query", "Cover this query."),
    "topics": ("--topic", "Cover this topic, by id or name."),
    "sections": ("--section", "Cover this section, such as health. All four can be repeated."),
}
FILTER_OPTIONS = {
    "languages": ("--language", "Only this language, such as fr."),
    "sources": ("--source", "Only this source."),
    "countries": ("--country", "Only sources of this country, such as FR."),
    "entities": ("--entity", "Only articles that mention this entity."),
    "tones": ("--tone", "Only this tone towards the names in the subject or --entity."),
    "story_ids": ("--story", "Only this story, by id. All six can be repeated."),
}


def with_subjects(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add an option to `command` for each field of `Subjects`."""
    copies_help = "Include or exclude copies."
    command = click.option("--copies/--no-copies", default=None, help=copies_help)(command)
    for field, (flag, help) in reversed((SUBJECT_OPTIONS | FILTER_OPTIONS).items()):
        command = click.option(flag, field, multiple=True, help=help)(command)
    return command


LIMIT_HELP = "The maximum number of stories per subject, and of new topics; 10 by default."
limit_option = click.option("--limit", "stories", type=int, help=LIMIT_HELP)
at_option = click.option("--at", "times", multiple=True, help="Send it at this time of day.")
on_option = click.option("--on", "days", multiple=True, help="Send it on these days.")


@click.command()
@with_subjects
@click.option("--day", type=date.fromisoformat, metavar="DATE", help="Cover this calendar day.")
@click.option("--since", metavar="TIME", help="Start at this time.")
@click.option("--until", metavar="TIME", help="End before this; by default after the latest news.")
@click.option(
    "--hours", type=click.IntRange(1, 876_000), help="The period's length; 24 by default."
)
@click.option("--limit", type=click.IntRange(1), help=LIMIT_HELP)
@click.option(
    "--format",
    type=click.Choice(["markdown", "html"], case_sensitive=False),
    help="By default that of the --out file, or Markdown.",
)
@out_option
@click.option("--to", metavar="NAME", help="Send it to the --destination of this name.")
@with_settings(*NOTIFIER_SETTINGS)
def digest(
    day: date | None,
    since: str | None,
    until: str | None,
    hours: int | None,
    limit: int | None,
    format: Literal["markdown", "html"] | None,
    out: Path | None,
    to: str | None,
    settings: Settings,
    copies: bool | None,
    **subjects: tuple[str, ...],
) -> None:
    """Write or send the top stories of a period, overall or by subject."""
    from newsprism.core.output_files import open_output
    from newsprism.notifier.destinations import send_document
    from newsprism.rendering.alerts.layout import build_digest_message, render_digest
    from newsprism.usecases.destinations import select_destination
    from newsprism.usecases.digest_subjects import Subjects
    from newsprism.usecases.digests import compile_digest
    from newsprism.usecases.selection import Selection

    if (day and (since or until or hours)) or (since and until and hours):
        raise click.UsageError("use either --day, or at most two of --since, --until and --hours")
    default = "html" if out and out.suffix.lower() == ".htm" else "markdown"
    output_format = choose_format(format, out, ["markdown", "html"], default)
    zone = settings.zone()
    selection = Selection.parse(since=day or since, until=until, to=str(day or ""), zone=zone)
    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        to = to and select_destination(reader, to, settings)
        compiled = compile_digest(
            reader,
            Subjects(**subjects, copies=copies is not False),
            selection,
            hours=hours,
            limit=limit,
            translate=get_translate_function(wiring),
            language=settings.name_language,
        )
    content = render_digest(compiled, output_format, zone).encode()
    if out:
        with open_output(out) as file:
            file.write(content)
    if to:
        document = build_digest_message(compiled, zone, settings.console_url)
        name = send_document(settings, to, "briefing", document)
        click.echo(f"Sent the digest to {name}.", err=True)
    if not (out or to):
        click.echo(content, nl=False)


@click.group(cls=ListingGroup)
def briefings() -> None:
    """Schedule digests, which the notifier sends."""


@briefings.command("list")
@json_option
@with_settings(StorageSettings)
def list_command(as_json: bool, settings: Settings) -> None:
    """List the briefings with their delivery status."""
    from newsprism.usecases.briefings import list_briefings

    with Wiring(settings) as wiring:
        with wiring.open_reader() as reader:
            saved = list_briefings(reader)
        print_json(saved) if as_json else _print_briefings(wiring, saved)


@briefings.command()
@click.argument("name")
@with_subjects
@at_option
@on_option
@to_option
@limit_option
@with_settings(StorageSettings, ZoneSettings, AlertSettings)
def add(name: str, destination_name: str | None, settings: Settings, **values: Any) -> None:
    """Schedule a briefing, by default daily at 07:00. An existing briefing is never changed."""
    from newsprism.usecases.briefings import add_briefing

    options = _parse_options(**values, timezone=settings.timezone, destination=destination_name)
    with Wiring(settings) as wiring:
        database = register_configured_destinations(wiring)
        _print_briefings(wiring, [add_briefing(database, name, options)])


@briefings.command()
@click.argument("briefing")
@with_subjects
@click.option("--all-news", is_flag=True, help="Remove its subjects and filters.")
@at_option
@on_option
@click.option("--timezone", metavar="ZONE", help="A time zone such as Europe/Paris.")
@to_option
@limit_option
@with_settings(StorageSettings, AlertSettings)
def change(
    briefing: str, all_news: bool, destination_name: str | None, settings: Settings, **values: Any
) -> None:
    """Change the given options of a briefing. Subjects replace all of its subjects."""
    from newsprism.usecases.briefings import update_briefing

    has_subjects = any(values[field] for field in SUBJECT_OPTIONS)
    if all_news and has_subjects:
        raise click.UsageError("--all-news excludes --watch, --query, --topic and --section")
    options = _parse_options(**values, destination=destination_name)
    for field in SUBJECT_OPTIONS if has_subjects or all_news else ():
        setattr(options, field, values[field])
    if all_news:
        options.copies = values["copies"] is not False
        for field in FILTER_OPTIONS:
            setattr(options, field, values[field])
    with Wiring(settings) as wiring:
        database = register_configured_destinations(wiring)
        _print_briefings(wiring, [update_briefing(database, briefing, options)])


@briefings.command()
@click.argument("briefing")
@with_settings(StorageSettings)
def remove(briefing: str, settings: Settings) -> None:
    """Remove a briefing, by id or name."""
    from newsprism.usecases.briefings import remove_briefing

    with Wiring(settings) as wiring:
        removed = remove_briefing(wiring.state.database, briefing)
    click.echo(f"Removed the briefing {removed.name}.", err=True)


@briefings.command()
@click.argument("briefing")
@with_settings(*NOTIFIER_SETTINGS)
def send(briefing: str, settings: Settings) -> None:
    """Send a briefing's next issue now, with its edits.

    Without a --destination, the issue is queued for the notifier or the console.
    """
    from newsprism.notifier.service import Notifier
    from newsprism.usecases.briefing_drafts import send_draft
    from newsprism.usecases.briefings import get_briefing
    from newsprism.usecases.destinations import get_delivery_status

    with Wiring(settings) as wiring:
        id = send_draft(register_configured_destinations(wiring), briefing).id
        if is_sending := bool(settings.destination_urls()):
            translate = get_translate_function(wiring)
            Notifier(
                wiring.state, settings, wiring.embed, translate, tag=wiring.tag_mentions
            ).run_once()
        with wiring.open_reader() as reader:
            sent, status = get_briefing(reader, id), get_delivery_status(reader)
        _print_briefings(wiring, [sent])
    if is_sending and (id in status.waiting or sent.delivery_error):
        raise click.exceptions.Exit(1)


def _parse_options(**values: Any) -> BriefingOptions:
    """Return the options that were given. Click passes `()` for an absent repeatable option."""
    from newsprism.usecases.briefings import BriefingOptions

    return BriefingOptions(**{field: value for field, value in values.items() if value != ()})


def _print_briefings(wiring: Wiring, briefings: Sequence[Briefing]) -> None:
    from newsprism.rendering.alerts.delivery import describe_delivery, describe_schedule
    from newsprism.usecases.destinations import get_delivery_status
    from newsprism.usecases.digest_subjects import describe_subjects
    from newsprism.usecases.reports.scheduling import describe_report

    with wiring.open_reader() as reader:
        status = get_delivery_status(reader)
        rows = [
            (
                briefing.name,
                describe_report(reader, briefing)
                if briefing.report
                else describe_subjects(reader, briefing.subjects),
                describe_schedule(briefing.schedule),
                describe_delivery(status, briefing),
            )
            for briefing in briefings
        ]
    print_table(["name", "subjects", "schedule", "delivery"], rows)


COMMANDS = [digest, briefings]
