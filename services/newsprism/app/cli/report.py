"""`report`: a client report, on demand or on a schedule."""

import sys
from pathlib import Path
from typing import Any

import click

from newsprism.app.alerting import (
    get_translate_function,
    register_configured_destinations,
    to_option,
)
from newsprism.app.cli.digest import with_subjects
from newsprism.app.cli.watches import NOTIFIER_SETTINGS
from newsprism.app.options import with_settings
from newsprism.app.printing import choose_format, out_option
from newsprism.app.wiring import Wiring
from newsprism.settings import Settings

FORMATS = ["html", "pdf", "json"]
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@with_subjects
@click.option("--days", type=click.IntRange(0), help="Cover the last calendar days; 0 is all.")
@click.option("--month", metavar="YYYY-MM", help="Cover this calendar month.")
@click.option("--since", metavar="TIME", help="Start at this date or time.")
@click.option("--until", metavar="TIME", help="End before this date or time.")
@click.option("--client", metavar="NAME", help="The name in the heading.")
@click.option("--logo", type=INPUT_FILE, help="A PNG, JPEG, GIF or WebP image for the heading.")
@click.option("--commentary", metavar="TEXT", help="The analyst's commentary.")
@click.option("--save", is_flag=True, help="Store --client, --logo and --commentary.")
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default that of the --out file, or HTML.",
)
@out_option
@click.option("--every", type=click.Choice(["week", "month"]), help="Schedule the report.")
@click.option("--name", help="The name of the schedule, in `newsprism briefings`.")
@click.option("--at", metavar="HH:MM", help="Send it at this time; 07:00 by default.")
@click.option("--on", metavar="DAY", help="Send a weekly report on this day; Monday by default.")
@to_option
@with_settings(*NOTIFIER_SETTINGS)
def report(
    days: int | None,
    month: str | None,
    since: str | None,
    until: str | None,
    client: str | None,
    logo: Path | None,
    commentary: str | None,
    save: bool,
    format: str | None,
    out: Path | None,
    every: str | None,
    name: str | None,
    at: str | None,
    on: str | None,
    destination_name: str | None,
    settings: Settings,
    copies: bool | None,
    **subject_values: Any,
) -> None:
    """Write or schedule a client report: volume, share of voice, tone, stories and outlets.

    It covers the project's client and rival watches, or the given subjects, the client first.
    """
    from newsprism.core.output_files import open_output
    from newsprism.rendering.alerts.delivery import describe_schedule
    from newsprism.rendering.client_report.documents import render_file
    from newsprism.usecases.digest_subjects import Subjects
    from newsprism.usecases.reports.branding import MAX_LOGO_BYTES, update_branding
    from newsprism.usecases.reports.compilation import (
        ReportRequest,
        compile_report,
        save_commentary,
    )
    from newsprism.usecases.reports.scheduling import schedule_report
    from newsprism.usecases.selection import Selection

    if every and any((days is not None, month, since, until, commentary, format, out)):
        raise click.UsageError("--every excludes a period, --commentary, --format and --out")
    if not every and (name or at or on or destination_name):
        raise click.UsageError("--name, --at, --on and --to require --every")
    output_format, zone, image = choose_format(format, out, FORMATS, "html"), settings.zone(), None
    if output_format == "pdf" and not out and sys.stdout.isatty():
        raise click.UsageError("--format pdf requires --out, or redirected standard output")
    if logo:
        with logo.open("rb") as logo_file:
            image = logo_file.read(MAX_LOGO_BYTES + 1)
    request = ReportRequest(
        subjects=Subjects(**subject_values, copies=copies is not False),
        selection=Selection.parse(days=days, since=since, until=until, zone=zone),
        month=month,
        zone=zone,
        client=client,
        logo=image,
        commentary=commentary,
    )
    with Wiring(settings) as wiring:
        if (save or every) and (client is not None or image is not None):
            update_branding(wiring.state.database, client, image)
        if every:
            briefing = schedule_report(
                register_configured_destinations(wiring),
                every,
                request.subjects,
                name=name,
                time=at,
                day=on,
                timezone=settings.timezone,
                destination=destination_name,
            )
            click.echo(f"{briefing.name}: {describe_schedule(briefing.schedule)}.", err=True)
            return
        if save and commentary is not None:
            save_commentary(wiring.state.database, request, commentary)
        with wiring.open_reader() as reader:
            compiled = compile_report(reader, request, get_translate_function(wiring))
    content = render_file(compiled, output_format, zone)
    if out:
        with open_output(out) as file:
            file.write(content)
    else:
        click.echo(content, nl=False)


COMMANDS = [report]
