"""Declaration and validation of settings.

A setting is a field of a frozen dataclass. From that one declaration come its command-line option,
its `NEWSPRISM_*` environment variable, its keyword in the Python API, and its range check.

Every command, `--help` included, builds these classes as it starts, so they are plain dataclasses.
Validating them with pydantic adds about 0.1 s of CPU time to a start-up of 0.2 s.
"""

from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from newsprism.errors import NewsprismError

T = TypeVar("T")


def setting(
    default: T,
    help: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    secret: bool = False,
    flag: str | None = None,
) -> T:
    """Declare a setting as a field of a `SettingsGroup`.

    `minimum` and `maximum` are inclusive bounds. A `secret` value is omitted from `repr`. `flag`
    names the command-line option, which otherwise takes the name of the field.
    """
    metadata = {"help": help, "minimum": minimum, "maximum": maximum, "flag": flag}
    return field(default=default, repr=not secret, metadata=metadata)


def get_option_name(setting_field: Field[Any]) -> str:
    """Return the setting's command-line option without its dashes, such as `qdrant-url`."""
    return str(setting_field.metadata["flag"] or setting_field.name).replace("_", "-")


def get_variable_name(setting_field: Field[Any]) -> str:
    """Return the setting's environment variable, such as `NEWSPRISM_QDRANT_URL`."""
    return "NEWSPRISM_" + get_option_name(setting_field).replace("-", "_").upper()


@dataclass(frozen=True, kw_only=True)
class SettingsGroup:
    """A group of related settings, which validates them and converts `str` paths to `Path`."""

    def __post_init__(self) -> None:
        for setting_field in fields(self):
            value = getattr(self, setting_field.name)
            if isinstance(value, str) and Path in (
                setting_field.type,
                *get_args(setting_field.type),
            ):
                object.__setattr__(self, setting_field.name, Path(value))
            elif value is not None and (
                constraint := _find_violated_constraint(setting_field, value)
            ):
                raise NewsprismError(
                    f"{get_option_name(setting_field)} must be {constraint}, not {value!r}"
                )


def _find_violated_constraint(setting_field: Field[Any], value: Any) -> str | None:
    """Describe the constraint that `value` violates, or return None if it is valid."""
    minimum, maximum = setting_field.metadata["minimum"], setting_field.metadata["maximum"]
    if get_origin(setting_field.type) is Literal and value not in get_args(setting_field.type):
        return "one of " + ", ".join(get_args(setting_field.type))
    # The comparisons are negated so that NaN fails them.
    if minimum is not None and not value >= minimum:
        return f"at least {minimum}"
    if maximum is not None and not value <= maximum:
        return f"at most {maximum}"
    return None
