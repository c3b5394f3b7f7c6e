"""`users` and `keys`: the accounts and the API keys of the console."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from newsprism.app.options import with_settings
from newsprism.app.printing import ListingGroup, format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings, StorageSettings
from newsprism.settings.intake import ZoneSettings
from newsprism.settings.store import StateSettings

if TYPE_CHECKING:
    from newsprism.storage.users import Role, User

ROLES = click.Choice(["admin", "analyst", "viewer"], case_sensitive=False)

projects_option = click.option(
    "--project",
    "projects",
    metavar="NAME",
    multiple=True,
    help="A project of this analyst or viewer. Repeat it for more.",
)
curate_option = click.option(
    "--curate/--no-curate",
    "can_curate",
    default=None,
    help="Whether an analyst may curate the shared topics and stories; a new one may.",
)
no_password_option = click.option(
    "--no-password", is_flag=True, help="Allow sign-in only by OpenID Connect."
)


@click.group(cls=ListingGroup)
def users() -> None:
    """Manage the accounts of the console. Once there is one, everyone must sign in."""


@users.command("list")
@json_option
@with_settings(StateSettings)
def list_user_command(as_json: bool, settings: Settings) -> None:
    """List the users with their roles and projects."""
    from newsprism.usecases.accounts.users import list_users

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        (print_json if as_json else _print_users)(list_users(reader))


@users.command("add")
@click.argument("name")
@click.option("--role", type=ROLES, default="analyst", show_default=True)
@projects_option
@curate_option
@no_password_option
@with_settings(StateSettings)
def add_user_command(
    name: str,
    role: Role,
    projects: tuple[str, ...],
    can_curate: bool | None,
    no_password: bool,
    settings: Settings,
) -> None:
    """Add a user. The password is prompted for, or read from standard input."""
    from newsprism.usecases.accounts.users import add_user

    with Wiring(settings) as wiring:
        database, password = wiring.open_state(create=True).database, _read_password(no_password)
        _print_users([add_user(database, name, role, projects, password, can_curate is not False)])


@users.command("change")
@click.argument("name")
@click.option("--role", type=ROLES)
@projects_option
@curate_option
@with_settings(StateSettings)
def change_user_command(
    name: str,
    role: Role | None,
    projects: tuple[str, ...],
    can_curate: bool | None,
    settings: Settings,
) -> None:
    """Change the given options of a user. Projects replace all of their projects."""
    from newsprism.usecases.accounts.users import update_user

    with Wiring(settings) as wiring:
        database = wiring.state.database
        _print_users([update_user(database, name, role, projects or None, None, can_curate)])


@users.command("password")
@click.argument("name")
@no_password_option
@with_settings(StateSettings)
def reset_password_command(name: str, no_password: bool, settings: Settings) -> None:
    """Reset a user's password, and end their sessions."""
    from newsprism.usecases.accounts.users import update_user

    with Wiring(settings) as wiring:
        database = wiring.state.database
        _print_users([update_user(database, name, password=_read_password(no_password))])


@users.command("remove")
@click.argument("name")
@with_settings(StateSettings)
def remove_user_command(name: str, settings: Settings) -> None:
    """Remove a user."""
    from newsprism.usecases.accounts.users import remove_user

    with Wiring(settings) as wiring:
        click.echo(f"Removed the user {remove_user(wiring.state.database, name).name}.", err=True)


@click.group(cls=ListingGroup)
def keys() -> None:
    """Manage the API keys of a --project."""


@keys.command("list")
@json_option
@with_settings(StorageSettings, ZoneSettings)
def list_key_command(as_json: bool, settings: Settings) -> None:
    """List the keys."""
    from newsprism.usecases.accounts.api_keys import list_api_keys

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        saved, zone = list_api_keys(reader), settings.zone()
    if as_json:
        return print_json(saved)
    rows = [
        (
            key.id,
            key.name,
            "read-only" if key.read_only else "read and write",
            format_minute(key.created_at, zone),
            format_minute(key.revoked_at, zone),
        )
        for key in saved
    ]
    print_table(["id", "name", "access", "created", "revoked"], rows)


@keys.command("add")
@click.argument("name")
@click.option("--read-only", is_flag=True, help="Forbid changes to the project.")
@with_settings(StorageSettings)
def add_key_command(name: str, read_only: bool, settings: Settings) -> None:
    """Create a key, and print it. Only its hash is stored."""
    from newsprism.usecases.accounts.api_keys import add_api_key

    with Wiring(settings) as wiring:
        created = add_api_key(wiring.state.database, name, read_only)
    click.echo(created.secret)
    click.echo(f"This key of the project {created.key.project} is not shown again.", err=True)


@keys.command("revoke")
@click.argument("key")
@with_settings(StorageSettings)
def revoke_key_command(key: str, settings: Settings) -> None:
    """Revoke a key, by id or name."""
    from newsprism.usecases.accounts.api_keys import revoke_api_key

    with Wiring(settings) as wiring:
        click.echo(f"Revoked the key {revoke_api_key(wiring.state.database, key).name}.", err=True)


def _read_password(no_password: bool) -> str:
    """Return a password from a prompt or a pipe, never from an argument that `ps` would show."""
    if no_password:
        return ""
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    if password := sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n"):
        return password
    raise click.UsageError("a password on standard input, or --no-password, is required")


def _print_users(users: Sequence[User]) -> None:
    from newsprism.usecases.accounts.users import describe_access

    rows = [
        (user.name, describe_access(user), "yes" if user.has_password else "no") for user in users
    ]
    print_table(["name", "access", "password"], rows)


COMMANDS = [users, keys]
