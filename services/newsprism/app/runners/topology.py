"""The channel of each event type, and the stage that consumes it. Both runners use this."""

from dataclasses import dataclass

from newsprism.core.events import (
    Article,
    Classified,
    Embedded,
    EntityEvent,
    Event,
    Known,
    Labeled,
    Moved,
    New,
    StoryEvent,
    TopicCommand,
    TopicEvent,
    Translated,
)

CHANNELS: dict[type[Event], str] = {
    Article: "articles.ingest",
    Embedded: "articles.embedded",
    Known: "articles.known",
    New: "articles.new",
    Translated: "articles.translated",
    Classified: "articles.classified",
    Moved: "articles.classified",
    Labeled: "articles.labeled",
    TopicCommand: "topics.commands",
    TopicEvent: "topics.events",
    StoryEvent: "stories.events",
    EntityEvent: "entities.events",
}


@dataclass(frozen=True)
class Node:
    name: str
    takes: tuple[type[Event], ...]  # by exact type
    single_writer: bool = False  # one replica is active, and the others are on standby


# In topological order.
NODES = (
    Node("embedder", (Article,)),
    Node("gate", (Embedded,)),
    Node("classifier", (Known,)),
    Node("translator", (New,)),
    Node("clusterer", (Translated, TopicCommand)),
    Node("tracker", (Classified, Moved), single_writer=True),
)
