"""Story events."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from newsprism.core.events.base import SCHEMA_VERSION, Event

StoryChange = Literal[
    "created",
    "renamed",
    "recounted",
    "merged",
    "split",
    "moved",
    "closed",
    "reopened",
    "restored",
    "reattributed",
    "emerging",
    "burst",
]


class Report(Struct, frozen=True):
    """One article, as evidence."""

    id: str
    title: str
    source: str | None
    url: str | None
    time: datetime


class Evidence(Struct, frozen=True):
    """The reports that make a story count as emerging."""

    first_report: Report
    sources: list[str]
    languages: list[str]
    articles_per_hour: float


class Reattribution(Struct, frozen=True):
    """The former original, and the story's copies of it, are now copies of an earlier article."""

    original: Annotated[str, Meta(description="The id that is now their duplicate_of")]
    former: Annotated[str, Meta(description="The former original's id")]
    former_key: str
    former_revision: str
    original_key: Annotated[str | None, Meta(description="Now their duplicate_of_key")] = None


class StoryEvent(Event, frozen=True, kw_only=True):
    """A change to a story, or a burst in a topic. Apply events in order; drop repeats by `id`."""

    schema_version: int = SCHEMA_VERSION
    id: str
    type: StoryChange
    story: Annotated[str | None, Meta(description="Null for a burst")]
    name: Annotated[str, Meta(description="The story's headline, or the bursting topic's name")]
    size: Annotated[int, Meta(description="Articles in the story, or in the burst's hour")]
    sources: Annotated[int, Meta(description="Independent sources after the change")] = 0
    time: datetime
    into: Annotated[str | None, Meta(description="merged: the target story")] = None
    parent: Annotated[str | None, Meta(description="split, moved: the story they left")] = None
    moved: Annotated[
        dict[str, str], Meta(description="split, moved: the revision of each article, by key")
    ] = {}
    evidence: Annotated[Evidence | None, Meta(description="emerging: the reasons")] = None
    topic: Annotated[str | None, Meta(description="burst: the topic's id")] = None
    expected: Annotated[float | None, Meta(description="burst: its usual hourly articles")] = None
    reattribution: Annotated[
        Reattribution | None, Meta(description="reattributed: the new and the former original")
    ] = None
    by: Literal["system", "person"] = "system"

    @property
    def routing_key(self) -> str:
        return "stories"
