"""Leases, which fence off a writer that another has replaced."""

from uuid import uuid4

from sqlalchemy import Connection

from newsprism.errors import LeaseLost
from newsprism.storage import properties


class Lease:
    """The right to write, which belongs to the process that acquired it last."""

    def __init__(self, connection: Connection, role: str) -> None:
        """Acquire the lease for `role`. `connection` must be in a write transaction."""
        self._role, self._token = role, uuid4().hex
        properties.write(connection, f"lease:{role}", self._token)

    def check(self, connection: Connection) -> None:
        """Raise `LeaseLost` if another process holds the lease. Call it in the transaction."""
        if properties.read(connection, f"lease:{self._role}", str) != self._token:
            raise LeaseLost(f"another {self._role} has taken over this state")
