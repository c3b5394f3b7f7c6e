"""The messages that stages exchange and publish."""

from newsprism.core.events.articles import (
    SECTION_IDS,
    Article,
    Classified,
    Embedded,
    Embedding,
    Known,
    Labeled,
    Moved,
    New,
    SectionLabel,
    StoryLabel,
    TopicLabel,
    Translated,
    Translation,
    Verdict,
)
from newsprism.core.events.base import Event, compute_digest, timestamp_to_datetime
from newsprism.core.events.entities import EntityEvent, EntityLabel
from newsprism.core.events.mentions import EntityType, Mention, Tone, ToneLabel
from newsprism.core.events.stories import Evidence, Report, StoryEvent
from newsprism.core.events.topics import Relabeling, TopicCommand, TopicEvent
