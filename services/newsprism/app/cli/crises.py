"""`crises`: alerts for a watch whose volume rises well above its baseline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from newsprism.app.alerting import register_configured_destinations
from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import EncoderSettings, Settings, StorageSettings
from newsprism.settings.alerts import AlertSettings
from newsprism.settings.intake import ZoneSettings
from newsprism.settings.store import StateSettings

if TYPE_CHECKING:
    from newsprism.usecases.crises import CrisisAlert

TO_HELP = "The name of a --destination, or none; by default the watch's own."


@click.group(cls=ListingGroup)
def crises() -> None:
    """Alert when a watch's volume, or its negative volume, rises well above its baseline."""


@crises.command("list")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@json_option
@with_settings(StorageSettings, EncoderSettings, ZoneSettings)
def list_command(limit: int, as_json: bool, settings: Settings) -> None:
    """List the detected crises, the latest first."""
    from newsprism.rendering.alerts.crises import describe_crisis
    from newsprism.usecases.crises import list_crises

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        items = list_crises(reader, limit)
    if as_json:
        return print_json(items)
    rows = [
        (
            format_minute(crisis.until, settings.zone()),
            crisis.name,
            crisis.kind,
            describe_crisis(crisis),
            crisis.story and crisis.story.name,
        )
        for crisis in items
    ]
    print_table(["time", "watch", "kind", "counts", "story"], rows)


@crises.command("alerts")
@json_option
@with_settings(StateSettings)
def list_alerts_command(as_json: bool, settings: Settings) -> None:
    """List the watches, and whether each has a crisis alert."""
    from newsprism.usecases.crises import list_crisis_alerts

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        (print_json if as_json else _print_alerts)(list_crisis_alerts(reader))


@crises.command("enable")
@click.argument("watch")
@click.option("--to", "destination_name", metavar="NAME", help=TO_HELP)
@with_settings(StateSettings, AlertSettings)
def enable_command(watch: str, destination_name: str | None, settings: Settings) -> None:
    """Enable the crisis alert of WATCH, an id or a name."""
    from newsprism.usecases.crises import enable_crisis_alert

    with Wiring(settings) as wiring:
        database = register_configured_destinations(wiring)
        _print_alerts([enable_crisis_alert(database, watch, destination_name)])


@crises.command("disable")
@click.argument("watch")
@with_settings(StateSettings)
def disable_command(watch: str, settings: Settings) -> None:
    """Disable the crisis alert of WATCH, an id or a name."""
    from newsprism.usecases.crises import disable_crisis_alert

    with Wiring(settings) as wiring:
        _print_alerts([disable_crisis_alert(wiring.state.database, watch)])


def _print_alerts(alerts: Sequence[CrisisAlert]) -> None:
    rows = [
        (alert.name, "on", alert.destination or "the watch's own")
        if alert.enabled
        else (alert.name, "off", None)
        for alert in alerts
    ]
    print_table(["watch", "crisis alert", "destination"], rows)


COMMANDS = [crises]
