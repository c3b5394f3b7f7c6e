"""The stored records of topics and stories. The fields are the columns of their tables."""

from typing import Literal, Self, TypeVar

import msgspec


class Record(msgspec.Struct, kw_only=True):
    id: str
    name: str
    status: Literal["live", "closed", "merged", "known"] = "live"
    merged_into: str | None = None
    founder: str = ""
    founded: int = 0
    sequence: int = 0
    size: int = 0
    named_at_size: int = 1
    first: int = 0
    last: int = 0

    @property
    def seniority(self) -> tuple[int, str]:
        """The cluster with the lower value keeps its id in a merge."""
        return self.founded, self.id

    def absorb(self, other: Self) -> None:
        """Add the size and the time range of `other`, and turn `other` into a redirect."""
        self.size += other.size
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        other.status, other.merged_into, other.size = "merged", self.id, 0


class TopicRecord(Record, kw_only=True):
    curated: bool = False
    muted: bool = False
    retired: bool = False
    promoted_to: str | None = None


class Source(msgspec.Struct, array_like=True):
    """A publisher with at least one original report in a story."""

    name: str
    marks: list[str]  # normalised domain and name; see `clustering.sources`
    time: int  # of its latest report
    reports: int = 1


class StoryRecord(Record, kw_only=True):
    sources: list[Source] = []
    languages: list[str] = []
    emerged: int | None = None
    reach: float | None = None
    reach_features: list[float] = []  # kept for training until the story closes
    curated: bool = False
    renamed: bool = False


R = TypeVar("R", bound=Record)
