"""Running services as subprocesses of `newsprism serve`."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from dataclasses import fields
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from newsprism.app.runners.topology import NODES
from newsprism.settings.base import get_variable_name
from tests.harness.plain_client import wait_until

STAGES = [node.name for node in NODES]
NEWSPRISM = [sys.executable, "-m", "newsprism.app"]
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def build_environment(settings):
    """Return this process's variables, with the settings as `NEWSPRISM_*`."""
    changed = [
        field for field in fields(settings) if getattr(settings, field.name) != field.default
    ]
    variables = {get_variable_name(field): str(getattr(settings, field.name)) for field in changed}
    return os.environ | variables


def run_command(settings, *arguments, **options):
    """Run a command to its end with these settings."""
    command_line = [*NEWSPRISM, *map(str, arguments)]
    return subprocess.run(
        command_line, env=build_environment(settings), capture_output=True, text=True, **options
    )


def http_get(port, path):
    """Return the status and text of a page on a service's own port."""
    try:
        with _OPENER.open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""


class Replica:
    def __init__(self, stages, settings, log, program):
        self.stages, self.log = stages, log
        with log.open("w") as output:
            command_line = [*program, "serve", *stages, "--metrics-port", "0"]
            self.process = subprocess.Popen(
                command_line,
                env=build_environment(settings),
                cwd=log.parent,
                stdout=output,
                stderr=output,
            )

    @property
    def port(self):
        """Return the port of its metrics and health checks."""
        return int(
            wait_until(
                lambda: self.check_running() and re.search(r'"port": (\d+)', self.read_log())
            )[1]
        )

    def read_log(self):
        return self.log.read_text()

    def check_running(self):
        if self.process.poll() is not None:
            raise RuntimeError(
                f"{self.stages} ended with {self.process.returncode}:\n{self.read_log()}"
            )
        return True

    def is_ready(self):
        try:
            return self.check_running() and http_get(self.port, "/ready")[0] == 200
        except (TimeoutError, ConnectionError):  # It is loading on a busy machine, or has ended.
            return False

    def get_metric(self, name, **labels):
        """Return the sum of the samples that have these labels."""
        families = text_string_to_metric_families(http_get(self.port, "/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        return sum(
            sample.value
            for sample in samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def count_partitions(self):
        return self.get_metric("newsprism_stage_partitions")

    def cpu_seconds(self):
        return self.get_metric("process_cpu_seconds_total")

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


class Fleet:
    """Replicas that share `settings` and log to `directory`. Exiting the block kills them."""

    def __init__(self, settings, directory):
        self.settings, self.directory = settings, Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.replicas = []
        self._start_count = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for replica in list(self.replicas):
            self.stop(replica, signal.SIGKILL)

    def start(self, *stages, program=NEWSPRISM):
        """Start one process for these stages."""
        self._start_count += 1
        log = self.directory / f"{self._start_count}-{'-'.join(stages)}.log"
        self.replicas.append(Replica(stages, self.settings, log, program))
        return self.replicas[-1]

    def start_each(self, stages=STAGES):
        """Start a process for each stage, all at once, and wait until they are ready."""
        for stage in stages:
            self.start(stage)
        self.wait_until_ready()

    def wait_until_ready(self):
        for replica in self.replicas:
            wait_until(replica.is_ready, 900)

    def get_replicas(self, stage):
        return [replica for replica in self.replicas if stage in replica.stages]

    def stop(self, replica, signal_number=signal.SIGTERM):
        """Stop a replica, and return its exit status."""
        self.replicas.remove(replica)
        replica.process.send_signal(signal_number)
        return replica.process.wait(120)

    def wait_until(self, condition, timeout=300, poll_interval=0.2):
        """Poll `condition`, but raise immediately with its log if a replica exits."""
        return wait_until(
            lambda: all(replica.check_running() for replica in self.replicas) and condition(),
            timeout,
            poll_interval,
        )

    def run(self, *arguments):
        """Return the JSON Lines that a command prints, given the fleet's settings."""
        result = run_command(self.settings, *arguments, cwd=self.directory)
        if result.returncode:
            raise RuntimeError(f"{arguments} failed: {result.stderr}")
        return [json.loads(line) for line in result.stdout.split("\n") if line.startswith("{")]
