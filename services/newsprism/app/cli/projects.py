"""`projects`: one project for each client or desk."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from newsprism.app.alerting import register_configured_destinations
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.core.access import OPERATOR_NAME
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings, StorageSettings
from newsprism.settings.alerts import AlertSettings
from newsprism.settings.intake import ZoneSettings
from newsprism.settings.store import StateSettings

if TYPE_CHECKING:
    from newsprism.usecases.projects import Project

TO_HELP = "The name of a --destination that it may use. Repeat it for more, the default first."


@click.group(cls=ListingGroup)
def projects() -> None:
    """Keep the watches, briefings and destinations of each client or desk apart."""


@projects.command("list")
@json_option
@with_settings(StateSettings)
def list_command(as_json: bool, settings: Settings) -> None:
    """List the projects with their destinations."""
    from newsprism.usecases.projects import list_projects

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        (print_json if as_json else _print_projects)(list_projects(reader))


@projects.command()
@click.argument("name")
@click.option("--to", "destinations", metavar="NAME", multiple=True, help=TO_HELP)
@with_settings(StateSettings, AlertSettings)
def add(name: str, destinations: tuple[str, ...], settings: Settings) -> None:
    """Add a project. Other commands select it with --project."""
    from newsprism.usecases.projects import add_project, list_projects

    with Wiring(settings) as wiring:
        wiring.open_state(create=True)
        project = add_project(register_configured_destinations(wiring), name, destinations)
        with wiring.open_reader() as reader:  # The default project may have lost a destination.
            _print_projects([list_projects(reader)[0], project])


@projects.command()
@click.argument("name")
@click.option("--to", "destinations", metavar="NAME", multiple=True, required=True, help=TO_HELP)
@with_settings(StateSettings, AlertSettings)
def change(name: str, destinations: tuple[str, ...], settings: Settings) -> None:
    """Replace the destinations of a project. With `--to none`, it sends nothing."""
    from newsprism.usecases.projects import update_project

    with Wiring(settings) as wiring:
        database = register_configured_destinations(wiring)
        _print_projects([update_project(database, name, destinations)])


@projects.command()
@click.argument("name")
@with_settings(StateSettings)
def remove(name: str, settings: Settings) -> None:
    """Remove a project with everything that it owns. The articles stay."""
    from newsprism.usecases.projects import remove_project

    with Wiring(settings) as wiring:
        project = remove_project(wiring.state.database, name)
    click.echo(f"Removed the project {project.name}.", err=True)


@projects.command()
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@json_option
@with_settings(StorageSettings, ZoneSettings)
def history(limit: int, as_json: bool, settings: Settings) -> None:
    """List who changed the --project, or the projects, users, keys and feeds."""
    from newsprism.usecases.changes import list_changes

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        changes = list_changes(reader, limit=limit).items
    if as_json:
        return print_json(changes)
    rows = [
        (format_minute(item.time, settings.zone()), item.author or OPERATOR_NAME, item.description)
        for item in changes
    ]
    print_table(["time", "author", "change"], rows)


def _print_projects(projects: Sequence[Project]) -> None:
    rows = [
        (project.name, ", ".join(project.destinations), project.default_destination or "none")
        for project in projects
    ]
    print_table(["name", "destinations", "default destination"], rows)


COMMANDS = [projects]
