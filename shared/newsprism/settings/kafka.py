"""Settings of the Kafka connection and of the services."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from newsprism.settings.base import SettingsGroup, setting
from newsprism.settings.common import FailureSettings

FIRST_METRICS_PORT = 9464
BATCH_SIZE = 256
GPU_BATCH_SIZE = 1024  # headlines that fill the token budget of one GPU inference


@dataclass(frozen=True, kw_only=True)
class BrokerSettings(SettingsGroup):
    """Settings of every command that connects to Kafka."""

    kafka: str = setting("127.0.0.1:9092", "Kafka brokers, as HOST:PORT[,HOST:PORT].")
    topic_prefix: str = setting("", "Prefix of the names of Kafka topics and consumer groups.")
    kafka_tls: bool = setting(False, "Use TLS. A CA or certificate file also turns it on.")
    kafka_ca_file: Path | None = setting(None, "CA certificates of the brokers, as PEM.")
    kafka_cert_file: Path | None = setting(None, "Client certificate for mutual TLS, as PEM.")
    kafka_key_file: Path | None = setting(None, "Client private key, if in a separate file.")
    kafka_username: str | None = setting(None, "SASL user name.")
    kafka_password: str | None = setting(None, "SASL password.", secret=True)
    kafka_sasl: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"] = setting(
        "SCRAM-SHA-512", "The SASL mechanism."
    )
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = setting(
        "lz4", "Codec of the records written. All are read."
    )
    partitions: int = setting(6, "Partitions of a new Kafka topic.", minimum=1)
    replication: int | None = setting(
        None, "Replication factor of a new Kafka topic; by default the broker's.", minimum=1
    )
    kafka_retention_days: float = setting(7.0, "Retention of a new Kafka topic.", minimum=0.01)


@dataclass(frozen=True, kw_only=True)
class ProbeSettings(SettingsGroup):
    """The settings of a service's metrics and health endpoints."""

    stall_seconds: float = setting(
        300.0, "A replica stalled this long loses its partitions and fails liveness.", minimum=1
    )
    metrics_host: str = setting("127.0.0.1", "Address of /metrics, /live and /ready.")
    metrics_port: int | None = setting(
        None,
        f"Metrics port; by default the first free from {FIRST_METRICS_PORT}.",
        minimum=0,
        maximum=65535,
    )


@dataclass(frozen=True, kw_only=True)
class KafkaSettings(BrokerSettings, FailureSettings, ProbeSettings):
    """Settings of `serve`."""

    batch_size: int | None = setting(
        None,
        f"Maximum records per batch; by default {BATCH_SIZE}, "
        f"or {GPU_BATCH_SIZE:,} for an embedder on a GPU.",
        minimum=1,
    )
    session_seconds: float = setting(15.0, "Session timeout of a consumer group.", minimum=2)
