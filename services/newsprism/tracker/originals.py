"""Looks up an article's original by fingerprint, in the database and in the current batch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from newsprism.clustering.member import Member
from newsprism.storage.clusters import Membership
from newsprism.tracker.copies import (
    MAX_DELAY_SECONDS,
    compute_content_hashes,
    compute_fingerprints,
    create_fingerprint,
    get_precedence,
    is_copy,
)

# A fingerprint of this many originals comes from boilerplate, and no more are stored under it.
MAX_ORIGINALS = 8


class OriginalIndex:
    """An index from fingerprints to the articles that are not copies. It lasts for one batch."""

    def __init__(
        self,
        members: Sequence[Member],
        find_keys: Callable[[set[int]], Iterable[Sequence[Any]]],
        read_memberships: Callable[[set[str]], dict[str, Membership]],
    ) -> None:
        """Load the stored candidates for `members`. `find_keys` returns (fingerprint, key) rows."""
        self.added: dict[str, set[int]] = defaultdict(set)  # fingerprints to store, by key
        # Each pair is a stored former original and the earlier article that replaces it.
        self.replaced: list[tuple[Membership, Member]] = []
        self._search_fingerprints = {
            id(member): _compute_search_fingerprints(member) for member in members
        }
        fingerprints = {value for values in self._search_fingerprints.values() for value in values}
        self._keys: dict[int, set[str]] = defaultdict(set)
        self._copy_keys: set[str] = set()
        for fingerprint, key in find_keys(fingerprints):
            self._keys[fingerprint].add(key)
        self.stored = read_memberships(set().union(*self._keys.values()))

    def find(
        self, member: Member, find_membership: Callable[[str], Membership | None]
    ) -> Membership | None:
        """Return the earliest other original that is the same report as `member`."""
        keys = {
            key
            for value in self._search_fingerprints[id(member)]
            for key in self._keys.get(value, ())
        }
        others = (
            find_membership(key) or self.stored[key]
            for key in keys - self._copy_keys - {member.key}
        )
        matches = (other for other in others if is_copy(member, other.member))
        return min(matches, key=lambda other: get_precedence(other.member), default=None)

    def add(self, member: Member) -> None:
        self._copy_keys.discard(member.key)
        for value in compute_fingerprints(member):
            if len(self._keys[value] - self._copy_keys) < MAX_ORIGINALS:
                self._keys[value].add(member.key)
                self.added[member.key].add(value)

    def mark_copy(self, key: str) -> None:
        self._copy_keys.add(key)

    def replace(self, former: Membership, original: Member, was_stored: bool) -> None:
        """Record that `former` is a copy of the earlier article `original`."""
        key = former.member.key
        self.mark_copy(key)
        self.replaced = [(old, original if new.key == key else new) for old, new in self.replaced]
        if was_stored:
            self.replaced.append((former, original))


def _compute_search_fingerprints(member: Member) -> list[int]:
    """Return the fingerprints under which an original or a copy of `member` may be stored."""
    times = member.time - MAX_DELAY_SECONDS, member.time + MAX_DELAY_SECONDS
    return [
        create_fingerprint(value, time)
        for value in compute_content_hashes(member)
        for time in times
    ]
