"""The script behind `make kafka-up` and `make kafka-down`."""

import subprocess
import sys

from scripts import kafka


def run_script(action, directory, port):
    command_line = [
        sys.executable,
        kafka.__file__,
        action,
        "--directory",
        directory,
        "--port",
        str(port),
    ]
    return subprocess.run(command_line, capture_output=True, text=True, timeout=60)


def test_up_is_idempotent_and_reports_a_port_in_use(broker, tmp_path):
    assert "already up" in run_script("up", broker.directory, broker.port).stdout
    result = run_script("up", tmp_path, broker.port)
    assert result.returncode == 1
    assert result.stderr == f"Error: port {broker.port} is in use by another program\n"


def test_down_does_not_kill_a_process_that_reused_the_pid(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other_process:
        (tmp_path / "pid").write_text(str(other_process.pid))
        assert run_script("down", tmp_path, kafka.find_free_port()).returncode == 0
        assert other_process.poll() is None
