"""The notifier as a process of its own."""

import subprocess
import threading
from dataclasses import replace

import httpx
from sqlalchemy import select

from newsprism.app.runners.notifier import run_notifier
from newsprism.storage.schema.watches import messages
from scripts.kafka import find_free_port
from tests.harness.plain_client import wait_until
from tests.notifier.harness import get_titles
from tests.samples import COMMAND


def test_service_is_probed_and_completes_its_message_on_sigterm(harness):
    port = find_free_port()

    def get(path):
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False)

    def is_ready():
        assert process.poll() is None
        try:
            return get("/ready").is_success
        except httpx.ConnectError:
            return False

    harness.add_watch("Tesla")
    options = f"--state={harness.settings.state}", f"--webhook-url={harness.receiver.url}"
    with subprocess.Popen([*COMMAND, "notifier", f"--metrics-port={port}", *options]) as process:
        try:
            wait_until(is_ready)
            assert get("/live").is_success
            assert 'newsprism_stage_ready{stage="notifier"} 1.0' in get("/metrics").text
            harness.receiver.before_response = process.terminate
            harness.publish("Tesla profit")
            assert process.wait(120) == 0
        finally:
            process.kill()
    assert get_titles(harness.receiver.pop_posts()) == [["Tesla profit"]]
    with harness.database.read() as connection:
        assert connection.execute(select(messages)).all() == []


def test_service_without_destination_reports_progress_and_queues_nothing(harness):
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Tesla profit")
    stop = threading.Event()
    run_notifier(replace(harness.settings, webhook_url=None), stop, on_progress=stop.set)
    assert harness.get_status().waiting == {} and harness.receiver.pop_posts() == []
