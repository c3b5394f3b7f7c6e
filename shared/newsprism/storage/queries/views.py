"""The result types of article, topic and story queries."""

from datetime import datetime, timedelta
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from newsprism.core.events import Labeled, TopicLabel
from newsprism.errors import InvalidInput

T = TypeVar("T")

MAX_ITEMS = 10**10
QUIET_AFTER = timedelta(hours=12)


class Page(Struct, Generic[T]):
    """A slice of a list. Pass `up_to_number` in the next page's filter to ignore new arrivals."""

    items: list[T]
    total: int
    skip: int
    up_to_number: int

    @property
    def has_more(self) -> bool:
        return self.skip + len(self.items) < self.total


def check_range(skip: int, limit: int | None) -> None:
    if not all(0 <= number <= MAX_ITEMS for number in (skip, limit or 0)):
        raise InvalidInput(
            f"skip and limit must be from 0 to {MAX_ITEMS:,}, not {skip} and {limit}"
        )


class Count(Struct):
    value: str
    articles: int


class Section(Struct):
    id: str
    name: str


class ArticleView(Struct):
    article: Labeled
    number: int  # order of arrival, unchanged by edits
    headline: str  # the title or, without one, the first sentence
    time: datetime  # the publication time if `dated`, otherwise an estimate
    dated: bool
    publisher: str  # shared by the feeds and sections of one outlet
    excerpt: str
    passage: str  # the embedded text
    muted: bool  # whether its best topic is muted
    corrected: bool  # whether a user set its topic
    sentence: str | None = None  # the sentence that matched the filter's queries
    score: float | None = None  # the semantic score, if it matches an about: phrase
    watches: list[str] | None = None  # the names of the matching watches; None without any watch
    body: str | None = None  # the whole stored text, if it was requested

    @property
    def language(self) -> str | None:
        return self.article.language

    @property
    def english(self) -> str | None:
        """The translated headline, if there is one."""
        return self.article.translation.english if self.article.translation else None


class Topic(Struct):
    id: str
    name: str
    status: Literal["known", "new"]
    articles: int  # only those that match the filter
    since: datetime | None = None  # when a discovered topic was first seen
    muted: bool = False
    section: Section | None = None  # the most common among its latest articles
    retired: bool = False


class Story(Struct):
    """A story. Its counts, topic and section are those of its articles that match the filter."""

    id: str
    name: str  # its most representative headline
    closed: bool
    articles: int
    sources: list[str]  # independent sources, in order of their first reports
    languages: list[str]
    first: datetime
    last: datetime
    emerged: datetime | None
    reach: float | None
    topic: TopicLabel | None  # The score is the fraction of articles with it as best topic.
    muted: bool
    section: Section | None = None

    def status(self, now: datetime) -> Literal["live", "quiet", "closed"]:
        if self.closed:
            return "closed"
        return "quiet" if now - self.last > QUIET_AFTER else "live"
