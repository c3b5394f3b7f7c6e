"""The commands `train`, `evaluate`, `learn` and `models`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from newsprism.app.options import with_options, with_settings
from newsprism.app.printing import ListingGroup, OutputFile, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.settings import EncoderSettings, ModelSettings, PassageSettings, Settings
from newsprism.settings.intake import ReadSettings
from newsprism.settings.model import StateSettings
from newsprism.trainer.recipe import Recipe

if TYPE_CHECKING:
    from newsprism.app.progress import Progress
    from newsprism.models.summary import Summary

MODEL_SETTINGS = ModelSettings, StateSettings, EncoderSettings, PassageSettings
files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)


@click.command()
@files_argument
@click.option("--out", type=click.Path(file_okay=False), required=True, help="Model directory.")
@with_options(Recipe)
@with_settings(ReadSettings, PassageSettings, EncoderSettings)
def train(files: tuple[str, ...], out: str, settings: Settings, **recipe: Any) -> None:
    """Train the gate and the classifier on labelled articles, or on a TOML topics file.

    Articles with empty labels are negative examples. If --out contains a model, the result is its
    next version. The exit status is 1 if any record was rejected.
    """
    from newsprism.app.progress import Progress
    from newsprism.trainer import jobs

    progress = Progress()
    summary = jobs.train(files, out, settings, Recipe(**recipe), progress)
    tuning = ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in summary.tuning.items()
    )
    selection = f"Selected the {summary.head} classifier ({tuning})."
    _report_and_exit(progress, "Trained on", selection, _describe_version(summary))


@click.command()
@files_argument
@click.option("--force", is_flag=True, help="Apply the update even if it degrades known topics.")
@with_settings(*MODEL_SETTINGS, ReadSettings)
def learn(files: tuple[str, ...], force: bool, settings: Settings) -> None:
    """Add topics or corrected examples to a model, as a new version.

    Running services reload it. Updates to a starter are written to a copy in the --state directory.
    """
    from newsprism.app.progress import Progress
    from newsprism.trainer import jobs

    progress = Progress()
    summary = jobs.learn(files, settings, force=force, progress=progress)
    _report_and_exit(progress, "Read", _describe_version(summary))


@click.command()
@files_argument
@json_option
@click.option("--report", type=OutputFile(), help="Also write an HTML report to this file.")
@click.option("--leave-out", is_flag=True, help="Test the gate on each topic, left out in turn.")
@click.option("--runs", type=click.IntRange(2, 100), help="Retrain this many times, for intervals.")
@click.option(
    "--train",
    "training",
    metavar="FILE",
    multiple=True,
    help="Training data for --leave-out and --runs; by default the model's stored examples.",
)
@with_settings(*MODEL_SETTINGS, ReadSettings)
def evaluate(
    files: tuple[str, ...], as_json: bool, report: Path | None, settings: Settings, **options: Any
) -> None:
    """Score a model on labelled articles. Those with other labels, or none, test the gate."""
    from newsprism.app.progress import Progress
    from newsprism.core.output_files import open_output
    from newsprism.rendering.terminal import print_table
    from newsprism.trainer import jobs
    from newsprism.trainer.report import build_tables, render_html

    input_paths = [Path(path).resolve() for path in files + options["training"]]
    if report and report.resolve() in input_paths:
        raise click.UsageError("--report is one of the inputs")
    progress = Progress()
    evaluation = jobs.evaluate(files, settings, progress=progress, **options)
    if as_json:
        print_json(evaluation)
    else:
        for table in build_tables(evaluation):
            print_table(table.headers, table.rows)
            click.echo()
    if report:
        with open_output(report) as file:
            file.write(render_html(evaluation).encode())
    _report_and_exit(progress, "Read")


@click.group(cls=ListingGroup)
def models() -> None:
    """List a model's versions, or roll back to one."""


@models.command("list")
@json_option
@with_settings(*MODEL_SETTINGS)
def list_versions(as_json: bool, settings: Settings) -> None:
    """List the versions, oldest first, with their scores on held-out examples."""
    from newsprism.rendering.terminal import print_table

    with Wiring(settings) as wiring:
        index = wiring.models.get_index()
    if as_json:
        print_json(index)
        return
    headers = "", "version", "created", "topics", "examples", "accuracy", "macro-F1", "change"
    print_table(headers, [_format_row(summary, index.current) for summary in index.versions])


@models.command()
@click.argument("version", required=False)
@with_settings(*MODEL_SETTINGS)
def rollback(version: str | None, settings: Settings) -> None:
    """Make VERSION current, by default the previous one. Running services reload it."""
    with Wiring(settings) as wiring:
        click.echo(_describe_version(wiring.models.rollback(version)), err=True)


def _format_row(summary: Summary, current_version: str) -> list[object]:
    marker, created_at = "*" * (summary.version == current_version), summary.created_at
    counts = len(summary.topics), sum(summary.topics.values())
    metrics = summary.accuracy, summary.macro_f1
    scores = ["" if metric is None else f"{metric:.3f}" for metric in metrics]
    return [marker, summary.version, format_minute(created_at), *counts, *scores, summary.change]


def _describe_version(summary: Summary) -> str:
    count = len(summary.topics)
    line = f"The model is at version {summary.version}, with {count:,} topic{'s' * (count > 1)}"
    if summary.accuracy is None:
        return f"{line}."
    return f"{line}; held-out accuracy {summary.accuracy:.3f}, macro-F1 {summary.macro_f1:.3f}."


def _report_and_exit(progress: Progress, verb: str, *lines: str) -> None:
    progress.close(verb)
    for line in lines:
        click.echo(line, err=True)
    sys.exit(1 if progress.rejected else 0)


COMMANDS = [train, evaluate, learn, models]
