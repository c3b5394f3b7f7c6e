"""`notifier`: the service that sends alerts and briefings."""

import click

from newsprism.app.cli.watches import NOTIFIER_SETTINGS
from newsprism.app.options import with_settings
from newsprism.settings import Settings
from newsprism.settings.kafka import ProbeSettings


@click.command()
@with_settings(*NOTIFIER_SETTINGS, ProbeSettings)
def notifier(settings: Settings) -> None:
    """Send alerts and briefings as a service, with /metrics, /live and /ready.

    Without a destination, it stays idle and healthy.
    """
    from newsprism.app.runners.monitoring.endpoint import serve_metrics
    from newsprism.app.runners.monitoring.stages import ProcessMetrics
    from newsprism.app.runners.notifier import run_until_signal

    process = ProcessMetrics(settings.stall_seconds)
    metrics = process.add_stage("notifier")

    def record_progress() -> None:
        metrics.record_poll(partitions=0)
        metrics.record_lag(0)

    with serve_metrics(process, settings):
        run_until_signal(settings, record_progress)


COMMANDS = [notifier]
