"""The events that represent an article at each stage, from ingestion to labelling."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from newsprism.core.events.base import SCHEMA_VERSION, Event
from newsprism.core.events.entities import EntityLabel
from newsprism.core.events.mentions import Mention
from newsprism.core.events.text_extent import TextExtent, classify_text_extent

Status = Literal["known", "new"]
MAX_KNOWN_NOVELTY = 0.5

# The sections' ids are IPTC's English names (https://iptc.org/standards/media-topics/, CC BY 4.0).
SECTION_IDS = (
    "arts, culture, entertainment and media",
    "conflict, war and peace",
    "crime, law and justice",
    "disaster, accident and emergency incident",
    "economy, business and finance",
    "education",
    "environment",
    "health",
    "human interest",
    "labour",
    "lifestyle and leisure",
    "politics and government",
    "religion",
    "science and technology",
    "society",
    "sport",
    "weather",
)

# A wrong time zone can put a valid date this far after `received_at`. A later date is ignored.
MAX_FUTURE_SECONDS = 14 * 3600


class Article(Event, frozen=True, kw_only=True):
    """An input record, cleaned and timestamped at ingestion."""

    id: str
    key: str  # digest of id, source and URL: the article's identity
    revision: str  # digest of the key and the content
    received_at: float  # seconds since the epoch
    title: str = ""
    body: str = ""
    url: str | None = None
    source: str | None = None
    language: str | None = None
    published_at: datetime | None = None
    meta: dict[str, Any] = {}
    country: str | None = None  # the source's country, as an ISO 3166-1 alpha-2 code
    from_feed: bool = False  # its id is a feed's guid, which is stable across edits
    teaser: str | None = None  # the feed's own body, if `body` is the text of the entry's page

    @property
    def routing_key(self) -> str:
        return self.key

    @property
    def text_extent(self) -> TextExtent:
        return classify_text_extent(self.title, self.body, self.teaser is not None)

    def replaces(self, revision: str, received_at: float) -> bool:
        """Return whether this article differs from the stored `revision` and is not older."""
        return self.revision != revision and self.received_at >= received_at

    @property
    def is_dated(self) -> bool:
        """Whether `published_at` is present and plausible."""
        return self.time != self.received_at

    @property
    def time(self) -> float:
        """The publication timestamp if it is plausible, otherwise `received_at`."""
        published = self.published_at.timestamp() if self.published_at else self.received_at
        return published if published < self.received_at + MAX_FUTURE_SECONDS else self.received_at


class Embedding(Struct, frozen=True):
    vector: bytes  # see `arrays.pack_vector`
    passage: str  # the text that was embedded
    encoder: str  # the encoder's fingerprint
    mentions: tuple[Mention, ...] = ()  # the names in `passage`, in text order


class SectionLabel(Struct, frozen=True):
    """One of the 17 top-level IPTC Media Topics."""

    id: str
    name: str
    score: Annotated[
        float, Meta(description="From 0 to 1: the probability that the section is right")
    ]

    @classmethod
    def from_id(cls, id: str, score: float) -> "SectionLabel":
        return cls(id, id.capitalize(), score)


class Verdict(Struct, frozen=True):
    """The gate's output."""

    novelty: float
    model: str  # the gate's model version, which the classifier must use too
    section: SectionLabel | None = None  # absent from messages of format 1


class Translation(Struct, frozen=True):
    status: Literal["translated", "english", "off", "failed", "unsupported"]
    english: str | None = None  # the headline in English, when translated


class TopicLabel(Struct, frozen=True):
    """A topic that an article belongs to."""

    id: Annotated[str, Meta(description="The training label, or a discovered topic's id")]
    name: str
    score: Annotated[float, Meta(description="From 0 to 1: how well the article fits")]


class StoryLabel(Struct, frozen=True):
    """The event that an article reports."""

    id: str
    name: Annotated[str, Meta(description="A representative headline")]
    sources: Annotated[int, Meta(description="Independent sources so far")]
    reach: Annotated[
        float | None,
        Meta(description="The probability that the story emerges; null if it was split off"),
    ] = None


class Embedded(Event, frozen=True, tag=True):
    article: Article
    embedding: Embedding

    @property
    def routing_key(self) -> str:
        return self.article.key


class Known(Embedded, frozen=True):
    verdict: Verdict


class New(Embedded, frozen=True):
    verdict: Verdict


class Translated(Embedded, frozen=True):
    verdict: Verdict
    translation: Translation


class Classified(Embedded, frozen=True):
    verdict: Verdict
    status: Status
    topics: list[TopicLabel]
    translation: Translation | None = None
    topic_size: int = 0  # for a new topic
    state: str | None = None  # for a new topic: the id of the state that holds it


class Moved(Event, frozen=True, tag=True):
    """A format 1 record that may remain in Kafka. The state migration has already applied it."""

    key: str
    revision: str
    topic: str

    @property
    def routing_key(self) -> str:
        return self.key


class Labeled(Event, frozen=True, kw_only=True):
    """An article with its topics and its story."""

    schema_version: int = SCHEMA_VERSION
    id: str
    title: str
    url: str | None
    source: str | None
    language: str | None
    published_at: datetime | None
    status: Status
    novelty: Annotated[float, Meta(description="From 0 to 1; above 0.5 means new")]
    topics: list[TopicLabel]
    story: StoryLabel
    duplicate_of: Annotated[str | None, Meta(description="The id of the article that it copies")]
    translation: Annotated[
        Translation | None, Meta(description="Null for a known topic when no translator is on")
    ]
    model: Annotated[str, Meta(description="The model version that labelled it")]
    key: Annotated[str, Meta(description="Its identity: a digest of id, source and URL")]
    revision: Annotated[str, Meta(description="A digest of the key and the content")]
    meta: Annotated[dict[str, Any], Meta(description="The input's other fields, untouched")]
    section: Annotated[SectionLabel | None, Meta(description="Its IPTC section")] = None
    country: Annotated[str | None, Meta(description="Its source's country, such as FR")] = None
    duplicate_of_key: Annotated[
        str | None, Meta(description="The key of the article that it copies; ids are not unique")
    ] = None
    text_extent: Annotated[
        TextExtent | None, Meta(description="How much of its text was read; null in older messages")
    ] = None
    entities: Annotated[list[EntityLabel], Meta(description="In order of first mention")] = []

    @property
    def routing_key(self) -> str:
        return self.id
