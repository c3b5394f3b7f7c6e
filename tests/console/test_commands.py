import logging
import signal
import socket

import pytest
from click.testing import CliRunner

from newsprism.app.cli import main
from tests.console.consoles import run_console_process
from tests.harness.plain_client import wait_until
from tests.notifier.servers import run_receiver


@pytest.fixture
def invoke(monkeypatch):
    """Return a function that runs a command in-process, without changing logging or signals."""
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))


def test_one_command_loads_files_follows_feeds_and_alerts(site, tmp_path):
    (tmp_path / "news.csv").write_text("headline\nCentral bank raises rates\n")
    inputs = tmp_path / "news.csv", f"{site.url}/moved"
    options = "--state", tmp_path / "state", "--poll-seconds", 0.2, "--webhook-url"
    with run_receiver() as receiver, run_console_process(*inputs, *options, receiver.url) as client:
        client.post("/api/watches", json={"query": "Inondations"}).raise_for_status()
        site.titles = ["Inondations dans le Nord"]
        assert wait_until(receiver.pop_posts)[0]["articles"][0]["title"] == site.titles[0]
        assert "Following 1 feed" in client.get("/").text
        assert client.post("/api/label", json={"title": "Posted"}).json()["stored"]
        assert len(client.get("/api/articles").json()) == 3


def test_invalid_options_fail_at_startup(invoke, open_backend, tmp_path):
    def get_error_output(*arguments):
        result = invoke("console", "--port", 0, "--state", tmp_path / "state", *arguments)
        assert result.exit_code == 1
        return result.output

    assert "needs a token" in get_error_output("--host", "0.0.0.0")
    assert "no such file" in get_error_output(tmp_path / "absent.csv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "--port" in get_error_output("--port", listener.getsockname()[1])
    open_backend(articles=[])
    assert "another newsprism is labelling" in get_error_output("--ingest")
