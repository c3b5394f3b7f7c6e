"""Lookup of outlets by publisher identity."""

import math
from collections.abc import Iterable

from newsprism.core.outlets import Outlet
from newsprism.text.publishers import UNKNOWN_PUBLISHER, identify_publisher


class OutletIndex:
    """Match by site or, where the outlet or the article has no site, by name."""

    def __init__(self, outlets: Iterable[Outlet] = ()) -> None:
        self.outlets: list[Outlet] = []
        self._by_identifier: dict[str, Outlet] = {}
        self._by_primary_identifier: dict[str, Outlet] = {}  # the site, or else the name
        for outlet in outlets:
            self.add_outlet(outlet)

    def add_outlet(self, outlet: Outlet) -> Outlet:
        """Add and return `outlet`, or return the earlier outlet that is the same publisher."""
        identifiers = identify_publisher(outlet.name, outlet.site)
        if existing := self._by_primary_identifier.get(identifiers[0]):
            return existing
        self.outlets.append(outlet)
        self._by_primary_identifier[identifiers[0]] = outlet
        for identifier in identifiers:
            self._by_identifier.setdefault(identifier, outlet)
        return outlet

    def find_outlet(self, publisher: str, source: str | None) -> Outlet | None:
        """Return the outlet of an article with the stored `publisher` and `source`."""
        if not self.outlets or publisher == UNKNOWN_PUBLISHER:
            return None
        identifiers = [publisher, *identify_publisher(source, publisher)]
        candidates = [*map(self._by_primary_identifier.get, identifiers)]
        if "." not in publisher:
            candidates += map(self._by_identifier.get, identifiers)
        return next(filter(None, candidates), None)


def get_outlet_rank(outlet: Outlet | None) -> tuple[float, float]:
    """Return a sort key: by tier, then by descending audience, with unlisted outlets last."""
    if outlet is None:
        return math.inf, math.inf
    return outlet.tier or math.inf, -(outlet.audience or 0)
