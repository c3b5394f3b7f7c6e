"""Topic events, and the commands that curate topics."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from newsprism.core.events.articles import Status, TopicLabel
from newsprism.core.events.base import SCHEMA_VERSION, Event

Action = Literal["rename", "merge", "mute", "unmute", "promote", "retire", "correct", "undo"]
TopicChange = Literal[
    "created",
    "renamed",
    "merged",
    "split",
    "moved",
    "closed",
    "muted",
    "unmuted",
    "promoted",
    "retired",
    "restored",
    "relabeled",
]


class Relabeling(Struct, frozen=True):
    """New labels for one revision of an article."""

    key: str
    revision: str
    status: Status
    novelty: float
    topics: list[TopicLabel]


class TopicEvent(Event, frozen=True, kw_only=True):
    """A change to a topic. Apply events in order, and drop repeats by `id`."""

    schema_version: int = SCHEMA_VERSION
    id: str
    type: TopicChange
    topic: Annotated[str, Meta(description="The topic that changed; in a split, the new one")]
    name: Annotated[
        str, Meta(description="Its name after the change; when promoted, its known name")
    ]
    size: Annotated[int, Meta(description="Its articles after the change")]
    time: datetime
    by: Literal["system", "person"] = "system"
    into: Annotated[str | None, Meta(description="merged, promoted: the target topic")] = None
    parent: Annotated[str | None, Meta(description="split, moved: the source topic")] = None
    moved: Annotated[
        dict[str, str], Meta(description="split, moved: the articles' revisions, by key")
    ] = {}
    articles: Annotated[list[Relabeling], Meta(description="relabeled: their new labels")] = []

    @property
    def routing_key(self) -> str:
        return "topics"


class TopicCommand(Event, frozen=True, kw_only=True):
    """A person's decision about a topic or an article. The same `id` again changes nothing."""

    schema_version: int = SCHEMA_VERSION
    id: str
    action: Action
    topic: Annotated[
        str | None, Meta(description='Its id or name; in a correction, null for "none of these"')
    ] = None
    name: Annotated[str | None, Meta(description="rename, promote: the new name")] = None
    into: Annotated[str | None, Meta(description="merge: the other topic")] = None
    article: Annotated[str | None, Meta(description="correct: the article's key or id")] = None
    decision: Annotated[
        str | None,
        Meta(description="undo: a decision's number or its command's id; by default the latest"),
    ] = None
    confirm: Annotated[
        bool,
        Meta(
            description="merge, promote, correct: even from a watched topic to a muted one, "
            "or to a new topic whose name is part of another's"
        ),
    ] = False

    @property
    def routing_key(self) -> str:
        return "topics"
