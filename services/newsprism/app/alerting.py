"""Wiring shared by the commands for watches, digests and briefings, and by the console."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from newsprism.app.wiring import Wiring

if TYPE_CHECKING:
    from newsprism.storage.database import Database
    from newsprism.usecases.reported_articles import Translate

to_option = click.option(
    "--to",
    "destination_name",
    metavar="NAME",
    help="The name of a --destination, or none; by default the project's first.",
)


def get_translate_function(wiring: Wiring) -> Translate | None:
    is_enabled = wiring.settings.translator != "none"
    return wiring.headline_translator.translate_texts if is_enabled else None


def register_configured_destinations(wiring: Wiring) -> Database:
    """Store the destination names of the settings for `--to`, and return the database."""
    from newsprism.notifier.destinations import create_destinations
    from newsprism.storage.alerts.destinations import register_destinations

    if destinations := create_destinations(wiring.settings):
        with wiring.state.database.write() as connection:
            services = {name: destination.service for name, destination in destinations.items()}
            register_destinations(connection, services)
    return wiring.state.database
