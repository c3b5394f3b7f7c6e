"""Run the notifier as a process of its own."""

import logging
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from newsprism.app.alerting import get_translate_function
from newsprism.app.wiring import Wiring
from newsprism.errors import NoState, Unavailable
from newsprism.notifier.destinations import create_destinations
from newsprism.notifier.service import Notifier
from newsprism.settings import Settings

log = logging.getLogger(__name__)

STATE_POLL_INTERVAL = 1.0  # seconds


def run_until_signal(settings: Settings, on_progress: Callable[[], None] = lambda: None) -> None:
    """Run until SIGTERM or SIGINT. The message in progress is completed, so it is not resent."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stop = Event()
    with suppress(KeyboardInterrupt), ThreadPoolExecutor(1) as executor:
        try:
            executor.submit(run_notifier, settings, stop, on_progress).result()
        finally:
            stop.set()


def run_notifier(settings: Settings, stop: Event, on_progress: Callable[[], None]) -> None:
    """Run until `stop` is set. Without a destination, match nothing and only report progress."""
    if not create_destinations(settings):
        log.warning("neither --destination nor --webhook-url is set; the notifier is idle")
        while not stop.wait(STATE_POLL_INTERVAL):
            on_progress()
    with Wiring(settings) as wiring:
        if _wait_for_state(wiring, stop):
            translate = get_translate_function(wiring)
            notifier = Notifier(
                wiring.state,
                settings,
                wiring.embed,
                translate,
                on_progress=on_progress,
                tag=wiring.tag_mentions,
            )
            notifier.register()
            notifier.run(stop)


def _wait_for_state(wiring: Wiring, stop: Event) -> bool:
    """Wait until a concurrent `run` or `serve` has created the state. Return False on `stop`."""
    is_logged = False
    while not stop.is_set():
        try:
            wiring.open_state(create=False)
            return True
        except (NoState, Unavailable) as error:
            if not is_logged:
                log.warning("waiting for the state", extra={"reason": str(error)})
            is_logged = True
        stop.wait(STATE_POLL_INTERVAL)
    return False
