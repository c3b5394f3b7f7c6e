"""`dead-letters list` and `dead-letters replay`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from newsprism.app.options import with_settings
from newsprism.errors import BadRecord
from newsprism.settings import Settings
from newsprism.settings.kafka import BrokerSettings

if TYPE_CHECKING:
    from newsprism.app.runners.kafka.replay import DeadLetterQueue

include_replayed_option = click.option(
    "--all", "replayed", is_flag=True, help="Include replayed letters."
)


@click.group("dead-letters")
def dead_letters() -> None:
    """List and replay the records that services rejected."""


@dead_letters.command("list")
@include_replayed_option
@with_settings(BrokerSettings)
def list_letters(replayed: bool, settings: Settings) -> None:
    """Print the letters not yet replayed, as JSON Lines (a table on a terminal)."""
    import msgspec

    from newsprism.rendering.terminal import print_table

    with _open_queue(settings, replayed) as letters:
        if sys.stdout.isatty():
            rows = (
                (f"{letter.time:%Y-%m-%d %H:%M}", letter.stage, letter.position, letter.reason)
                for letter in letters
            )
            print_table(("time", "stage", "record", "reason"), rows)
        else:
            for letter in letters:
                click.echo(msgspec.json.encode(letter))


@dead_letters.command()
@include_replayed_option
@with_settings(BrokerSettings)
def replay(replayed: bool, settings: Settings) -> None:
    """Send the records of letters not yet replayed back to their topics.

    A letter that cannot be replayed is reported, and stays in the list.
    """

    def report_error(position: str, error: BadRecord) -> None:
        click.echo(f"Not replayed: {position!r}: {error}", err=True)

    with _open_queue(settings, replayed) as letters:
        sent_count, failed_count = letters.replay_all(report_error)
    click.echo(f"Replayed {sent_count:,} of {sent_count + failed_count:,} dead letters.", err=True)
    sys.exit(1 if failed_count else 0)


@contextmanager
def _open_queue(settings: Settings, replayed: bool) -> Iterator[DeadLetterQueue]:
    from newsprism.app.runners.kafka.channels import create_channels
    from newsprism.app.runners.kafka.client import open_client
    from newsprism.app.runners.kafka.dead_letters import DeadLetter
    from newsprism.app.runners.kafka.replay import DeadLetterQueue

    channels = create_channels(settings.topic_prefix)
    with open_client(settings, channels.values()) as client:
        yield DeadLetterQueue(client, channels[DeadLetter], replayed=replayed)


COMMANDS = [dead_letters]
