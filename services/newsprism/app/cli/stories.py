"""The `stories` command: top and emerging stories, and their timelines."""

from typing import TYPE_CHECKING

import click

from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.settings import EncoderSettings, NamingSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.storage.queries.filter import Filter


@click.group(cls=ListingGroup)
def stories() -> None:
    """List the top or the emerging stories, or show one story's timeline."""


@stories.command("list")
@click.option("--emerging", is_flag=True, help="Only stories that have emerged.")
@click.option(
    "--hours", type=click.FloatRange(0, 876_000), help="Only within these of the latest news."
)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@json_option
@with_filter
@with_settings(StorageSettings, ZoneSettings, EncoderSettings, NamingSettings)
def list_stories(
    emerging: bool,
    hours: float | None,
    limit: int,
    as_json: bool,
    filter: "Filter",
    settings: Settings,
) -> None:
    """List the stories with the most independent sources."""
    from msgspec.structs import asdict

    from newsprism.rendering.terminal import print_table
    from newsprism.storage.queries.periods import get_latest_article_time
    from newsprism.storage.queries.stories import extract_story_keyphrases
    from newsprism.usecases import listings
    from newsprism.usecases.selection import Selection

    selection, language = Selection(filter, hours and hours / 24), settings.name_language
    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        page = listings.list_stories(reader, selection, emerging=emerging, limit=limit)
        if as_json:
            records = [
                asdict(story) | {"keyphrases": extract_story_keyphrases(reader, story.id, language)}
                for story in page.items
            ]
            return print_json(records)
        latest_time = get_latest_article_time(reader)
    columns = ["id", "first report", "status", "sources", "articles", "section", "headline"]
    rows = [
        (
            story.id,
            format_minute(story.first, settings.zone()),
            story.status(latest_time or story.last),
            len(story.sources),
            story.articles,
            story.section and story.section.name,
            story.name,
        )
        for story in page.items
    ]
    print_table(columns, rows)


@stories.command("show")
@click.argument("id", metavar="STORY")
@click.option("--limit", type=click.IntRange(1), default=200, show_default=True)
@json_option
@with_settings(StorageSettings, ZoneSettings, NamingSettings)
def show_story(id: str, limit: int, as_json: bool, settings: Settings) -> None:
    """Show a story's keyphrases, and its articles from the first report on."""
    from newsprism.rendering.terminal import print_table
    from newsprism.usecases import listings
    from newsprism.usecases.selection import Selection

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        story, keyphrases, page = listings.show_story(
            reader, id, Selection(), settings.name_language, limit=limit
        )
    if as_json:
        articles = [view.article for view in page.items]
        return print_json({"story": story, "keyphrases": keyphrases, "timeline": articles})
    emerged = format_minute(story.emerged, settings.zone())
    summary = story.id, len(story.sources), emerged, ", ".join(keyphrases), story.name
    print_table(["id", "sources", "emerged", "keyphrases", "headline"], [summary])
    click.echo()
    rows = [
        (
            format_minute(view.time, settings.zone()),
            view.article.source,
            view.article.language,
            view.article.duplicate_of,
            view.headline,
        )
        for view in page.items
    ]
    print_table(["time", "source", "lang", "copy of", "headline"], rows)


COMMANDS = [stories]
