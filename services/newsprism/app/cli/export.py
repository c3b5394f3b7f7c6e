"""The `export` and `events` commands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import body_option, format_option, out_option, print_articles
from newsprism.app.wiring import Wiring
from newsprism.settings import EncoderSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.rendering.articles import Format
    from newsprism.storage.queries.filter import Filter

EVENTS_PAGE_SIZE = 1000  # events per transaction


@click.command()
@with_filter
@body_option
@out_option
@format_option
@with_settings(StorageSettings, ZoneSettings, EncoderSettings)
def export(
    filter: Filter, body: bool, out: Path | None, format: Format | None, settings: Settings
) -> None:
    """Print the stored articles in order of arrival, with merges, splits and renames applied."""
    from newsprism.usecases.search import stream_articles
    from newsprism.usecases.selection import Selection

    with Wiring(settings) as wiring:
        stream = stream_articles(wiring.state, Selection(filter), wiring.embed, with_body=body)
        print_articles(stream.articles, format, out, zone=settings.zone())


@click.command()
@click.argument("subject", type=click.Choice(["topics", "stories", "entities"]))
@click.option("--type", help="Only events of this type, such as emerging.")
@with_settings(StorageSettings)
def events(subject: str, type: str | None, settings: Settings) -> None:
    """Print the stored events of topics, stories or entities, in order, as JSON Lines."""
    import msgspec

    from newsprism.storage.outbox import ENTITY_EVENTS, STORY_EVENTS, TOPIC_EVENTS

    outboxes = TOPIC_EVENTS, STORY_EVENTS, ENTITY_EVENTS
    outbox, sequence = next(outbox for outbox in outboxes if outbox.channel == subject), 0
    with Wiring(settings) as wiring:
        while True:
            with wiring.state.database.read() as connection:
                page = outbox.read_after(
                    connection, sequence, [type] if type else None, EVENTS_PAGE_SIZE
                )
            if not page:
                return
            for _, event in page:
                click.echo(msgspec.json.encode(event))
            sequence = page[-1][0]


COMMANDS = [export, events]
