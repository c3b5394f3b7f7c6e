"""Click options, generated from the declared settings.

The typed-settings library can generate such options too, but it triples the CPU time of
`newsprism --help`, from under 0.2 s to over 0.5 s.
"""

import functools
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import click

from newsprism.core.access import Actor, act_as
from newsprism.core.logs import configure_logs
from newsprism.settings import CommonSettings, Settings
from newsprism.settings.base import SettingsGroup, get_option_name, get_variable_name

Command = Callable[..., Any]


def with_settings(*groups: type[SettingsGroup]) -> Callable[[Command], Command]:
    """Add the options of `groups` to a command, and pass their values to it as `settings`.

    Every command also gets the common options, and runs as the operator in `--project`.
    """
    setting_fields = {
        field.name: field for group in (*groups, CommonSettings) for field in fields(group)
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run_command(**arguments: Any) -> Any:
            settings = Settings(**{name: arguments.pop(name) for name in setting_fields})
            configure_logs(settings.log_level)
            with act_as(Actor(project=settings.project)):
                return command(settings=settings, **arguments)

        decorated: Command = run_command
        for field in reversed(setting_fields.values()):
            decorated = _create_option(field)(decorated)
        return decorated

    return decorate


def with_options(group: type[SettingsGroup]) -> Callable[[Command], Command]:
    """Add the options of `group` to a command, and pass their values as keyword arguments."""

    def decorate(command: Command) -> Command:
        for field in reversed(fields(group)):
            command = _create_option(field)(command)
        return command

    return decorate


def _create_option(field: Field[Any]) -> Callable[[Command], Command]:
    name = get_option_name(field)
    return click.option(
        f"--{name}/--no-{name}" if field.type is bool else f"--{name}",
        field.name,
        type=_get_click_type(field.type),
        multiple=get_origin(field.type) is tuple,
        default=field.default,
        show_default=True,
        envvar=get_variable_name(field),
        help=field.metadata["help"],
    )


def _get_click_type(annotation: Any) -> Any:
    """Map a type annotation to a Click type. `X | None` and `tuple[X, ...]` take that of `X`."""
    if get_origin(annotation) is Literal:
        return click.Choice(get_args(annotation), case_sensitive=False)
    if isinstance(annotation, UnionType) or get_origin(annotation) is tuple:
        return _get_click_type(
            next(member for member in get_args(annotation) if member is not NoneType)
        )
    return click.Path(path_type=Path) if annotation is Path else annotation
