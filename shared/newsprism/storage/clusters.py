"""The tables of topics or stories, and of their members."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, select, update

from newsprism.clustering.cluster import SAMPLE_SIZE
from newsprism.clustering.member import Member
from newsprism.clustering.records import R, StoryRecord, TopicRecord
from newsprism.clustering.working_set import ClusterSummary
from newsprism.core.arrays import pack_vector, unpack_vector
from newsprism.storage import schema
from newsprism.storage.schema import vectors
from newsprism.storage.statements import AnyRow, select_in, upsert_rows

MAX_UNSUMMARISED_SIZE = 4  # This many members load as quickly as a summary does.

_decode_member = msgspec.msgpack.Decoder(Member).decode


class Membership(NamedTuple):
    cluster: str
    score: float
    member: Member


class ClusterTables(Generic[R]):
    def __init__(self, record_type: type[R], clusters: Table, members: Table) -> None:
        self.name = clusters.name
        self.clusters, self.members = clusters, members
        self._record_type = record_type
        self._json_decoders = {
            field.name: msgspec.json.Decoder(field.type)
            for field in msgspec.structs.fields(record_type)
            if field.default_factory is list
        }
        self._members_with_vectors = select(members, vectors.c.vector).join(
            vectors, vectors.c.key == members.c.key
        )

    def get(self, connection: Connection, ids: Iterable[str]) -> dict[str, R]:
        return {record.id: record for record, _ in self.get_with_summaries(connection, ids)}

    def resolve(self, connection: Connection, ids: Iterable[str]) -> dict[str, R]:
        """Return the cluster that each existing id in `ids` refers to after any merges."""
        records = self.get(connection, ids)
        targets = {id: record.merged_into for id, record in records.items() if record.merged_into}
        resolved = self.resolve(connection, set(targets.values())) if targets else {}
        unmerged = {id: record for id, record in records.items() if id not in targets}
        return unmerged | {
            id: resolved[target] for id, target in targets.items() if target in resolved
        }

    def get_with_summaries(
        self, connection: Connection, ids: Iterable[str]
    ) -> list[tuple[R, ClusterSummary | None]]:
        rows = select_in(connection, select(self.clusters), self.clusters.c.id, ids)
        return list(map(self._decode, rows))

    def find_clusters(
        self,
        connection: Connection,
        *conditions: ColumnElement[bool],
        order: Sequence[ColumnElement[Any]] = (),
        limit: int | None = None,
    ) -> list[tuple[R, ClusterSummary | None]]:
        query = select(self.clusters).where(*conditions).order_by(*order).limit(limit)
        return list(map(self._decode, connection.execute(query)))

    def write(
        self, connection: Connection, stored: Iterable[tuple[R, ClusterSummary | None]]
    ) -> None:
        upsert_rows(connection, self.clusters, [self._encode(*entry) for entry in stored])

    def read_samples(self, connection: Connection, records: Sequence[R]) -> list[list[Member]]:
        """Return the `SAMPLE_SIZE` members with the lowest keys of each of `records`."""
        query, cluster = self._members_with_vectors, self.members.c.cluster
        small_ids = [record.id for record in records if record.size <= SAMPLE_SIZE]
        rows = select_in(connection, query, cluster, small_ids)
        sample_query = query.where(cluster == bindparam("id")).order_by(self.members.c.key)
        for record in records:
            if record.size > SAMPLE_SIZE:
                rows += connection.execute(sample_query.limit(SAMPLE_SIZE), {"id": record.id})
        samples: dict[str, list[Member]] = {record.id: [] for record in records}
        for id, _, member in map(_decode_membership, rows):
            samples[id].append(member)
        return list(samples.values())

    def read_memberships(
        self, connection: Connection, keys: Iterable[str]
    ) -> dict[str, Membership]:
        rows = select_in(connection, self._members_with_vectors, self.members.c.key, keys)
        return {row.key: _decode_membership(row) for row in rows}

    def list_member_keys(self, connection: Connection, ids: Iterable[str]) -> list[str]:
        rows = select_in(connection, select(self.members.c.key), self.members.c.cluster, ids)
        return [key for (key,) in rows]

    def count_members(self, connection: Connection, ids: Iterable[str]) -> dict[str, int]:
        cluster = self.members.c.cluster
        counts = select(cluster, func.count()).group_by(cluster)
        return dict(map(tuple, select_in(connection, counts, cluster, ids)))

    def load_memberships(self, connection: Connection, ids: Iterable[str]) -> list[Membership]:
        """Return all members of the clusters in `ids`."""
        rows = select_in(connection, self._members_with_vectors, self.members.c.cluster, ids)
        return list(map(_decode_membership, rows))

    def load_founders(
        self, connection: Connection, after: int, limit: int
    ) -> list[tuple[int, Member]]:
        """Return the sequence and the vectorless founder of the latest clusters after `after`."""
        founded = self.clusters.c.founded
        rows = connection.execute(
            select(founded, self.members.c.member)
            .join(self.members, self.members.c.key == self.clusters.c.founder)
            .where(founded > after)
            .order_by(founded.desc())
            .limit(limit)
        ).all()
        return [(sequence, _decode_member(member)) for sequence, member in reversed(rows)]

    def write_memberships(self, connection: Connection, memberships: Iterable[Membership]) -> None:
        """Upsert `memberships`. Their vectors are stored separately, by `store_vectors`."""
        rows = [
            {
                "key": member.key,
                "cluster": cluster,
                "score": score,
                "member": msgspec.msgpack.encode(replace(member, key="", vector=b"")),
            }
            for cluster, score, member in memberships
        ]
        upsert_rows(connection, self.members, rows)

    def move_members(self, connection: Connection, targets: Mapping[str, str]) -> None:
        """Move members to other clusters. `targets` maps a member's key to a cluster id."""
        self._reassign(connection, self.members.c.key, targets)

    def merge_members(self, connection: Connection, targets: Mapping[str, str]) -> None:
        """Move all members of clusters. `targets` maps a source id to a target id."""
        self._reassign(connection, self.members.c.cluster, targets)

    def _reassign(
        self, connection: Connection, column: ColumnElement[str], targets: Mapping[str, str]
    ) -> None:
        if targets:
            connection.execute(
                update(self.members)
                .where(column == bindparam("old"))
                .values(cluster=bindparam("new")),
                [{"old": old, "new": new} for old, new in targets.items()],
            )

    def _decode(self, row: AnyRow) -> tuple[R, ClusterSummary | None]:
        fields = row._asdict()
        summary = fields.pop("summary")
        fields.pop("source_count", None)
        for name, decoder in self._json_decoders.items():
            fields[name] = decoder.decode(fields[name])
        return self._record_type(**fields), _decode_summary(summary) if summary else None

    def _encode(self, record: R, summary: ClusterSummary | None) -> dict[str, Any]:
        row = asdict(record)
        for name in self._json_decoders:
            row[name] = msgspec.json.encode(row[name]).decode()
        if isinstance(record, StoryRecord):
            row["source_count"] = len(record.sources)
        row["summary"] = (
            _encode_summary(summary) if summary and record.size > MAX_UNSUMMARISED_SIZE else None
        )
        return row


def _decode_membership(row: AnyRow) -> Membership:
    key, cluster, score, stored, vector = row
    member = _decode_member(stored)
    member.key, member.vector = key, vector
    return Membership(cluster, score, member)


def _encode_summary(summary: ClusterSummary) -> bytes:
    return np.array(summary[1:], "<f8").tobytes() + pack_vector(summary.centroid)


def _decode_summary(stored: bytes) -> ClusterSummary:
    scalars = np.frombuffer(stored, "<f8", len(ClusterSummary._fields) - 1)
    return ClusterSummary(unpack_vector(stored[scalars.nbytes :]), *scalars.tolist())


TOPICS = ClusterTables(TopicRecord, schema.topics, schema.topic_members)
STORIES = ClusterTables(StoryRecord, schema.stories, schema.story_members)
