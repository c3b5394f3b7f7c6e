"""The lifecycle of a service process: start-up checks, processing and graceful shutdown."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Sequence

from newsprism.app.runners.kafka.channels import Channels
from newsprism.app.runners.kafka.connection import connect
from newsprism.app.runners.kafka.service import Service, ServiceSpec
from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.errors import NewsprismError
from newsprism.settings import Settings

log = logging.getLogger(__name__)

DRAIN_TIMEOUT = 45  # seconds


async def check_broker(
    specs: Sequence[ServiceSpec], channels: Channels, settings: Settings
) -> None:
    """Create the topics, and validate their partition counts before the models load."""
    async with connect(settings, channels.values()) as connection:
        for spec in specs:
            topic = channels[spec.takes[0]].topic
            if spec.single_writer and (count := connection.partitions[topic]) != 1:
                raise NewsprismError(
                    f"{topic} has {count} partitions, but the {spec.name} needs one, so that one "
                    "replica writes: delete that topic, and `serve` will recreate it"
                )


async def run_services(
    specs: Sequence[ServiceSpec],
    channels: Channels,
    settings: Settings,
    metrics: ProcessMetrics,
    stop: asyncio.Event,
) -> None:
    """Run until `stop` is set or a service fails. Each then commits its batches in progress."""
    services = [Service(spec, channels, settings, metrics.add_stage(spec.name)) for spec in specs]
    tasks = [asyncio.create_task(service.run()) for service in services]
    for task in tasks:
        task.add_done_callback(lambda _: stop.set())
    await stop.wait()
    metrics.draining = True
    log.info("draining")
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    for task in tasks:
        if not task.cancelled():
            task.result()


def install_signal_handlers() -> asyncio.Event:
    """Return an event that SIGTERM or Ctrl-C sets.

    A second signal, or a drain longer than `DRAIN_TIMEOUT`, exits the process immediately.
    """
    stop = asyncio.Event()

    def handle_signal() -> None:
        deadline = threading.Timer(0 if stop.is_set() else DRAIN_TIMEOUT, _exit_now)
        deadline.daemon = True
        deadline.start()
        stop.set()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, handle_signal)
    return stop


def _exit_now() -> None:
    log.error("stopping without a drain; the batch in progress will be read again")
    os._exit(1)
