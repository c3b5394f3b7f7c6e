"""Metrics of bounded cardinality, for labels whose values come from the input."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

MAX_VALUES, OVERFLOW_LABEL = 200, "(other)"
TOP_COUNT = 20
MAX_LABEL_LENGTH = 120  # characters


class BoundedCounter:
    """A counter by one label. Values past the first `MAX_VALUES` are counted together."""

    def __init__(self, counter: Counter) -> None:
        self._counter = counter
        self._values: set[str] = set()

    def increment(self, value: str) -> None:
        value = value[:MAX_LABEL_LENGTH]
        if len(self._values) < MAX_VALUES:
            self._values.add(value)
        self._counter.labels(value if value in self._values else OVERFLOW_LABEL).inc()


class TopGauge(Collector):
    """A gauge of the largest or the latest `TOP_COUNT` entries, each with an id and a name."""

    def __init__(self, name: str, help: str, registry: CollectorRegistry, *, largest: bool) -> None:
        self._name, self._help, self._largest = f"newsprism_{name}", help, largest
        self._entries: dict[str, tuple[str, int]] = {}
        registry.register(self)

    def put(self, id: str, name: str, value: int) -> None:
        entries = self._entries
        entries.pop(id, None)
        entries[id] = name, value
        if len(entries) > TOP_COUNT:
            oldest = next(iter(entries))
            del entries[min(entries, key=lambda id: entries[id][1]) if self._largest else oldest]

    def update(self, id: str, name: str, value: int) -> None:
        """Update the entry `id` if it exists."""
        if id in self._entries:
            self._entries[id] = name, value

    def remove(self, id: str) -> None:
        self._entries.pop(id, None)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(self._name, self._help, labels=["id", "name"])
        for id, (name, value) in self._entries.copy().items():  # Another thread writes to it.
            family.add_metric([id[:MAX_LABEL_LENGTH], name[:MAX_LABEL_LENGTH]], value)
        yield family
