"""`console`: the analyst's web page and HTTP API."""

import signal
from contextlib import suppress

import click

from newsprism.app.cli.run import LABELLING
from newsprism.app.options import with_settings
from newsprism.app.wiring import create_wiring
from newsprism.settings import ConsoleSettings, CurationSettings, Settings
from newsprism.settings.kafka import BrokerSettings


@click.command()
@click.argument("inputs", nargs=-1)
@click.option(
    "--ingest",
    is_flag=True,
    envvar="NEWSPRISM_INGEST",
    help="Lock the state and store posted articles, as the console does when it has inputs.",
)
@with_settings(ConsoleSettings, *LABELLING, CurationSettings, BrokerSettings)
def console(inputs: tuple[str, ...], ingest: bool, settings: Settings) -> None:
    """Serve the web page and the HTTP API.

    Files among the inputs are loaded once, and feeds are always followed. More of both can be added
    on the Feeds page. The console also shows a --state or --database-url that `run` or `serve` has
    written, or is writing. Beside the services of a --database-url, added news goes to --kafka.
    """
    from newsprism.app.console import WiredDependencies
    from newsprism.console.server import ConsoleServer

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), create_wiring(settings) as wiring:
        is_temporary = not (settings.state or settings.database_url)
        dependencies = WiredDependencies(wiring, is_temporary)
        with ConsoleServer(dependencies, inputs, ingest or is_temporary) as server:
            if is_temporary:
                click.echo("Without --state, nothing is kept once the console stops.", err=True)
            click.echo(f"The console is at {server.url} (Ctrl-C stops it).", err=True)
            server.serve()


COMMANDS = [console]
