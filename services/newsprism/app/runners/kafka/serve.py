"""The entry point of `serve`, which runs the topology on Kafka."""

import asyncio
import threading
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from newsprism.app.preloading import preload_modules
from newsprism.app.runners.kafka.channels import create_channels
from newsprism.app.runners.kafka.lifecycle import (
    check_broker,
    install_signal_handlers,
    run_services,
)
from newsprism.app.runners.kafka.service import ServiceSpec
from newsprism.app.runners.monitoring.endpoint import serve_metrics
from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.app.runners.topology import NODES, Node
from newsprism.app.wiring import Wiring
from newsprism.core.arrays import limit_blas_threads
from newsprism.core.stage import Stage
from newsprism.settings import Settings
from newsprism.settings.kafka import BATCH_SIZE, GPU_BATCH_SIZE

DEFAULT_STATE = Path("state")


def serve_stages(names: Collection[str], settings: Settings) -> None:
    """Run the stages in `names` in this process until a stop signal."""
    if not settings.has_storage:
        settings = replace(settings, state=DEFAULT_STATE)  # Offsets persist, so the state must too.
    channels = create_channels(settings.topic_prefix)
    metrics = ProcessMetrics(settings.stall_seconds)

    async def run_until_signal(specs: list[ServiceSpec]) -> None:
        await run_services(specs, channels, settings, metrics, install_signal_handlers())

    with Wiring(settings) as wiring, limit_blas_threads():
        specs = build_service_specs(names, wiring, metrics)
        asyncio.run(check_broker(specs, channels, settings))
        preload_modules(names)
        if "tracker" in names:
            from newsprism.app.runners.monitoring.state import StateCollector

            metrics.registry.register(StateCollector(lambda: wiring.state))
        with serve_metrics(metrics, settings):
            asyncio.run(run_until_signal(specs))


def build_service_specs(
    names: Collection[str], wiring: Wiring, metrics: ProcessMetrics
) -> list[ServiceSpec]:
    build_lock = threading.Lock()  # Stages are built on their own threads, and share components.

    def build_stage(name: str) -> Stage[Any]:
        with build_lock:
            stage = wiring.create_stage(name)
            if name == "embedder":
                metrics.encoder.labels(wiring.encoder.profile.name, wiring.encoder.provider).set(1)
            return stage

    def build_spec(node: Node) -> ServiceSpec:
        service = ServiceSpec(
            node.name, node.takes, partial(build_stage, node.name), node.single_writer
        )
        if node.name != "embedder":
            return service
        # With two batches in progress, one's text is prepared while the other is in the encoder.
        batch_size = GPU_BATCH_SIZE if wiring.settings.device == "cuda" else BATCH_SIZE
        return replace(service, concurrency=2, default_batch_size=batch_size)

    return [build_spec(node) for node in NODES if node.name in names]
