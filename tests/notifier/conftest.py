import logging
import signal

import pytest
from click.testing import CliRunner

from newsprism.app.cli import main
from tests.notifier.harness import NotifierHarness
from tests.notifier.servers import run_mail_server, run_receiver


@pytest.fixture
def receiver():
    with run_receiver() as server:
        yield server


@pytest.fixture
def mailbox():
    with run_mail_server() as mailbox:
        yield mailbox


@pytest.fixture
def harness(stages, receiver):
    return NotifierHarness(stages, receiver)


@pytest.fixture
def harness_per_database(open_stages, make_storage_options, receiver):
    """A harness on SQLite, and one on PostgreSQL."""
    return NotifierHarness(open_stages(**make_storage_options()), receiver)


@pytest.fixture
def invoke(monkeypatch, harness):
    """Run a command on the harness's state, leaving logging and signal handlers unchanged."""
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    monkeypatch.setenv("NEWSPRISM_STATE", str(harness.settings.state))
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))
