"""The state's header: its identity, and the encoder of its vectors."""

from typing import Self
from uuid import uuid4

import msgspec
import numpy as np
from sqlalchemy import Connection

from newsprism.encoding.base import Profile
from newsprism.errors import NewsprismError, NoState
from newsprism.storage import properties


def generate_id() -> str:
    return uuid4().hex[:16]


class Header(msgspec.Struct):
    encoder: str
    fingerprint: str
    centre: bytes  # float32; stored so that rebuilding the encoder moves no cluster
    chance: float
    id: str = msgspec.field(default_factory=generate_id)  # Stages check that they share it.
    index_epoch: str = msgspec.field(default_factory=generate_id)  # A change rebuilds the indexes.
    epoch: str = msgspec.field(default_factory=generate_id)  # A change makes the stages reload.

    @classmethod
    def from_profile(cls, profile: Profile) -> Self:
        centre = profile.centre.astype("<f4").tobytes()
        return cls(profile.name, profile.fingerprint, centre, profile.chance)

    def build_profile(self) -> Profile:
        centre = np.frombuffer(self.centre, "<f4")
        return Profile(self.encoder, self.fingerprint, 0, centre, self.chance)

    def check_encoder(self, fingerprint: str, name: str = "another one") -> None:
        """Raise `NewsprismError` unless `fingerprint` is that of the state's encoder."""
        if fingerprint != self.fingerprint:
            raise NewsprismError(
                f"the state holds vectors of the encoder {self.encoder}, which cannot be compared "
                f"with those of {name}: give --encoder {self.encoder}, use a new --state, or "
                "convert this one with `newsprism reindex`"
            )


def find_header(connection: Connection) -> Header | None:
    """Return the header, or None if no stage has claimed the state yet."""
    return properties.read(connection, "header", Header)


def read_header(connection: Connection) -> Header:
    if header := find_header(connection):
        return header
    raise NoState("no articles are stored yet")


def write_header(connection: Connection, header: Header) -> None:
    properties.write(connection, "header", header)


def claim_encoder(connection: Connection, profile: Profile) -> None:
    """Record `profile` in a new state, or check that it matches an existing state's encoder."""
    if header := find_header(connection):
        header.check_encoder(profile.fingerprint, profile.name)
    else:
        write_header(connection, Header.from_profile(profile))


def renew_epoch(connection: Connection) -> None:
    """Invalidate the caches of running stages."""
    write_header(connection, msgspec.structs.replace(read_header(connection), epoch=generate_id()))
