"""The `train-heads` command, which trains the entity head and the tone head of an encoder."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from newsprism.app.options import with_settings
from newsprism.settings import EncoderSettings, Settings

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("train-heads")
@click.option("--entities", type=INPUT_FILE, required=True, help="Sentences with IOB2 tags.")
@click.option("--tone", type=INPUT_FILE, required=True, help="Sentences with targets and tones.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The directory for the heads, to pass as --heads.",
)
@with_settings(EncoderSettings)
def train_heads(entities: Path, tone: Path, out: Path, settings: Settings) -> None:
    """Train the heads that tag names and tone, for any encoder.

    Both files are JSON Lines, optionally gzipped. Prints the accuracy on held-out rows.
    """
    from newsprism.trainer.heads import training

    report = training.train_heads(entities, tone, out, settings, _track_steps)
    for language, span_f1 in report.span_f1.items():
        click.echo(f"Entities, {language}: span F1 {span_f1:.3f}")
    for dataset, metrics in report.tone.items():
        click.echo(f"Tone, {dataset}: {metrics}")


def _track_steps(steps: range, description: str) -> Iterator[int]:
    with click.progressbar(steps, label=description, file=sys.stderr) as bar:
        yield from bar


COMMANDS = [train_heads]
