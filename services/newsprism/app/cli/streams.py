"""`produce` and `consume`: the input and output of the pipeline on Kafka."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsprism.app.options import with_settings
from newsprism.app.printing import format_option, out_option, print_articles
from newsprism.errors import BadRecord
from newsprism.settings import IntakeSettings, Settings
from newsprism.settings.kafka import BrokerSettings

if TYPE_CHECKING:
    from newsprism.app.progress import Progress
    from newsprism.app.runners.kafka.channels import Channel, OutgoingRecord
    from newsprism.app.runners.kafka.connection import Connection
    from newsprism.core.events import Article
    from newsprism.intake import Rejected
    from newsprism.rendering.articles import Format


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option(
    "--memory",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="NEWSPRISM_MEMORY",
    help="With --follow: record sent entries in this file, so that a restart skips them.",
)
@with_settings(BrokerSettings, IntakeSettings)
def produce(inputs: tuple[str, ...], memory: Path | None, settings: Settings) -> None:
    """Write the articles in files, directories, feeds or standard input (-) to the ingest topic."""
    from newsprism.app.progress import Progress
    from newsprism.app.runners.kafka.channels import create_channels
    from newsprism.app.runners.kafka.client import open_client
    from newsprism.core.events import Article
    from newsprism.intake import follow_feeds, read_articles
    from newsprism.intake.positions import FileFeedStore

    channel, progress = create_channels(settings.topic_prefix)[Article], Progress()
    with open_client(settings, [channel]) as client:
        encode = partial(_encode_articles, channel, client.connection, progress)
        if settings.follow:
            store = FileFeedStore(memory)
            with _suppress_stop_signals():
                for batch in follow_feeds(inputs, settings, store, threading.Event()):
                    client.write(encode(batch), timeout=None)
        else:
            client.write(encode(read_articles(inputs, settings)))
    progress.close("Sent")
    sys.exit(1 if progress.rejected and not settings.follow else 0)


@click.command()
@click.option("--from-beginning", is_flag=True, help="Start with the oldest record, not the next.")
@click.option("--limit", type=click.IntRange(0), help="Stop after this many records.")
@click.option("--idle", type=click.FloatRange(0.5), help="Stop after this many idle seconds.")
@click.option(
    "--events",
    type=click.Choice(["topics", "stories", "entities"]),
    help="Follow these events, as JSON Lines, instead of articles.",
)
@out_option
@format_option
@with_settings(BrokerSettings)
def consume(
    from_beginning: bool,
    limit: int | None,
    idle: float | None,
    events: str | None,
    out: Path | None,
    format: Format | None,
    settings: Settings,
) -> None:
    """Print labelled articles as they come. It joins no consumer group."""
    import msgspec

    from newsprism.app.runners.kafka.channels import create_channels
    from newsprism.app.runners.kafka.client import open_client
    from newsprism.core.events import EntityEvent, Event, Labeled, StoryEvent, TopicEvent

    if events and (out or format not in (None, "jsonl")):
        raise click.UsageError("--events prints only JSON Lines, on standard output")
    channels = create_channels(settings.topic_prefix)
    event_types: dict[str | None, type[Event]] = {
        None: Labeled,
        "topics": TopicEvent,
        "stories": StoryEvent,
        "entities": EntityEvent,
    }
    channel = channels[event_types[events]]
    with open_client(settings, [channel]) as client, _suppress_stop_signals():
        incoming = client.follow(channel, from_beginning=from_beginning, idle_seconds=idle)
        if events:
            for event in islice(incoming, limit):
                click.echo(msgspec.json.encode(event))
        else:
            print_articles(islice(incoming, limit), format, out, streaming=True)


def _encode_articles(
    channel: Channel,
    connection: Connection,
    progress: Progress,
    items: Iterable[Article | Rejected],
) -> Iterator[OutgoingRecord]:
    from newsprism.intake import Rejected

    for article in progress.filter_accepted(items):
        try:
            yield connection.check_size(channel.encode(article))
            progress.advance(1)
        except BadRecord as error:
            progress.reject(Rejected(f"article {article.id!r}", str(error)))


def _suppress_stop_signals() -> suppress:
    """Return a context that SIGINT or SIGTERM exits without an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return suppress(KeyboardInterrupt)


COMMANDS = [produce, consume]
