"""`run`, `embed` and `prepare`, which need no servers."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsprism.app.options import with_settings
from newsprism.app.printing import OutputFile, format_option, out_option, print_articles
from newsprism.app.wiring import Wiring, create_wiring
from newsprism.settings import (
    EncoderSettings,
    IntakeSettings,
    ModelSettings,
    NamingSettings,
    PassageSettings,
    Settings,
    StoreSettings,
    StorySettings,
    TranslatorSettings,
)
from newsprism.settings.common import FailureSettings
from newsprism.settings.intake import ReadSettings

if TYPE_CHECKING:
    from newsprism.rendering.articles import Format

EMBEDDING_SETTINGS = ModelSettings, EncoderSettings, PassageSettings
STAGE_SETTINGS = (
    *EMBEDDING_SETTINGS,
    StoreSettings,
    StorySettings,
    NamingSettings,
    TranslatorSettings,
)
LABELLING = *STAGE_SETTINGS, IntakeSettings


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@out_option
@format_option
@with_settings(*LABELLING, FailureSettings)
def run(
    inputs: tuple[str, ...], out: Path | None, format: Format | None, settings: Settings
) -> None:
    """Label the articles in files, directories, feeds or standard input (-).

    With --state, topics and stories carry on from one run to the next. The exit status is 1 if any
    record was rejected.
    """
    from newsprism.app.progress import Progress
    from newsprism.app.runners.embedded import Pipeline, iter_micro_batches
    from newsprism.intake import follow_feeds, read_articles
    from newsprism.storage.feeds import DatabaseFeedStore

    _check_output_is_not_input(inputs, out)
    progress = Progress(shows_results=sys.stdout.isatty() and not out)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with create_wiring(settings) as wiring:
        if settings.follow:
            store = DatabaseFeedStore(wiring.open_state(create=True).database)
            batches = follow_feeds(inputs, settings, store, threading.Event())
            pipeline = Pipeline(wiring)
            # Nothing is read ahead, because asking for the next batch marks the last as seen.
            labelled = (pipeline.label(list(progress.filter_accepted(batch))) for batch in batches)
            with suppress(KeyboardInterrupt):
                results = progress.count_results(chain.from_iterable(labelled))
                print_articles(results, format, out, streaming=True, zone=settings.zone())
        else:
            articles = progress.filter_accepted(read_articles(inputs, settings))
            pipeline = Pipeline(wiring)
            results = progress.count_results(pipeline.stream(iter_micro_batches(articles)))
            print_articles(results, format, out, zone=settings.zone())
    progress.close("Labelled", pipeline.outcomes)
    sys.exit(1 if progress.rejected and not settings.follow else 0)


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("--out", type=OutputFile(), required=True, help="A .npy file.")
@with_settings(*EMBEDDING_SETTINGS, ReadSettings)
def embed(inputs: tuple[str, ...], out: Path, settings: Settings) -> None:
    """Write each article's vector, in input order. A rejected record leaves a row of zeros."""
    from newsprism.app.progress import Progress
    from newsprism.app.vectors import write_vectors
    from newsprism.intake import read_articles

    _check_output_is_not_input(inputs, out)
    progress, records = Progress(), read_articles(inputs, settings)
    with Wiring(settings) as wiring:
        write_vectors(records, wiring.encoder, wiring.model_settings, out, progress)
    progress.close("Embedded")
    sys.exit(1 if progress.rejected else 0)


@click.command()
@with_settings(*EMBEDDING_SETTINGS)
def prepare(settings: Settings) -> None:
    """Fetch and build the encoder and the model now, so that later commands work offline."""
    with Wiring(settings) as wiring:
        encoder, version = wiring.encoder, wiring.models.get_index().current
        _ = wiring.sections  # The first access builds the classifier.
    click.echo(f"Ready: {encoder.profile.name} on {encoder.provider}, model {version}.", err=True)


def _check_output_is_not_input(inputs: Iterable[str], out: Path | None) -> None:
    if out and out.exists() and any(Path(name).exists() and out.samefile(name) for name in inputs):
        raise click.UsageError("--out is one of the inputs")


COMMANDS = [run, embed, prepare]
