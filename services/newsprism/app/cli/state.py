"""The maintenance commands: `backup`, `restore`, `reindex`, `forget` and `migrate`."""

from __future__ import annotations

import dataclasses
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsprism.app.filters import with_filter
from newsprism.app.options import with_settings
from newsprism.app.printing import DateTimeParamType, OutputFile
from newsprism.app.wiring import Wiring
from newsprism.errors import NewsprismError
from newsprism.rendering.terminal import print_table, sanitize_cell
from newsprism.settings import EncoderSettings, ModelSettings, Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.storage.queries.filter import Filter

MAX_LISTED_ARTICLES = 20  # in the error about an ambiguous --id

replace_option = click.option("--replace", is_flag=True, help="Overwrite the state's contents.")


@click.command()
@click.argument("file", type=OutputFile())
@with_settings(StorageSettings)
def backup(file: Path, settings: Settings) -> None:
    """Write the whole state to one zip file. This works while articles flow."""
    from newsprism.usecases.maintenance import create_backup

    with Wiring(settings) as wiring:
        count = create_backup(wiring.state, file)
    click.echo(f"Wrote {count:,} articles to {file}.", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@replace_option
@with_settings(StorageSettings)
def restore(file: Path, replace: bool, settings: Settings) -> None:
    """Restore a state directory or a database from a backup of either, atomically."""
    from newsprism.app.opening import create_annotator
    from newsprism.usecases.maintenance import restore_backup

    with Wiring(settings) as wiring:
        wiring.lock_state_directory(alone=True)
        state = wiring.open_state(create=True, upgrade=not replace)
        count = restore_backup(state, file, replace, create_annotator(settings))
    click.echo(f"Restored {count:,} articles.", err=True)


@click.command()
@with_settings(StorageSettings, EncoderSettings)
def reindex(settings: Settings) -> None:
    """Embed the stored articles with another --encoder. Ids, names and decisions are kept.

    Stop the services first, and retrain your model with that encoder.
    """
    from newsprism.usecases.maintenance import reindex_articles

    if settings.encoder is None:
        raise click.UsageError("--encoder is required")
    with Wiring(settings) as wiring:
        state = wiring.state
        wiring.lock_state_directory(alone=True)
        count, archived_model = reindex_articles(state, wiring.encoder)
    if archived_model:
        click.echo(f"The model of the old encoder was moved to {archived_model}.", err=True)
    click.echo(f"Embedded {count:,} articles with {wiring.profile.name}.", err=True)


@click.command()
@click.option("--id", "ids", multiple=True, help="The one article with this id. May be repeated.")
@click.option("--key", "keys", multiple=True, help="The article with this key. May be repeated.")
@with_filter
@click.option("--before", type=DateTimeParamType(), help="Like --until, but by default in UTC.")
@click.option(
    "--older-than", type=click.FloatRange(0, 1e5), metavar="DAYS", help="Older than this."
)
@click.option("--dry-run", is_flag=True, help="List the articles, and delete nothing.")
@with_settings(StorageSettings, ModelSettings, ZoneSettings, EncoderSettings)
def forget(
    ids: tuple[str, ...],
    keys: tuple[str, ...],
    filter: Filter,
    before: datetime | None,
    older_than: float | None,
    dry_run: bool,
    settings: Settings,
) -> None:
    """Permanently delete the stored articles that meet all the conditions given.

    If you label with a model directory of your own, give it as --model to delete them there too.
    """
    from newsprism.storage.old_formats import list_old_formats
    from newsprism.usecases import maintenance

    _reject_blank_options()
    age_limit = None if older_than is None else datetime.now(UTC) - timedelta(older_than)
    until = min((limit for limit in (filter.until, before, age_limit) if limit), default=None)
    filter = dataclasses.replace(filter, until=until)
    with Wiring(settings) as wiring:
        selection = wiring.state, ids, keys, filter, wiring.embed
        try:
            if dry_run:
                articles = maintenance.select_articles_to_forget(*selection)
                print_table(["key", "id", "source", "title"], articles)
                return click.echo(f"Would forget {len(articles):,} articles.", err=True)
            count = maintenance.forget_articles(*selection)
        except maintenance.EmptySelectionError as error:
            raise click.UsageError(str(error)) from error
        except maintenance.AmbiguousArticleIdError as error:
            lines = [
                sanitize_cell(f"--key {key} (id {id}, source {source or 'unknown'}): {title[:100]}")
                for key, id, source, title in error.articles[:MAX_LISTED_ARTICLES]
            ]
            raise click.ClickException("\n  ".join([str(error), *lines])) from error
    click.echo(f"Forgot {count:,} articles.", err=True)
    if old_copies := ", ".join(map(str, list_old_formats(settings.state))):
        raise NewsprismError(
            f"forgotten text may remain in the state's copy from before an upgrade: "
            f"delete {old_copies}"
        )


def _reject_blank_options() -> None:
    """Reject a blank value, such as an unset shell variable, which a `Filter` would ignore."""
    context = click.get_current_context()
    for option in context.command.params:
        value = context.params.get(option.name or "")
        values = value if isinstance(value, tuple) else (value,)
        if not option.envvar and any(isinstance(text, str) and not text.strip() for text in values):
            raise click.UsageError(f"{option.opts[0]} must not be blank")


@click.command()
@replace_option
@with_settings(StorageSettings)
def migrate(replace: bool, settings: Settings) -> None:
    """Upgrade a state of an older format, or convert a Qdrant server's format 1 collections.

    Stop the old services first. A directory is also converted by any command that opens it.
    """
    from newsprism.app.opening import create_annotator
    from newsprism.usecases.maintenance import migrate_state

    with Wiring(settings) as wiring:
        is_server = bool(settings.qdrant_url)
        state = wiring.open_state(create=is_server, upgrade=not is_server)
        count = migrate_state(state, replace, create_annotator(settings))
    click.echo(f"The state is up to date, and holds {count:,} articles.", err=True)
    if settings.qdrant_url:
        collections = (
            f"{settings.collection_prefix}-clusterer and {settings.collection_prefix}-tracker"
        )
        click.echo(f"Delete the collections {collections} once you have checked it.", err=True)


COMMANDS = [backup, restore, reindex, forget, migrate]
