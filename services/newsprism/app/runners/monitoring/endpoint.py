"""The HTTP server of /metrics, /live and /ready, on a thread independent of the stages."""

import errno
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler, disable_created_metrics

from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.errors import NewsprismError
from newsprism.settings.kafka import FIRST_METRICS_PORT, KafkaSettings

log = logging.getLogger(__name__)


@contextmanager
def serve_metrics(metrics: ProcessMetrics, settings: KafkaSettings) -> Iterator[int]:
    """Serve `metrics` until the block exits, and yield the port."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    with _bind_server(
        _create_handler(metrics), settings.metrics_host, settings.metrics_port
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        port = server.server_port
        log.info("serving metrics", extra={"host": settings.metrics_host, "port": port})
        try:
            yield port
        finally:
            server.shutdown()


def _create_handler(metrics: ProcessMetrics) -> type[MetricsHandler]:
    checks = {"/live": metrics.is_live, "/ready": metrics.is_ready}

    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = 10  # seconds, for an idle client

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
                return
            self.send_response(404 if path not in checks else 200 if checks[path]() else 503)
            self.send_header("Content-Length", "0")
            self.end_headers()

    return Handler


def _bind_server(handler: type[MetricsHandler], host: str, port: int | None) -> ThreadingHTTPServer:
    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    for candidate in (
        range(FIRST_METRICS_PORT, FIRST_METRICS_PORT + 100) if port is None else [port]
    ):
        try:
            return Server((host, candidate), handler)
        except OSError as error:
            message = f"cannot serve metrics on {host}:{candidate}: {error.strerror}"
            if error.errno != errno.EADDRINUSE:
                break
    raise NewsprismError(f"{message}; see --metrics-host and --metrics-port")
