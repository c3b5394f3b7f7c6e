"""Structured logs on standard error: JSON lines, or aligned text on a terminal.

Modules log through the standard library, with fields as `extra`, so that a program that uses the
Python API controls its own logging.
"""

import logging
import sys


def configure_logs(level: str) -> None:
    """Send newsprism's logs at `level`, and libraries' warnings, through one renderer."""
    import structlog

    renderer = (
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(ensure_ascii=False)
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=renderer,
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.format_exc_info,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("newsprism").setLevel(level.upper())
