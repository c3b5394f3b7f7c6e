"""TLS and SASL against the real broker, and one clear line when it cannot be reached."""

import asyncio
import socket
from dataclasses import replace

import pytest

from newsprism.app.runners.kafka.connection import connect
from newsprism.errors import NewsprismError
from scripts.kafka import find_free_port
from tests.app.runners.kafka.fakes import (
    FakeStage,
    RunningServices,
    make_embedder_spec,
    make_headlines,
    read_labeled_ids,
)
from tests.harness.fleet import run_command
from tests.harness.plain_client import wait_until
from tests.kafka_broker import PASSWORD, USER


@pytest.fixture
def secure_settings(kafka, broker):
    return replace(
        kafka,
        kafka=f"127.0.0.1:{broker.listeners['SASL_SSL']}",
        kafka_ca_file=broker.directory / "certificate.pem",
        kafka_username=USER,
        kafka_password=PASSWORD,
    )


def get_connection_error(settings, **changes):
    async def attempt():
        async with connect(replace(settings, **changes), []):
            pass

    with pytest.raises(NewsprismError) as raised:
        asyncio.run(attempt())
    return str(raised.value)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_service_works_over_sasl_and_tls(secure_settings, plain_client, mechanism):
    with RunningServices(secure_settings, make_embedder_spec(FakeStage()), kafka_sasl=mechanism):
        plain_client.send(make_headlines(2))
        wait_until(lambda: not plain_client.count_uncommitted("embedder"))
    assert read_labeled_ids(plain_client) == ["0", "1"]


def test_service_works_over_mutual_tls(kafka, broker, plain_client):
    certificate, key = broker.directory / "certificate.pem", broker.directory / "key.pem"
    settings = replace(
        kafka, kafka=f"127.0.0.1:{broker.listeners['SSL']}", kafka_ca_file=certificate
    )
    assert "TLS and SASL options" in get_connection_error(settings)

    with RunningServices(
        settings, make_embedder_spec(FakeStage()), kafka_cert_file=certificate, kafka_key_file=key
    ):
        plain_client.send(make_headlines(1))
        wait_until(lambda: read_labeled_ids(plain_client) == ["0"])


def test_authentication_error_omits_the_password(secure_settings):
    result = run_command(
        replace(secure_settings, kafka_password="hunter2", log_level="debug"), "serve", "gate"
    )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "Authentication failed" in line
    assert "hunter2" not in line


def test_connection_errors_name_their_cause(secure_settings, tmp_path):
    assert "certificate verify failed" in get_connection_error(
        secure_settings, kafka_ca_file=None, kafka_tls=True
    )
    assert "TLS and SASL options" in get_connection_error(secure_settings, kafka_ca_file=None)
    assert "SASL" in get_connection_error(secure_settings, kafka_username=None, kafka_password=None)
    assert "together" in get_connection_error(secure_settings, kafka_password=None)
    assert "absent.pem" in get_connection_error(
        secure_settings, kafka_ca_file=tmp_path / "absent.pem"
    )
    assert "HOST:PORT" in get_connection_error(secure_settings, kafka="127.0.0.1:nine")
    assert "HOST:PORT" in get_connection_error(secure_settings, kafka="kafka://127.0.0.1:1")


def test_unresponsive_port_times_out(settings, monkeypatch):
    monkeypatch.setattr("newsprism.app.runners.kafka.connection.PROBE_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        assert "no answer" in get_connection_error(
            settings, kafka=f"127.0.0.1:{unresponsive_server.getsockname()[1]}"
        )


@pytest.mark.parametrize("line", ["serve all", "produce -", "consume", "dead-letters list"])
def test_unreachable_broker_is_reported_in_one_line(settings, line, tmp_path):
    unreachable = replace(settings, kafka=f"127.0.0.1:{find_free_port()}")
    result = run_command(unreachable, *line.split(), input="", cwd=tmp_path)
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert message.startswith(
        f"Error: cannot reach Kafka at {unreachable.kafka}: nothing listens there"
    )
    assert list(tmp_path.iterdir()) == []
