"""The `audit` command, which finds wrong and missing labels in training files."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsprism.app.options import with_settings
from newsprism.app.printing import OutputFile
from newsprism.settings import EncoderSettings, PassageSettings, Settings
from newsprism.settings.intake import ReadSettings

if TYPE_CHECKING:
    from newsprism.auditor import Suggestion
    from newsprism.auditor.auditing import Method

MAX_SKIPPED_LINES = 20  # the maximum number of "Not audited" lines in the summary
OUTPUT_FILE = OutputFile()


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--method",
    type=click.Choice(["predictions", "map", "names"]),
    default="predictions",
    show_default=True,
    envvar="NEWSPRISM_METHOD",
    help="Out-of-fold predictions, self-organising map dominance, or similarity to topic names.",
)
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    envvar="NEWSPRISM_MIN_SCORE",
    help="Minimum score of a suggestion. Default: 0.5 for predictions, 0 for other methods.",
)
@click.option("--report", type=OUTPUT_FILE, help="Write an HTML report with a map of the articles.")
@click.option("--corrected", type=OUTPUT_FILE, help="Write a copy with the suggestions applied.")
@with_settings(ReadSettings, PassageSettings, EncoderSettings)
def audit(
    files: tuple[str, ...],
    method: Method,
    min_score: float | None,
    report: Path | None,
    corrected: Path | None,
    settings: Settings,
) -> None:
    """Find wrong and missing labels in training files.

    Prints suggestions as JSON Lines (a table on a terminal), strongest first. The files are
    never changed.
    """
    from newsprism import auditor
    from newsprism.app.progress import Progress

    _check_outputs(files, report, corrected)
    progress = Progress()
    findings = auditor.audit(
        files, settings, method=method, min_score=min_score, on_progress=progress.advance
    )
    progress.done = len(findings.dataset.articles)
    progress.close("Audited")
    # The files are written first, because a closed pipe (as with `| head`) ends the command while
    # it prints. The suggestions are printed even if a file cannot be written.
    try:
        if report:
            auditor.write_report(findings, report)
        if corrected:
            auditor.write_corrected(findings, files[0], corrected, settings)
    finally:
        _print_suggestions(findings.suggestions)
    _print_summary(findings.skipped, len(findings.issues))


def _check_outputs(files: tuple[str, ...], report: Path | None, corrected: Path | None) -> None:
    """Validate the output paths before the audit starts."""
    from newsprism.auditor.corrected import check_corrected_path
    from newsprism.auditor.paths import check_output_path

    if report:
        check_output_path(report, files)
    if corrected:
        if len(files) > 1:
            raise click.UsageError("--corrected requires exactly one FILE")
        if report and report.resolve() == corrected.resolve():
            raise click.UsageError("--report and --corrected name the same file")
        check_corrected_path(Path(files[0]), corrected)


def _print_suggestions(suggestions: list[Suggestion]) -> None:
    import msgspec

    from newsprism.rendering.terminal import print_table

    if not sys.stdout.isatty():
        click.echo(msgspec.json.Encoder().encode_lines(suggestions), nl=False)
    elif suggestions:
        print_table(
            ("score", "id", "labels", "suggested", "headline", "reason"),
            (
                (s.score, s.id, "; ".join(s.labels), "; ".join(s.suggested), s.title, s.reason)
                for s in suggestions
            ),
        )


def _print_summary(skipped: list[str], suggestion_count: int) -> None:
    for line in skipped[:MAX_SKIPPED_LINES]:
        click.echo(f"Not audited: {line}", err=True)
    if len(skipped) > MAX_SKIPPED_LINES:
        click.echo(f"Not audited: {len(skipped) - MAX_SKIPPED_LINES:,} more", err=True)
    click.echo(f"{suggestion_count:,} suggestion{'s' * (suggestion_count != 1)}.", err=True)


COMMANDS = [audit]
