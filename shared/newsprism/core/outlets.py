"""An outlet, as a project's table describes it."""

from msgspec import Struct


class Outlet(Struct, frozen=True):
    name: str
    site: str | None = None  # a host name
    country: str | None = None  # ISO 3166-1 alpha-2
    tier: int | None = None  # 1 is the most important.
    audience: int | None = None
