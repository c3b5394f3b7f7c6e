"""A pytest plugin: one real broker for the session, and a topic prefix for each test."""

import shutil
import subprocess
import uuid
from dataclasses import replace

import pytest

from scripts.kafka import Broker, find_free_port, find_missing_tools

USER, PASSWORD = "desk", "only-for-tests"
LOGIN = "org.apache.kafka.common.security.{} required {};"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Assign xdist groups: one for all tests that use the broker, and one per directory.

    Thus the broker and each directory's shared fixtures are created only once.
    """
    for item in items:
        group = "kafka" if "broker" in item.fixturenames else item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def broker(tmp_path_factory, missing_tool):
    """Yield a broker with PLAINTEXT at `address`, and SASL_SSL and mutual TLS in `listeners`."""
    if missing := find_missing_tools() + ([] if shutil.which("openssl") else ["openssl"]):
        missing_tool(f"the Kafka tests need {' and '.join(missing)}")
    directory = tmp_path_factory.mktemp("kafka")
    scram = LOGIN.format("scram.ScramLoginModule", "")
    with Broker(
        directory,
        listeners={"SASL_SSL": find_free_port(), "SSL": find_free_port()},
        users=[f"SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)],
        properties=_create_certificate(directory)
        | {
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.plain.sasl.jaas.config": LOGIN.format(
                "plain.PlainLoginModule", f'user_{USER}="{PASSWORD}"'
            ),
        },
    ) as kafka_broker:
        yield kafka_broker


def make_isolated_settings(broker, settings):
    """Return `settings` with a unique prefix for topics and consumer groups."""
    prefix = f"{uuid.uuid4().hex[:8]}."
    return replace(
        settings, kafka=broker.address, topic_prefix=prefix, partitions=2, session_seconds=4
    )


@pytest.fixture
def kafka(broker, settings):
    return make_isolated_settings(broker, settings)


@pytest.fixture
def plain_client(kafka):
    from tests.harness.plain_client import PlainClient

    with PlainClient(kafka) as client:
        yield client
        client.delete_topics()  # Fewer topics make metadata requests and restarts faster.


def _create_certificate(directory):
    """Create one self-signed certificate for CA, broker and client, and return the properties."""
    certificate, key, both = (directory / f"{name}.pem" for name in ("certificate", "key", "both"))
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=tests"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", *request.split(), *names, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
    }
