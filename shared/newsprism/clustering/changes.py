"""The engine's typed changes, from which a stage derives its writes and its events."""

from typing import Generic

import msgspec

from newsprism.clustering.member import Member
from newsprism.clustering.records import R


class Change(msgspec.Struct, Generic[R], frozen=True):
    # The record is mutable, so the other fields keep the values at the time of the change.
    record: R
    size: int
    sequence: int
    time: int  # of the article that caused the change


class Created(Change[R], frozen=True):
    """The cluster is new."""


class Joined(Change[R], frozen=True):
    """The cluster has a new member, or the new text of an edited one."""

    member: Member
    score: float


class Merged(Change[R], frozen=True):
    """The cluster has absorbed a younger one."""

    absorbed: R


class Reassigned(Change[R], frozen=True):
    """`members` have moved to the cluster from `origin`."""

    origin: R
    members: list[Member]


class Closed(Change[R], frozen=True):
    """The cluster is no longer live."""
