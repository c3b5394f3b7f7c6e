"""The cluster memberships of one batch's articles, before the batch is written."""

from collections.abc import Callable
from typing import Generic

from newsprism.clustering.changes import Joined, Reassigned
from newsprism.clustering.engine import Engine
from newsprism.clustering.member import Member
from newsprism.clustering.records import R
from newsprism.storage.clusters import Membership


class Placements(Generic[R]):
    """An overlay of the engine's changes on the stored memberships of a batch's articles."""

    def __init__(self, engine: Engine[R], stored: dict[str, Membership]) -> None:
        self.stored = stored
        self._engine = engine
        self._added: dict[str, Membership] = {}
        self._moved: dict[str, Membership] = {}
        self._changes_read = 0

    def find(self, key: str) -> Membership | None:
        """Return the current membership of the batch's article `key`, if any."""
        self._read_changes()
        membership = self._added.get(key) or self.stored.get(key)
        return membership and membership._replace(cluster=self.locate(membership))

    def locate(self, membership: Membership) -> str:
        """Return the id of the cluster that the member of `membership` is in now."""
        self._read_changes()
        return self.resolve_id(self._moved.get(membership.member.key, membership).cluster)

    def list_members(
        self, id: str, load_stored: Callable[[list[str]], list[Membership]]
    ) -> list[Member]:
        """Return all current members of the cluster `id`, oldest first."""
        self._read_changes()
        absorbed_ids = [absorbed for absorbed, target in self.get_merges().items() if target == id]
        stored = {
            membership.member.key: membership for membership in load_stored([id, *absorbed_ids])
        }
        candidates = (stored | self._moved | self._added).values()
        members = (candidate.member for candidate in candidates if self.locate(candidate) == id)
        return sorted(members, key=lambda member: (member.sequence, member.key))

    def resolve_id(self, id: str) -> str:
        """Return the id that the cluster `id` has after the batch's merges."""
        while (record := self._engine.modified.get(id)) and record.merged_into:
            id = record.merged_into
        return id

    def get_added(self) -> dict[str, Membership]:
        """Return the memberships that the batch has added or edited, by key."""
        self._read_changes()
        return {key: membership for key in self._added if (membership := self.find(key))}

    def get_moves(self) -> dict[str, str]:
        """Return the current cluster id of each reassigned member, by key."""
        self._read_changes()
        return {key: self.resolve_id(moved.cluster) for key, moved in self._moved.items()}

    def get_merges(self) -> dict[str, str]:
        """Return the current cluster id of each merged cluster, by its old id."""
        modified = self._engine.modified.items()
        return {id: self.resolve_id(id) for id, record in modified if record.merged_into}

    def _read_changes(self) -> None:
        changes = self._engine.changes
        for change in changes[self._changes_read :]:
            match change:
                case Joined(member=member, score=score):
                    score = round(min(score, 1.0), 3)
                    self._added[member.key] = Membership(change.record.id, score, member)
                    self._moved.pop(member.key, None)
                case Reassigned(members=members):
                    for member in members:
                        self._moved[member.key] = Membership(change.record.id, 0.0, member)
        self._changes_read = len(changes)
