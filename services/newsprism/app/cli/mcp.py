"""`mcp`: the archive as tools for an assistant."""

import signal
from contextlib import suppress
from dataclasses import replace

import click

from newsprism.app.options import with_settings
from newsprism.app.wiring import Wiring
from newsprism.settings import EncoderSettings, NamingSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings


@click.command()
@click.option("--http", is_flag=True, help="Serve HTTP, with a read-only API key per request.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Address for --http.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8001,
    show_default=True,
    help="Port for --http; 0 picks a free one.",
)
@click.option(
    "--console-url",
    "base_url",
    envvar="NEWSPRISM_CONSOLE_URL",
    help="The console's address, for links to its pages.",
)
@with_settings(StorageSettings, ZoneSettings, NamingSettings, EncoderSettings)
def mcp(http: bool, host: str, port: int, base_url: str | None, settings: Settings) -> None:
    """Let an assistant read the archive, by the Model Context Protocol.

    It reads --project over standard input and output or, with --http, the project of each key.
    """
    settings = replace(settings, host=host, port=port, console_url=base_url)
    with suppress(KeyboardInterrupt), Wiring(settings) as wiring:
        wiring.open_state(create=False)
        _serve_http(wiring) if http else _serve_stdio(wiring)


def _serve_stdio(wiring: Wiring) -> None:
    from newsprism.mcp_server.server import create_server

    create_server(wiring.open_reader, wiring.settings).run("stdio")


def _serve_http(wiring: Wiring) -> None:
    import uvicorn

    from newsprism.core.listeners import create_listener, get_listener_url
    from newsprism.mcp_server.http import create_http_app

    settings = wiring.settings
    app = create_http_app(wiring.state.database, wiring.open_reader, settings)
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, ws="none")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with create_listener(settings.host, settings.port) as listener:
        click.echo(f"The MCP server is at {get_listener_url(listener)}/mcp", err=True)
        uvicorn.Server(config).run([listener])


COMMANDS = [mcp]
