"""The subcommands of `stories` that make, list and undo decisions. All work while articles flow."""

from typing import Any

import click

from newsprism.app.cli.curation import print_history, undo_decision
from newsprism.app.cli.stories import stories
from newsprism.app.options import with_settings
from newsprism.app.wiring import Wiring
from newsprism.settings import NamingSettings, Settings, StorageSettings

with_story_settings = with_settings(StorageSettings, NamingSettings)

stories.add_command(print_history)
stories.add_command(undo_decision)


@stories.command("rename")
@click.argument("story")
@click.argument("name")
@with_story_settings
def rename_story(**options: Any) -> None:
    """Give a story a name that automatic naming never replaces."""
    _apply_decision("rename_story", **options)


@stories.command("merge")
@click.argument("story")
@click.argument("into")
@with_story_settings
def merge_stories(**options: Any) -> None:
    """Merge two stories, with the name of INTO and the id of the older."""
    _apply_decision("merge_stories", **options)


@stories.command("split")
@click.argument("story")
@click.argument("articles", metavar="ARTICLE...", nargs=-1, required=True)
@click.option("--name", help="The new story's name; by default one of its headlines.")
@with_story_settings
def split_story(**options: Any) -> None:
    """Move articles, given by key or id, with their copies to a new story."""
    _apply_decision("split_story", **options)


@stories.command("move")
@click.argument("article")
@click.argument("into")
@with_story_settings
def move_article(**options: Any) -> None:
    """Move an article, given by key or id, with its copies to the story INTO."""
    _apply_decision("move_article", **options)


def _apply_decision(function_name: str, settings: Settings, **arguments: Any) -> None:
    """Call a function of `usecases.curation.stories`, and print the resulting story's id."""
    from newsprism.storage.queries.stories import get_story
    from newsprism.usecases.curation import stories as usecases

    with Wiring(settings) as wiring:
        decision = getattr(usecases, function_name)(wiring.curator, **arguments)
        click.echo(f"Decision {decision.number}: {decision.description}.", err=True)
        with wiring.open_reader() as reader:
            click.echo(get_story(reader, arguments.get("into", decision.subject).strip()).id)


COMMANDS: list[click.Command] = []  # All of these belong to the group `stories`.
