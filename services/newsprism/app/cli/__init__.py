"""The `newsprism` command. Each module of this package lists its subcommands in `COMMANDS`.

Subcommands import heavy libraries inside their functions, so that `--help` starts quickly.
"""

import importlib
import pkgutil
from typing import Any

import click

from newsprism.app.memory import raise_gc_thresholds
from newsprism.errors import NewsprismError


class ErrorReportingGroup(click.Group):
    """A group that reports each `NewsprismError` or `OSError` as one line, with exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click exits silently when standard output is closed.
        except (NewsprismError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="newsprism")
def main() -> None:
    """Label news in any language with known topics, new topics and stories.

    Options are also environment variables: --qdrant-url is NEWSPRISM_QDRANT_URL.
    """
    click.get_current_context().with_resource(raise_gc_thresholds())


for module in pkgutil.iter_modules(__path__, f"{__name__}."):
    for command in importlib.import_module(module.name).COMMANDS:
        main.add_command(command)
