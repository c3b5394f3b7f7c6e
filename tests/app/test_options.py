import math
from dataclasses import fields
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from newsprism.app.options import with_settings
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.settings.base import get_option_name


@pytest.fixture
def parse(monkeypatch):
    """Return a function from arguments and environment variables to a command's settings."""
    monkeypatch.setattr("newsprism.app.options.configure_logs", lambda level: None)
    command = click.command("show")(with_settings(Settings)(lambda settings: settings))

    def parse(*arguments, **environment):
        return (
            CliRunner(env=environment, catch_exceptions=False)
            .invoke(command, arguments, standalone_mode=False)
            .return_value
        )

    return parse


def test_options_are_converted_to_the_declared_types(parse):
    settings = parse("--state=s", "--threads=2", "--follow", "--field=id=a", "--field=url=b")
    assert (settings.state, settings.threads, settings.follow) == (Path("s"), 2, True)
    assert settings.field == ("id=a", "url=b")


def test_an_option_overrides_its_environment_variable(parse):
    assert parse(NEWSPRISM_TOKEN_BUDGET="32").token_budget == 32
    assert parse("--token-budget=64", NEWSPRISM_TOKEN_BUDGET="32").token_budget == 64


def test_no_two_settings_share_an_option():
    assert len({get_option_name(field) for field in fields(Settings)}) == len(fields(Settings))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"token_budget": 15}, "token-budget must be at least 16, not 15"),
        ({"strictness": 1.5}, "strictness must be at most 1, not 1.5"),
        ({"strictness": math.nan}, "strictness must be at least 0, not nan"),
        ({"device": "tpu"}, "device must be one of cpu, cuda, not 'tpu'"),
    ],
)
def test_an_invalid_value_is_refused_with_its_constraint(values, message):
    with pytest.raises(NewsprismError, match=message):
        Settings(**values)


def test_a_path_may_be_given_as_text():
    assert Settings(state="directory").state == Path("directory")


def test_a_secret_is_left_out_of_repr():
    assert "hunter2" not in repr(Settings(kafka_password="hunter2"))
