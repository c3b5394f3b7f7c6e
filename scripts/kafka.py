"""A real Apache Kafka broker on loopback, run from its Maven artifacts. Needs Java 17 and Maven."""

import argparse
import base64
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

POM = Path(__file__).with_name("kafka.pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
# A small heap and only the C1 compiler, because the broker shares the machine with the services.
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
WARN_LOG_LEVEL = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
TIMEOUT_SECONDS = 120  # to start or stop

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "num.network.threads": 1,
    "num.io.threads": 2,
}


class BrokerError(Exception):
    """The broker could not be downloaded, started or stopped."""


def find_missing_tools():
    return [tool for tool in ("java", "mvn") if not shutil.which(tool)]


def fetch_jars():
    """Return the directory of Kafka's jars, downloaded once per user."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "newsprism"
    directory = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not directory.exists():
        print("Downloading Apache Kafka with Maven (once)...", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as temporary:
            _run_command(
                "mvn", "-q", "-B", "-f", POM, COPY_JARS, f"-DoutputDirectory={temporary}/jars"
            )
            if not directory.exists():  # Another process may have finished first.
                Path(temporary, "jars").rename(directory)
    return directory


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    """A single-node cluster whose data, configuration and log are in `directory`.

    `listeners` maps additional security protocols to ports, and `users` holds SCRAM credentials.
    """

    def __init__(self, directory, port=None, *, listeners=None, properties=None, users=()):
        self.directory = Path(directory).resolve()
        self.port = port or find_free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.listeners = {"PLAINTEXT": self.port, **(listeners or {})}
        self._properties = properties or {}
        self._users = users
        self._config = self.directory / "server.properties"
        self._pid_file = self.directory / "pid"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    @property
    def pid(self):
        """The running broker's process id, or None. Another process may have reused the id."""
        if not self._pid_file.exists():
            return None
        pid = self._pid_file.read_text()
        result = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True)
        return int(pid) if os.fsencode(self._config) in result.stdout else None

    def start(self, detached=False):
        """Start the broker and wait until it is ready. A `detached` broker survives Ctrl-C."""
        if missing := find_missing_tools():
            raise BrokerError(f"{' and '.join(missing)} not found: install Java 17 and Maven")
        if not _is_port_free(self.port):
            raise BrokerError(f"port {self.port} is in use by another program")
        java = [*JAVA, "-cp", f"{fetch_jars()}/*"]
        self._configure(java)
        log = self.directory / "kafka.log"
        startup_log_level = "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"
        with log.open("w") as output:
            command = [*java, WARN_LOG_LEVEL, startup_log_level, "kafka.Kafka", self._config]
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=detached,
            )
        self._pid_file.write_text(str(process.pid))
        _wait_until(lambda: "Kafka Server started" in log.read_text() or process.poll() is not None)
        if process.poll() is not None:
            raise BrokerError(f"Kafka did not start; see {log}")

    def stop(self, signal_number=signal.SIGTERM):
        if pid := self.pid:
            os.kill(pid, signal_number)
            _wait_until(lambda: not self.pid and _is_port_free(self.port))

    def _configure(self, java):
        clients = ",".join(f"{name}://127.0.0.1:{port}" for name, port in self.listeners.items())
        controller = f"127.0.0.1:{find_free_port()}"
        properties = SINGLE_NODE | {
            "log.dirs": self.directory / "data",
            "listeners": f"{clients},CONTROLLER://{controller}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in self.listeners)]
            ),
            "controller.quorum.voters": f"1@{controller}",
            **self._properties,
        }
        self.directory.mkdir(parents=True, exist_ok=True)
        text = "".join(f"{name}={value}\n" for name, value in properties.items())
        self._config.write_text(_escape_properties(text))
        if not (self.directory / "data" / "meta.properties").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            options = [f"--cluster-id={cluster}", *(f"--add-scram={user}" for user in self._users)]
            _run_command(
                *java,
                WARN_LOG_LEVEL,
                "kafka.tools.StorageTool",
                "format",
                "-c",
                self._config,
                *options,
            )


def _escape_properties(text):
    """Escape non-ASCII characters, because Java reads a properties file as Latin-1."""
    units = memoryview(text.encode("utf-16")[2:]).cast("H")
    return "".join(chr(unit) if unit < 128 else f"\\u{unit:04x}" for unit in units)


def _run_command(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise BrokerError(f"{command[0]} failed:\n{(result.stdout + result.stderr)[-2000:]}")


def _is_port_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BrokerError(f"Kafka did not start or stop within {TIMEOUT_SECONDS} seconds")
        time.sleep(0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["up", "down"])
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--directory", default=POM.parent.parent / ".kafka", help="data directory")
    options = parser.parse_args()
    broker = Broker(options.directory, options.port)
    try:
        if options.action == "down":
            broker.stop()
            print(f"Kafka is down. Its data is kept in {broker.directory}")
        elif broker.pid:
            print(f"Kafka is already up, from {broker.directory}")
        else:
            broker.start(detached=True)
            print(f"Kafka is up on {broker.address}")
    except BrokerError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
