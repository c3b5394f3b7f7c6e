"""`topics`: see what was found, and decide about it. All of it works while articles flow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import click

from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.settings import (
    EncoderSettings,
    Settings,
    StorageSettings,
)
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.storage.queries.filter import Filter
    from newsprism.storage.queries.views import Topic


@click.group(cls=ListingGroup)
def topics() -> None:
    """List, define and curate topics. Name a topic by its id or by its name."""


@topics.command("list")
@click.option("--status", type=click.Choice(["known", "new"]), help="Only these.")
@click.option("--muted", is_flag=True, help="Muted topics too.")
@click.option(
    "--min-size",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="Leave out discovered topics with fewer articles.",
)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@json_option
@with_filter
@with_settings(StorageSettings, ZoneSettings, EncoderSettings)
def list_topics(
    status: Literal["known", "new"] | None,
    muted: bool,
    min_size: int,
    limit: int,
    as_json: bool,
    filter: Filter,
    settings: Settings,
) -> None:
    """List known and discovered topics, largest first."""
    from newsprism.usecases import listings
    from newsprism.usecases.selection import Selection

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        page = listings.list_topics(
            reader,
            Selection(filter),
            status=status,
            include_muted=muted,
            min_size=min_size,
            limit=limit,
        )
    if as_json:
        return print_json(page.items)
    print_topics(page.items)


@topics.command("show")
@click.argument("id_or_name", metavar="TOPIC")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@json_option
@with_settings(StorageSettings, ZoneSettings)
def show_topic(id_or_name: str, limit: int, as_json: bool, settings: Settings) -> None:
    """Show a topic's languages and sources, and its most typical and latest articles."""
    from newsprism.rendering.terminal import print_table
    from newsprism.storage.queries.representatives import select_representative_articles
    from newsprism.usecases import listings
    from newsprism.usecases.selection import Selection

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        topic, latest, facet_counts = listings.show_topic(
            reader, id_or_name, Selection(), limit=limit
        )
        typical = select_representative_articles(reader, Selection.parse(topic=topic.id).filter)
    languages = {count.value: count.articles for count in facet_counts["language"].items}
    if as_json:
        return print_json(
            {
                "topic": topic,
                "languages": languages,
                "sources": {count.value: count.articles for count in facet_counts["source"].items},
                "typical": [view.article for view in typical],
                "latest": [view.article for view in latest.items],
            }
        )
    print_topics([topic])
    click.echo(f"\nLanguages: {', '.join(languages)}")
    for heading, views in (("most typical", typical), ("latest", latest.items)):
        click.echo()
        rows = [
            (format_minute(view.time, settings.zone()), view.article.source, view.headline)
            for view in views
        ]
        print_table(["time", "source", heading], rows)


def print_topics(found: Iterable[Topic]) -> None:
    from newsprism.rendering.terminal import print_table

    rows = [
        (
            topic.id,
            "retired" if topic.retired else "muted" if topic.muted else topic.status,
            topic.articles,
            topic.section and topic.section.name,
            topic.name,
        )
        for topic in found
    ]
    print_table(["id", "status", "articles", "section", "name"], rows)


COMMANDS = [topics]
